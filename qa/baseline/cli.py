"""`gates qa accept`."""

from __future__ import annotations

import datetime
from dataclasses import replace
from pathlib import Path

import click

from gates.baseline import file, terms
from gates.reports.wording import counted
from gates.storage import state
from gates.storage.files import locked

from ..pictures.findings import CHANGED
from ..results import document
from ..results.model import FlowResult
from ..settings import Settings, catalog_here
from . import baseline_file, last_runs
from .accept import flaky, updated
from .baseline_file import EVERY_FLOW, Accepted


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--from",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Approve only pictures: those of the shards or runs in this folder.",
)
@terms.options
def accept(ids: tuple[str, ...], folders: tuple[Path, ...], reason: str | None, expires: str | None) -> None:
    """Write the last run's findings, or those named, to the baseline, drop what is fixed, and approve pictures."""
    from ..flows.library import Library
    from ..pictures import approval

    catalog = catalog_here()
    if folders:
        return approval.accept_from(catalog.root, folders, ids)
    settings = Settings.of(catalog)
    path, given = catalog.root / settings.baseline, terms.Terms(terms.today(), ids, reason, expires)
    reports = last_runs.reports(catalog, path, may_run_entries=not ids)
    flows = [flow for report in reports for flow in document.flows_of(report)]
    pictures = approval.in_flows(flows)
    given = replace(given, ids=tuple(name for name in ids if name not in approval.ids_of(pictures)))
    if ids and not given.ids:
        return approval.accept(catalog.root, pictures, ids)
    with locked(state.folder(catalog.root) / "qa" / "accept.lock"):
        old = baseline_file.load(path) or {}
        # Flows that are run by their path are in no folder of ours, so their absence from it says nothing.
        existing = Library(catalog, settings).flows.keys() or {entry.flow for entry in old.values()} - {
            EVERY_FLOW
        }
        new = updated(old, flows, existing, given)
        approval.accept(catalog.root, pictures, ids)
        baseline_file.write(path, new.values())
    gone = {fixed.id for flow in flows for fixed in flow.fixed or ()} & flaky(flows)
    for entry in (old | new).values():
        word = _change(old.get(entry.id), new.get(entry.id), given.today)
        if word or entry.id in gone:
            flow_name = "every flow" if entry.flow == EVERY_FLOW else entry.flow
            click.echo(f"{word or 'kept, flaky':12} {entry.id}  {flow_name}: {entry.title} [{entry.rule}]")
            if word in ("accepted", "updated"):
                for mark in new[entry.id].growing:
                    click.echo(f"{'':12} in any number of added rows, at `{mark}`")
    for flow in flows:
        _say_what_was_left(flow)
    click.echo(file.advice(catalog.root, path, counted(len(new), "finding"), has_changed=new != old))
    return None


def _say_what_was_left(flow: FlowResult) -> None:
    for finding in flow.findings:
        if finding.stops and finding.rule != CHANGED:
            title = baseline_file.one_line(finding.title)
            click.echo(f"not accepted {finding.id}  {flow.name}: {title}; a failed step is never excused")
    if not flow.completed:
        click.echo(
            f"not judged   {flow.name}: it or a prerequisite did not get through, so nothing was dropped"
        )


def _change(old: Accepted | None, new: Accepted | None, today: datetime.date) -> str:
    if not new:
        return "dropped"
    if not old:
        return "accepted"
    if new.has_expired(today):
        return "expired"
    return "updated" if old != new else ""
