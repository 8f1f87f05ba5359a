"""The `gates` command. A verb's module is imported only when that verb is used."""

from __future__ import annotations

import gc
import io
import sys

import click

from gates import __version__, plugins
from gates.engine.processes import interruptible
from gates.errors import GatesError, exiting_on_error, leave, suggestion

VERBS = {
    "agents": "gates.agents.cli:agents",
    "doctor": "gates.cli.doctor:doctor",
    "down": "gates.cli.stack:down",
    "history": "gates.cli.history:history",
    "hook": "gates.cli.hooks:hook",
    "hooks": "gates.cli.hooks:hooks",
    "init": "gates.cli.init:init",
    "list": "gates.cli.describe:list_entries",
    "matrix": "gates.cli.matrix:matrix",
    "merge": "gates.cli.merge:merge",
    "run": "gates.cli.run:run",
    "schema": "gates.cli.describe:schema",
    "up": "gates.cli.stack:up",
    "validate": "gates.cli.describe:validate",
    "watch": "gates.cli.watch:watch",
    "why": "gates.cli.why:why",
}

_GROUPS = {
    "Start here": ["init", "run", "hooks", "prove", "qa"],
    "Look into a catalog and its runs": ["list", "why", "history", "doctor", "validate", "schema"],
    "While you work": ["watch", "up", "down", "agents", "work"],
    "More gates": ["rules", "effects", "pins", "locales", "commits", "remote"],
    "For CI and git to call": ["matrix", "merge", "hook"],
}


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*VERBS, *(name for name in sorted(plugins.installed()) if plugins.load(name).command)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in VERBS:
            return plugins.resolve(VERBS[cmd_name])  # type: ignore[no-any-return]
        from gates.catalog.loading import known_plugins

        known = known_plugins()
        if cmd_name in known or cmd_name in plugins.installed():
            plugin = plugins.load(cmd_name, known)
            if plugin.command:
                ctx.with_resource(plugin.needing_extra())
                return plugin.get(plugin.command)  # type: ignore[no-any-return]
        if ctx.resilient_parsing:
            return None
        raise GatesError(f"there is no verb `{cmd_name}`; {suggestion(cmd_name, self.list_commands(ctx))}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = self.list_commands(ctx)
        grouped = {name for group in _GROUPS.values() for name in group}
        others = [name for name in names if name not in grouped]
        width = max(map(len, names))
        for title, group in {**_GROUPS, "From other plugins": others}.items():
            rows = [(name.ljust(width), _summary(name)) for name in group if name in names]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _summary(verb: str) -> str:
    if verb in VERBS:
        return str(plugins.resolve(VERBS[verb]).get_short_help_str(100))
    return plugins.load(verb).summary


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="nox-gates")
def gates() -> None:
    """Run the commands of catalog.yaml as gated tasks.

    Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 inconclusive, 130 interrupted.
    """


def main() -> None:
    gc.freeze()
    gc.set_threshold(50_000)  # a large tree makes many small objects, none of them in a cycle
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with exiting_on_error(), interruptible():
            sys.exit(gates.main(prog_name="gates", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        leave("gates: interrupted", 130)
    except Exception:
        import traceback

        leave(f"{traceback.format_exc()}gates: inconclusive: this is a fault in nox-gates", 3)
    finally:
        gc.freeze()  # spares the collector a last walk over everything
