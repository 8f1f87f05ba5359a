"""From one flow's records to its result."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gates.errors import shown_path
from gates.findings import SEVERITIES, finding_id

from ..pictures import findings as pictures
from . import zone_comparison
from .model import TIME_ZONE_RULE, AppFinding, CellResult, FlowResult, Problem, ShownStep, Sighting, Spot
from .records import AGENT, STEP_RULES, CellRecord, Observation

Seen = tuple[CellRecord, Observation]


def judge(records: Sequence[CellRecord], folder: Path, command: Sequence[str] = ()) -> FlowResult:
    """Until the baseline has its say, any finding fails the flow.

    `folder` is the run's, which the records' file names start from. `command` runs the flow again.
    """
    reruns = [record for record in records if record.rerun]
    cells = [_with_unsteady_steps(record, reruns) for record in zone_comparison.swept(records)]
    completed = [] if any(record.unjudged for record in cells) else [each for each in cells if each.completed]
    cells = [pictures.with_looks(record) for record in cells]

    findings = []
    for group in _grouped((record, seen) for record in cells for seen in record.findings):
        findings.append(_app_finding(_problem(group, len(cells), folder), group, cells, reruns))
    unjudged = _grouped((record, seen) for record in cells for seen in record.unjudged)
    notices = _grouped((record, seen) for record in cells for seen in record.notices)

    started, seconds = _time_span(records)
    return FlowResult(
        name=cells[0].flow,
        file=cells[0].file,
        requires=cells[0].requires,
        cells=tuple(_cell_result(record, folder, command) for record in cells),
        findings=tuple(findings),
        unjudged=tuple(_problem(group, len(cells), folder) for group in unjudged),
        notices=tuple(_problem(group, len(cells), folder) for group in notices),
        completed=tuple(str(record.cell) for record in completed),
        compared=tuple(str(record.cell) for record in completed if _was_compared(record, completed, reruns)),
        audits=sum(record.audits for record in cells),
        pages=tuple(sorted({page for record in cells for page in record.pages})),
        attachments=tuple(str(folder / name) for record in cells for name in record.attachments),
        started=started,
        seconds=seconds,
        looks=pictures.shown(cells, folder),
        targets={str(record.cell): record.targets for record in cells if record.targets},
        a11y_disable=tuple(dict.fromkeys(rule for record in cells for rule in record.a11y_disable)),
        a11y_exclude=tuple(dict.fromkeys(each for record in cells for each in record.a11y_exclude)),
    )


def _with_unsteady_steps(first: CellRecord, reruns: Sequence[CellRecord]) -> CellRecord:
    """The sweep's rerun only confirms, yet a step that fails in it keeps the first run from passing."""
    unsteady = []
    for rerun in reruns:
        if first.completed and rerun.cell == first.cell:
            for seen in rerun.findings:
                if seen.rule in STEP_RULES:
                    title = f"passed once, then failed: {seen.title}"
                    unsteady.append(replace(seen, rule="step:unsteady", title=title))
    return replace(first, unjudged=(*first.unjudged, *unsteady))


def _grouped(observations: Iterable[Seen]) -> list[list[Seen]]:
    """One group for each title, however many cells saw it, the gravest first."""
    groups: dict[object, list[Seen]] = {}
    for record, seen in observations:
        groups.setdefault(seen.key, []).append((record, seen))
    return sorted(groups.values(), key=lambda group: SEVERITIES.index(group[0][1].severity))


def _problem(group: Sequence[Seen], cell_count: int, folder: Path) -> Problem:
    record, first = group[0]
    cells = tuple(str(each.cell) for each, _ in group)
    ends_flow = first.rule in STEP_RULES
    screenshot = str(folder / first.screenshot) if first.screenshot else None
    trace = str(folder / record.trace) if record.trace and ends_flow else None

    lines = [first.title, first.detail]
    if len(cells) < cell_count and first.rule != TIME_ZONE_RULE:
        lines.append("in " + "; ".join(cells))
    if screenshot and (ends_flow or first.rule.startswith("looks:")):
        lines.append(f"screenshot: {shown_path(screenshot)}")
    if trace:
        lines.append(f"trace: {shown_path(trace)}")

    spots = []
    for each, seen in group:
        if seen.screenshot:
            spots += [
                Spot(str(each.cell), mark, str(folder / seen.screenshot), box)
                for mark, box in seen.boxes.items()
            ]
    return Problem(
        id=finding_id(record.flow, *first.key),
        rule=first.rule,
        severity=first.severity,
        title=first.title,
        message="\n".join(filter(None, lines)),
        detail=first.detail,
        path=first.path,
        line=first.line,
        cells=cells,
        occurrences=max(seen.occurrences for _, seen in group),
        screenshot=screenshot,
        box=next(iter(first.boxes.values()), None),
        spots=tuple(spots),
        trace=trace,
        details={mark: text for _, seen in reversed(group) for mark, text in seen.details.items()},
    )


