"""The command-line options that several verbs take, so that they look and act the same in each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import click

from gates.errors import GatesError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class WithArguments(click.Command):
    """What follows `--` reaches the function as `args`, apart from the names before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, self.own_words(args[:cut]))
        ctx.params["args"] = tuple(args[cut + 1 :])
        return rest

    def own_words(self, words: list[str]) -> list[str]:
        """A subclass may rewrite the words before `--`."""
        return words

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS...]"]


def parameters(pairs: Sequence[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise GatesError(f"`--set {pair}` has no value; write NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


params: Decorator = click.option(
    "--set",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=lambda context, option, pairs: parameters(pairs),
    help="Set a parameter.",
)
since: Decorator = click.option("--since", metavar="REF", help="Only what the changes since REF affect.")
yes: Decorator = click.option("-y", "--yes", is_flag=True, help="Run destructive entries without asking.")
