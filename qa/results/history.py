"""Each finding's history across runs. It is shown, and has no say in a verdict."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TypeVar

from gates.findings import SEVERITIES, Severity
from gates.storage import state

from ..baseline.baseline_file import one_line
from .model import Age, AppFinding, Fixed, FlowResult, RunResult, Sighting, TrendPoint

T = TypeVar("T")

AGE_DAYS, AGE_RUNS = 14, 3  # what it takes to be shown one level higher
STEADY_RUNS = 10  # that agree, after which a flake is one no longer
TREND_RUNS = 30


@dataclass(frozen=True)
class TrackedFinding:
    id: str
    flow: str
    rule: str
    severity: Severity
    title: str
    path: str | None
    line: int | None
    first_seen: float
    last_seen: float
    runs_seen_in: int = 0
    cells: tuple[str, ...] = ()  # those that it is still open in
    since: float = 0.0  # when it last came or went
    streak: int = 0  # the runs that have agreed since then
    returns: int = 0  # the times that it came back after it had gone
    sighting: Sighting = field(default_factory=Sighting)  # the latest, in each of those cells

    @property
    def flaky(self) -> bool:
        return self.returns > 0 and self.streak < STEADY_RUNS

    @property
    def shown_severity(self) -> Severity:
        days = max(self.last_seen - self.since, 0) / 86400
        levels = min(int(days // AGE_DAYS), self.streak // AGE_RUNS) if self.cells else 0
        return SEVERITIES[max(SEVERITIES.index(self.severity) - levels, 0)]

    @property
    def age(self) -> Age:
        return Age(self.first_seen, self.last_seen, self.runs_seen_in, self.flaky, self.shown_severity)


def database(root: Path) -> AbstractContextManager[sqlite3.Connection]:
    return state.database(root, "qa", Path(__file__).with_name("migrations"))


def all_findings(connection: sqlite3.Connection) -> list[TrackedFinding]:
    return _read(connection.execute("SELECT * FROM qa_findings"))


def run_count(connection: sqlite3.Connection) -> int:
    count: int = connection.execute("SELECT count(*) FROM qa_runs").fetchone()[0]
    return count


def ingest(connection: sqlite3.Connection, run: RunResult, token: str, now: float) -> RunResult:
    """Store a run, once for each `token`, and return it with what the history knows."""
    connection.execute("BEGIN IMMEDIATE")  # two runs that end together take turns
    is_stored = connection.execute("SELECT 1 FROM qa_runs WHERE token = ?", (token,)).fetchone()
    flows = []
    for flow in run.flows:
        before = {tracked.id: tracked for tracked in _concerning(connection, flow)}
        changed = [] if is_stored else list(_advanced(before, flow, now))
        _write(connection, changed)
        after = before | {tracked.id: tracked for tracked in changed}
        flows.append(_with_ages(flow, before, after))
    query = "SELECT severity, count(*) FROM qa_findings WHERE cells != '[]' GROUP BY severity"
    still_open = dict(map(tuple, connection.execute(query)))
    connection.execute(
        "INSERT OR IGNORE INTO qa_runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (token, now, run.verdict, *(still_open.get(severity, 0) for severity in SEVERITIES)),
    )
    return replace(run, flows=tuple(flows), trend=_trend(connection))


def _trend(connection: sqlite3.Connection) -> tuple[TrendPoint, ...]:
    query = "SELECT ended, verdict, critical, high, medium, low FROM qa_runs ORDER BY id DESC LIMIT ?"
    newest_first = connection.execute(query, (TREND_RUNS,)).fetchall()
    return tuple(TrendPoint(*row) for row in reversed(newest_first))


def _concerning(connection: sqlite3.Connection, flow: FlowResult) -> list[TrackedFinding]:
    """The flow's open and flaky findings, and those that it names. The rest are fixed for good, and not read."""
    ids = [finding.id for finding in flow.findings] + [fixed.id for fixed in flow.fixed or ()]
    query = """SELECT * FROM qa_findings WHERE flow = ?
               AND (cells != '[]' OR returns AND streak < ? OR id IN (SELECT value FROM json_each(?)))"""
    return _read(connection.execute(query, (flow.name, STEADY_RUNS, json.dumps(ids))))