def _app_finding(
    problem: Problem, group: Sequence[Seen], cells: Sequence[CellRecord], reruns: Sequence[CellRecord]
) -> AppFinding:
    """With what the baseline and the history need to know."""
    by_cell = {str(record.cell): seen for record, seen in group}
    sighting = Sighting(
        counts={cell: seen.occurrences for cell, seen in by_cell.items()},
        elements={cell: dict(seen.elements) for cell, seen in by_cell.items() if seen.elements},
        rows={cell: dict(seen.rows) for cell, seen in by_cell.items() if seen.rows},
        surroundings={cell: dict(seen.surroundings) for cell, seen in by_cell.items() if seen.surroundings},
    )
    first = group[0][1]
    if problem.rule == TIME_ZONE_RULE:  # it stands for another finding, and stops the flow if that one does
        causes = [
            seen
            for record in cells
            for seen in record.findings
            if problem.title == zone_comparison.TITLE + seen.title
        ]
        return AppFinding(**vars(problem), sighting=sighting, stops=any(map(_stops_flow, causes)))
    repeated = [rerun for rerun in reruns if rerun.completed and str(rerun.cell) in by_cell]
    intermittent = any(first.key not in {seen.key for seen in rerun.findings} for rerun in repeated)
    return AppFinding(**vars(problem), sighting=sighting, stops=_stops_flow(first), intermittent=intermittent)


def _stops_flow(seen: Observation) -> bool:
    return seen.rule in (*STEP_RULES, "injection:executed", pictures.CHANGED) or seen.title.startswith(
        "the agent failed the flow"
    )


def _was_compared(record: CellRecord, completed: Sequence[CellRecord], reruns: Sequence[CellRecord]) -> bool:
    """Its viewport got through in another time zone too, and the sweep could judge each cell that it ran again."""
    viewport = record.cell.viewport
    zone_count = sum(other.cell.viewport == viewport for other in completed)
    return zone_count > 1 and not any(rerun.unjudged and rerun.cell.viewport == viewport for rerun in reruns)


def _time_span(records: Sequence[CellRecord]) -> tuple[float | None, float]:
    """When the first cell started, and the seconds until the last one ended."""
    starts = [record.started for record in records if record.started]
    ends = [record.started + record.seconds for record in records if record.started]
    return (min(starts), max(ends) - min(starts)) if starts else (None, 0.0)


def _cell_result(record: CellRecord, folder: Path, command: Sequence[str]) -> CellResult:
    cell = record.cell
    words = list(command)
    if command:
        if cell.viewport != AGENT:
            words += ["--viewport", cell.viewport]
        words += ["--zone", cell.zone]
        if cell.is_crossed:
            words.append("--cross")
    steps = tuple(_shown_step(record, index, folder) for index in range(len(record.steps)))
    return CellResult(str(cell), cell.viewport, cell.zones, shlex.join(words), steps)


def _shown_step(record: CellRecord, index: int, folder: Path) -> ShownStep:
    step = record.steps[index]
    seen_here = [seen for seen in (*record.findings, *record.unjudged) if seen.step == index]
    found = step.found
    if step.verdict != "passed" and not found:
        causes = [seen for seen in seen_here if _stops_flow(seen) or seen in record.unjudged]
        found = (causes[-1].detail or causes[-1].title) if causes else ""
    return ShownStep(
        text=step.text,
        verdict=step.verdict,
        screenshot=str(folder / step.screenshot) if step.screenshot else None,
        path=step.path,
        line=step.line,
        expected=step.expected,
        found=found,
        findings=[finding_id(record.flow, *seen.key) for seen in seen_here],
    )
