"""`gates qa findings` and `gates qa report`."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click

from gates.errors import GatesError, shown_path
from gates.findings import EXIT_STATUS, SEVERITIES, Verdict
from gates.reports.output import Output, json_option, output_options
from gates.reports.wording import counted
from gates.storage import state

from ..baseline import baseline_file, compare, regression_tests
from ..settings import Settings, catalog_here
from . import history, stored
from .history import TrackedFinding
from .model import AppFinding


@dataclass(frozen=True)
class _Row:
    finding: TrackedFinding
    status: str  # against the baseline as it is now, which may have changed since the run
    tests: list[str]  # the places of the comments that name it

    @property
    def states(self) -> set[str]:
        """The values of `--status` that take it in."""
        states = {self.status}
        if self.finding.cells:
            states.add("open")
        if self.finding.flaky:
            states.add("flaky")
        if self.status in ("worse", "expired"):
            states.add("new")
        return states


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--flow", "flows", multiple=True, metavar="NAME", help="Only this flow's.")
@click.option("--rule", "rules", multiple=True, metavar="PREFIX", help="Only rules that start with this.")
@click.option("--severity", "severities", multiple=True, type=click.Choice(SEVERITIES), help="Only this.")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    type=click.Choice(["open", "new", "worse", "expired", "known", "fixed", "flaky"]),
    help="Only these. Open is all but fixed. New takes in worse and expired.",
)
@click.option("--untested", is_flag=True, help="Only the fixed ones that no test names in a comment.")
@click.option("--fail-untested", is_flag=True, help="The same, and fail if there is one.")
@json_option
def findings(
    ids: tuple[str, ...],
    flows: tuple[str, ...],
    rules: tuple[str, ...],
    severities: tuple[str, ...],
    statuses: tuple[str, ...],
    untested: bool,
    fail_untested: bool,
    as_json: bool,
) -> None:
    """List the findings of every run so far."""
    rows, run_count = _rows()
    if ids:
        rows = [row for row in rows if row.finding.id in ids]
    if flows:
        rows = [row for row in rows if row.finding.flow in flows]
    if rules:
        rows = [row for row in rows if row.finding.rule.startswith(rules)]
    if severities:
        rows = [row for row in rows if {row.finding.severity, row.finding.shown_severity} & set(severities)]
    if statuses:
        rows = [row for row in rows if row.states & set(statuses)]
    if untested or fail_untested:
        rows = [row for row in rows if row.status == "fixed" and not row.tests]

    verdict: Verdict = "failed" if rows else "passed"
    if not run_count:
        verdict = "inconclusive"
    if as_json:
        listed: dict[str, object] = {"findings": [_as_data(row) for row in rows]}
        if fail_untested:
            listed["verdict"] = verdict
        click.echo(json.dumps(listed, indent=2))
    else:
        for row in rows:
            click.echo(_described(row))
        click.echo(counted(len(rows), "finding") if run_count else "no run is in the history yet")
        if rows and (untested or fail_untested):
            click.echo(
                f"name each in a comment of the test that locks it, as in `# locks {rows[0].finding.id}`"
            )
    raise SystemExit(EXIT_STATUS[verdict] if fail_untested else 0)


def _rows() -> tuple[list[_Row], int]:
    """Every finding, the open and the gravest first, and the number of runs."""
    catalog = catalog_here()
    settings = Settings.of(catalog)
    if not state.has_database(catalog.root):
        return [], 0
    with history.database(catalog.root) as connection:
        tracked, run_count = history.all_findings(connection), history.run_count(connection)
    tracked.sort(
        key=lambda each: (not each.cells, SEVERITIES.index(each.shown_severity), each.flow, each.title)
    )
    statuses = _statuses(tracked, compare.Policy(baseline_file.load(catalog.root / settings.baseline)))
    patterns = (*settings.regression_tests, f"{settings.flows}/**")
    tests = regression_tests.tests_naming(catalog.root, patterns, {each.id for each in tracked})
    return [_Row(each, statuses.get(each.id, "fixed"), tests.get(each.id, [])) for each in tracked], run_count


def _statuses(tracked: Sequence[TrackedFinding], policy: compare.Policy) -> dict[str, str]:
    """Of the open findings, by id."""
    by_flow: dict[str, list[AppFinding]] = {}
    for each in tracked:
        if each.cells:
            finding = AppFinding(each.id, each.rule, each.severity, each.title, "", sighting=each.sighting)
            by_flow.setdefault(each.flow, []).append(finding)
    statuses: dict[str, str] = {}
    for flow, findings in by_flow.items():
        for finding in compare.with_statuses(flow, findings, policy):
            statuses[finding.id] = finding.status or "new"
    return statuses


def _as_data(row: _Row) -> dict[str, Any]:
    identity = {
        name: getattr(row.finding, name)
        for name in ("id", "flow", "rule", "severity", "title", "path", "line")
    }
    return {
        **identity,
        **vars(row.finding.age),
        "status": row.status,
        "cells": row.finding.cells,
        "tests": row.tests,
    }


def _described(row: _Row) -> str:
    finding = row.finding
    facts = [
        f"seen in {counted(finding.runs_seen_in, 'run')}, {_day(finding.first_seen)} to {_day(finding.last_seen)}"
    ]
    if finding.flaky:
        facts.append("flaky")
    if finding.severity != finding.shown_severity:
        facts.append(f"risen from {finding.severity} with age")
    facts += [f"locked by {baseline_file.one_line(place)}" for place in row.tests]
    head = f"{finding.id}  {row.status:7}  {finding.shown_severity:8}  "
    return f"{head}{finding.flow}: {finding.title} [{finding.rule}]\n{' ' * len(head)}{'; '.join(facts)}"


def _day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))


@click.command()
@click.option("--open", "show", is_flag=True, help="Open it in your browser.")
@output_options
def report(show: bool, output: Output) -> None:
    """Write the last run's report again, as one HTML file or in the formats asked for."""
    root = catalog_here().root
    if not (last := stored.last(root)):
        raise GatesError("there is no run to report; run `gates qa run` first")
    files = dict(output.files)
    if show or not (files or output.json):
        files.setdefault("html", root / state.FOLDER / "qa" / "report.html")
    Output(output.json, output.verbose, files).write(last, shown=True)
    for path in files.values():
        click.echo(f"wrote {shown_path(path)}", file=output.stream)
    if show:
        click.launch(str(files["html"]))
