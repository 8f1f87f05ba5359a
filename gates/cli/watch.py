from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import watchfiles

from gates import flags, state
from gates.catalog import loading
from gates.cli import selection
from gates.engine import plan
from gates.engine.request import Request
from gates.engine.sources import Sources
from gates.errors import GatesError, InputError
from gates.hosts import attended
from gates.reports.output import Output
from gates.reports.wording import printable, some

_SELF_WRITTEN = 8  # a file that changes during this many runs in a row is taken to be written by them


@click.command(cls=flags.WithArguments)
@selection.names
@selection.tags
@flags.params
@selection.jobs
@flags.yes
def watch(
    names: tuple[str, ...],
    tags: tuple[str, ...],
    params: dict[str, str],
    jobs: int | None,
    yes: bool,
    args: tuple[str, ...],
) -> None:
    """Run entries, and run them again whenever a file changes."""
    catalog = loading.load()
    request = Request(args=args, params=params, jobs=jobs, keep_going=True, confirmed=yes)
    plan.plan(catalog, plan.select(catalog, names, tags), request)
    outputs = [pattern for entry in catalog.entries.values() for pattern in entry.outputs]
    for changed in _changes(catalog.root, outputs):
        if changed:
            click.echo(printable(f"\n{some(changed, 1)} changed"))
        try:
            catalog = loading.load()
            Output().write(attended.run(catalog, plan.select(catalog, names, tags), request), shown=True)
        except GatesError as error:
            click.echo(error if isinstance(error, InputError) else f"gates: {error}", err=True)
        click.echo("watching; Ctrl-C ends it")


def _changes(root: Path, outputs: list[str]) -> Iterator[list[str]]:
    """Yield once at the start, and then whenever content differs from what the last run began with."""
    sources = Sources(root)

    def content() -> dict[str, str]:
        sources.look_again()
        return {**sources.digests(sources.paths(None, outputs)), **sources.loose.of(sources.settings("."))}

    def differences(old: dict[str, str], new: dict[str, str]) -> list[str]:
        return sorted(path for path in {*old, *new} if old.get(path) != new.get(path))

    skipped = watchfiles.DefaultFilter(ignore_paths=[root / state.FOLDER])
    events = watchfiles.watch(
        root, watch_filter=skipped, rust_timeout=100, yield_on_timeout=True, debounce=500
    )
    next(events)  # the watcher is in place before anything is read
    seen, changed, streaks = content(), list[str](), Counter[str]()
    while True:
        yield changed
        now = content()
        streaks = Counter({path: streaks[path] + 1 for path in differences(seen, now)})
        changed = [path for path, count in streaks.items() if count < _SELF_WRITTEN]
        if streaks and not changed:
            # A person who saves during every run looks the same.
            path = min(streaks)
            fix = "if the run writes it, ignore it in git or list it in `outputs`"
            click.echo(printable(f"{path} changed during each run, so the last result may be stale; {fix}"))
        seen = now
        while not changed:
            if next(events):
                changed = differences(seen, now := content())
        seen = now
