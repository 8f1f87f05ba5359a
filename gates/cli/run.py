from __future__ import annotations

import click

from gates import flags
from gates.catalog import loading
from gates.cli import selection
from gates.engine import plan
from gates.engine.request import Request
from gates.hosts import attended
from gates.reports.output import Output, output_options


@click.command(cls=flags.WithArguments)
@selection.names
@selection.tags
@flags.params
@flags.since
@selection.jobs
@click.option("-k", "--keep-going", is_flag=True, help="After a failure, still run what does not need it.")
@click.option("--no-cache", is_flag=True, help="Run cached entries too.")
@flags.yes
@output_options
def run(
    names: tuple[str, ...],
    tags: tuple[str, ...],
    params: dict[str, str],
    since: str | None,
    jobs: int | None,
    keep_going: bool,
    no_cache: bool,
    yes: bool,
    args: tuple[str, ...],
    output: Output,
) -> None:
    """Run entries, or the default ones, after what they need."""
    catalog = loading.load()
    request = Request(
        args=args,
        params=params,
        cache="refresh" if no_cache else "use",
        keep_going=keep_going,
        jobs=jobs,
        changed=selection.changed_since(catalog, since),
        confirmed=yes,
    )
    chosen = plan.select(catalog, names, tags)
    output.finish(attended.run(catalog, chosen, request, output.stream, output.verbose), shown=True)