def _read(rows: sqlite3.Cursor) -> list[TrackedFinding]:
    found = []
    for row in map(dict, rows):
        row["cells"] = tuple(json.loads(row["cells"]))
        row["sighting"] = Sighting(**json.loads(row["sighting"]))
        found.append(TrackedFinding(**row))
    return found


def _write(connection: sqlite3.Connection, findings: Iterable[TrackedFinding]) -> None:
    columns = ", ".join(f":{column.name}" for column in fields(TrackedFinding))
    rows = [
        {**vars(each), "cells": json.dumps(each.cells), "sighting": json.dumps(vars(each.sighting))}
        for each in findings
    ]
    connection.executemany(f"INSERT OR REPLACE INTO qa_findings VALUES ({columns})", rows)


def _advanced(before: Mapping[str, TrackedFinding], flow: FlowResult, now: float) -> Iterator[TrackedFinding]:
    """Each finding whose history this run changes."""
    for finding in flow.findings:
        yield _seen_again(before.get(finding.id), flow, finding, now)
    present = {finding.id for finding in flow.findings}
    for tracked in before.values():
        if tracked.id in present:
            continue
        if tracked.cells:
            still_open = tuple(flow.unjudged_among(tracked.cells, tracked.rule))
            tracked = replace(
                tracked, cells=still_open, sighting=_merged(tracked.sighting, still_open, Sighting())
            )
            yield tracked if still_open else replace(tracked, since=now, streak=1)
        elif tracked.flaky and flow.completed:
            yield replace(tracked, streak=tracked.streak + 1)


def _seen_again(
    tracked: TrackedFinding | None, flow: FlowResult, finding: AppFinding, now: float
) -> TrackedFinding:
    if not tracked:
        tracked = TrackedFinding(
            finding.id,
            flow.name,
            finding.rule,
            finding.severity,
            one_line(finding.title),
            None,
            None,
            now,
            now,
        )
    has_returned = bool(tracked.runs_seen_in and not tracked.cells) or finding.intermittent
    if has_returned or not tracked.cells:
        tracked = replace(tracked, since=now, streak=0, returns=tracked.returns + has_returned)
    unjudged = flow.unjudged_among(tracked.cells, tracked.rule)
    return replace(
        tracked,
        path=finding.path,
        line=finding.line,
        last_seen=max(now, tracked.last_seen),
        runs_seen_in=tracked.runs_seen_in + 1,
        cells=tuple(sorted({*finding.sighting.counts, *unjudged})),
        sighting=_merged(tracked.sighting, unjudged, finding.sighting),
        streak=tracked.streak + 1,
    )


def _merged(earlier: Sighting, kept_cells: Collection[str], now: Sighting) -> Sighting:
    """What is seen now, and what was seen earlier in the kept cells."""

    def merge(old: Mapping[str, T], new: Mapping[str, T]) -> dict[str, T]:
        return {cell: value for cell, value in old.items() if cell in kept_cells} | dict(new)

    return Sighting(
        merge(earlier.counts, now.counts),
        merge(earlier.elements, now.elements),
        merge(earlier.rows, now.rows),
        merge(earlier.surroundings, now.surroundings),
    )


def _with_ages(
    flow: FlowResult, before: Mapping[str, TrackedFinding], after: Mapping[str, TrackedFinding]
) -> FlowResult:
    was_open = {tracked.id for tracked in before.values() if tracked.cells}
    findings = []
    for finding in flow.findings:
        if finding.id in after:
            finding = replace(finding, age=after[finding.id].age, appeared=finding.id not in was_open)
        findings.append(finding)
    fixed = {each.id: each for each in flow.fixed or ()}
    for gone in after.values():
        if not gone.cells and (gone.id in was_open or gone.id in fixed or gone.flaky):
            went = gone.id in was_open
            fixed[gone.id] = Fixed(
                gone.id, gone.rule, gone.severity, gone.title, gone.path, gone.line, gone.age, went
            )
    return replace(flow, findings=tuple(findings), fixed=tuple(fixed.values()))
