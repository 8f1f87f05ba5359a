"""`gates commits`."""

from __future__ import annotations

from pathlib import Path

import click

from gates.catalog import loading
from gates.commits import Options, check
from gates.errors import GatesError
from gates.reports.output import Output, output_options


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--since", metavar="REF", help="Check every commit after REF. The default is the last commit.")
@output_options
def commits(file: Path | None, since: str | None, output: Output) -> None:
    """Check a message file, or commits, against Conventional Commits.

    The options are those of the catalog's first entry with `uses: commits`.
    """
    if file and since:
        raise GatesError("give a message file or --since, not both")
    options = Options()
    if catalog := loading.load_if_any():
        entries = (
            catalog.options(name) for name, entry in catalog.entries.items() if entry.uses == "commits"
        )
        options = next(entries, options)
    if file:
        output.finish(check.of_file(Path.cwd(), file, options))
    output.finish(check.of_history(Path.cwd(), since or options.since, options))
