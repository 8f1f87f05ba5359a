from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args, get_type_hints

import click

from gates.catalog import discover, loading
from gates.catalog.discover import own_files
from gates.catalog.discover.model import Proposal, Row
from gates.catalog.model import Catalog
from gates.catalog.parse import parse
from gates.errors import GatesError
from gates.hosts import pipelines
from gates.repo.catalog_file import CATALOGS
from gates.reports.wording import printable
from gates.storage.files import replacing

_STATUSES = get_args(get_type_hints(Row)["status"])
_WIDEST_NAME = 48
_CATALOG = CATALOGS[0]


@click.command()
@click.option(
    "--ci", "host", type=click.Choice(["github", "gitlab"]), help="Write a pipeline for this host too."
)
@click.option("--dry-run", is_flag=True, help="Print the catalog and the table, and write nothing.")
def init(host: str | None, dry_run: bool) -> None:
    """Write a catalog from the checks that this project already runs. Nothing is overwritten."""
    root = Path.cwd()
    is_kept = not dry_run and any((root / name).exists() for name in CATALOGS)
    is_done = is_kept and not host and all(_own_stub(root, name) for name in own_files.STUBS)
    proposal = Proposal() if is_done else discover.propose(root)

    why_no_stubs = own_files.why_no_stubs(proposal.tools)
    ours = {name: own_files.stub(name, proposal.tools) for name in own_files.STUBS if not why_no_stubs}
    files = {name: text for name, text in ours.items() if not _own_stub(root, name)}
    if not is_kept:
        if proposal.app:
            ours[own_files.FIRST_FLOW] = own_files.first_flow(proposal.tools)
            if not any((root / own_files.FIRST_FLOW).parent.rglob("*.y*ml")):
                files[own_files.FIRST_FLOW] = ours[own_files.FIRST_FLOW]
        unproven = [name for name, text in ours.items() if name in files or _holds(root / name, text)]
        pipeline = [pipelines.place(host, root)] if host == "gitlab" else []  # GitHub's needs no proof anyway
        files = {_CATALOG: own_files.catalog(proposal, [*unproven, *pipeline]), **files}
        catalog = parse(files[_CATALOG].encode(), root / _CATALOG)
    notes = [] if is_kept else proposal.notes
    notes += [why_no_stubs] if why_no_stubs else []
    if host:
        notes += _add_pipeline(files, host, loading.load() if is_kept else catalog, proposal)

    if dry_run:
        click.echo("\n---\n".join(text for name, text in files.items() if name.endswith((_CATALOG, ".yml"))))
    else:
        _write(root, files)
        for line in _kept(root, files):
            click.echo(line)
    for line in (*_table([] if is_kept else proposal.rows), *(f"note: {note}" for note in notes)):
        click.echo(printable(line))
    journeys = ", `gates run journeys`" if proposal.app and not is_kept else ""
    click.echo(f"next: `gates run`, `gates hooks install`{journeys}")


def _add_pipeline(files: dict[str, str], host: str, catalog: Catalog, proposal: Proposal) -> Iterator[str]:
    """Yields what is left for the user to do."""
    name = pipelines.place(host, catalog.root)
    if os.path.lexists(catalog.root / name):
        yield f"{name} exists, and was kept"
        return
    files[name] = pipelines.text(host, catalog, proposal)
    yield pipelines.ADVICE
    if name.endswith(pipelines.TO_INCLUDE):
        yield f"add `include: {pipelines.TO_INCLUDE}` to .gitlab-ci.yml"


def _own_stub(root: Path, name: str) -> Path | None:
    """The project's file of that name. Invoke loads a `tasks` package too."""
    candidates = (root / name, (root / name).with_suffix("") / "__init__.py")
    return next(filter(os.path.lexists, candidates), None)


def _kept(root: Path, written: dict[str, str]) -> Iterator[str]:
    if _CATALOG not in written:
        yield "kept the catalog; `gates init --dry-run` shows what would be written today"
    for name, (_, call) in own_files.STUBS.items():
        if name not in written and (own := _own_stub(root, name)):
            is_wired = own.is_file() and call.split()[-1].encode() in own.read_bytes()
            advice = "" if is_wired else f"; to use the catalog there, add `import gates` and `{call}`"
            yield f"kept {own.relative_to(root)}{advice}"


def _table(rows: Sequence[Row]) -> Iterator[str]:
    if not rows:
        return
    names = [
        row.what if len(row.what) <= _WIDEST_NAME else f"{row.what[: _WIDEST_NAME - 3]}..." for row in rows
    ]
    width = max(map(len, names))
    yield ""
    for name, row in sorted(zip(names, rows, strict=True), key=lambda pair: _STATUSES.index(pair[1].status)):
        yield f"{row.status:<10}  {name:<{width}}  {row.detail}"
    yield ""


def _write(root: Path, files: dict[str, str]) -> None:
    """All are on disk before any has its name. The catalog, which is first, gets its name last.

    So a run that is cut short leaves no catalog, and the next one finishes the job.
    """
    with contextlib.ExitStack() as renaming:
        for name, text in files.items():
            renaming.enter_context(replacing(root / name)).write_text(text, encoding="utf-8")
        for name, text in files.items():
            if os.path.lexists(root / name) and not _holds(root / name, text):  # a twin run writes the same
                raise GatesError(f"{name} has just appeared, and was kept; run `gates init` again")
    for name in files:
        click.echo(f"wrote {name}")


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()
