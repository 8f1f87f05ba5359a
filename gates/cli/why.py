from __future__ import annotations

import json

import click

from gates import flags
from gates.catalog import loading
from gates.cli import selection
from gates.engine import plan
from gates.engine.cache.explaining import explain
from gates.engine.cache.lookup import Cache
from gates.engine.commands.environment import is_ci
from gates.engine.request import Request
from gates.engine.tree_view import TreeView
from gates.reports.output import json_option
from gates.reports.wording import printable

_LISTED = 20


@click.command(cls=flags.WithArguments)
@selection.names
@selection.tags
@flags.params
@flags.since
@json_option
def why(
    names: tuple[str, ...],
    tags: tuple[str, ...],
    params: dict[str, str],
    since: str | None,
    as_json: bool,
    args: tuple[str, ...],
) -> None:
    """Say whether each entry would run or come from the cache, and why. It writes nothing."""
    catalog = loading.load(remember=False)
    request = Request(args=args, params=params, changed=selection.changed_since(catalog, since))
    view = TreeView(catalog.root)
    steps = plan.plan(catalog, plan.select(catalog, names, tags), request, view)
    cache = Cache(
        catalog, request, view, lambda message: click.echo(f"warning: {printable(message)}", err=True)
    )
    missed_before: dict[str, str] = {}  # for each entry, the nearest prerequisite that would run
    answers: dict[str, tuple[str, list[str]]] = {}
    for name, step in steps.items():
        for need in step.entry.needs:
            if need in answers and answers[need][0] == "miss":
                missed_before[name] = need
            elif need in missed_before:
                missed_before.setdefault(name, missed_before[need])
        if not step.needed and not step.entry.is_group:
            answers[name] = "not needed", ["no change is in its scope"]
        elif not step.entry.is_group and not step.entry.is_service:
            hit, reasons = explain(cache, step, steps)
            if hit and name in missed_before:
                reasons.insert(1, f"unless {missed_before[name]}, which runs first, changes what it reads")
            if not hit and step.entry.cache == "tests" and not is_ci():  # CI runs every test
                from gates.engine.reuse.planning import Planner

                reasons = [
                    *reasons[: _LISTED // 4],
                    *Planner(step, cache.keys.of(step, steps), cache, view).explanation(),
                ]
            answers[name] = "hit" if hit else "miss", reasons
    if as_json:
        results = [
            {"name": n, "cached": s == "hit", "status": s, "reasons": r} for n, (s, r) in answers.items()
        ]
        click.echo(json.dumps({"results": results}, indent=2))
        return
    for name, (status, reasons) in answers.items():
        more = [f"and {len(reasons) - _LISTED} more"] if len(reasons) > _LISTED else []
        click.echo("\n  ".join([f"{name}: {status}", *map(printable, reasons[:_LISTED]), *more]))
