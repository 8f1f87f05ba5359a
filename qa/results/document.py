"""Typed results as the core's `Report`, and back.

Only this module knows the `context` keys of docs/reference/findings.md.
The way back serves what comes from another process or an earlier run: `gates qa accept`, and the HTML page.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from gates.findings import Finding, Report, Result
from gates.reports.wording import counted, some

from .model import (
    Age,
    AppFinding,
    CellResult,
    Fixed,
    FlowResult,
    Problem,
    RunResult,
    ShownLook,
    ShownStep,
    Sighting,
    Spot,
    TrendPoint,
)
from .records import Box, Cell, Look

Context = dict[str, Any]


def to_report(run: RunResult) -> Report:
    context = {} if run.trend is None else {"trend": [asdict(point) for point in run.trend]}
    return Report(run.title, (*map(to_result, run.flows), *run.others), run.seconds, context)


def to_result(flow: FlowResult) -> Result:
    """What stopped the flow comes first, then what else fails it, and what is excused last."""
    findings = [_app_finding(finding) for finding in flow.findings if finding.blocks]
    findings += flow.exceeded
    findings += map(_finding, flow.unjudged)
    stoppers = flow.stopped_by
    findings.sort(key=lambda finding: finding.id not in stoppers)
    findings += [_app_finding(finding) for finding in flow.findings if not finding.blocks]
    context: Context = {
        "file": flow.file,
        "requires": list(flow.requires),
        "cells": [cell.cell for cell in flow.cells],
        "audits": flow.audits,
        "notices": [asdict(_finding(notice)) for notice in flow.notices],
        "screenshots": [step.screenshot for cell in flow.cells for step in cell.steps if step.screenshot],
        "attachments": list(flow.attachments),
        "completed": list(flow.completed),
        "compared": list(flow.compared),
        "walks": [{**vars(cell), "steps": [asdict(step) for step in cell.steps]} for cell in flow.cells],
    }
    if flow.pages:
        context["pages"] = list(flow.pages)
    if flow.looks:
        context["looks"] = [asdict(shown) for shown in flow.looks]
    if flow.targets:
        context["targets"] = flow.targets
    if flow.a11y_disable or flow.a11y_exclude:
        context |= {"a11y_disable": list(flow.a11y_disable), "a11y_exclude": list(flow.a11y_exclude)}
    if flow.fixed is not None:
        context["fixed"] = [_fixed_context(fixed, flow.name) for fixed in flow.fixed]
        context["proves_nothing"] = flow.proves_nothing
    return Result(
        flow.name,
        flow.verdict,
        tuple(findings),
        flow.seconds,
        note=_note(flow),
        started=flow.started,
        context=context,
    )


def is_flow(result: Result) -> bool:
    return bool(result.context.get("walks"))


def flows_of(report: Report) -> list[FlowResult]:
    return [flow_from(result) for result in report.results if is_flow(result)]


def flow_from(result: Result) -> FlowResult:
    context = result.context
    findings, unjudged, exceeded = [], [], []
    for finding in result.findings:
        if "counts" in finding.context:
            findings.append(_app_finding_from(finding))
        elif "cells" in finding.context:
            unjudged.append(_problem_from(finding))
        else:
            exceeded.append(finding)
    return FlowResult(
        name=result.name,
        file=context["file"],
        requires=tuple(context["requires"]),
        cells=tuple(map(_cell_from, context["walks"])),
        findings=tuple(findings),
        unjudged=tuple(unjudged),
        notices=tuple(_problem_from(Finding(**notice)) for notice in context["notices"]),
        completed=tuple(context["completed"]),
        compared=tuple(context["compared"]),
        audits=context["audits"],
        attachments=tuple(context["attachments"]),
        started=result.started,
        seconds=result.seconds,
        exceeded=tuple(exceeded),
        fixed=tuple(map(_fixed_from, context["fixed"])) if "fixed" in context else None,
        proves_nothing=context.get("proves_nothing", False),
        looks=tuple(
            ShownLook(each["id"], Cell(**each["cell"]), Look.of(each["look"]))
            for each in context.get("looks", ())
        ),
        pages=tuple(context.get("pages", ())),
        targets=context.get("targets", {}),
        a11y_disable=tuple(context.get("a11y_disable", ())),
        a11y_exclude=tuple(context.get("a11y_exclude", ())),
    )


def trend_from(context: Mapping[str, Any]) -> list[TrendPoint]:
    return [TrendPoint(**point) for point in context.get("trend", ())]


def _note(flow: FlowResult) -> str:
    parts = [counted(len(flow.cells), "cell")]
    if flow.notices:
        parts.append("of lower impact: " + ", ".join(sorted({notice.rule for notice in flow.notices})))
    if flow.a11y_disable or flow.a11y_exclude:
        parts.append("axe left out " + some([*flow.a11y_disable, *flow.a11y_exclude], 3))
    tally = Counter[str | None](finding.status for finding in flow.findings)
    statuses = [
        f"{tally[status]} {status}" for status in ("new", "worse", "expired", "known") if tally[status]
    ]
    if statuses:
        parts.append(", ".join(statuses))
    if flow.dropped:
        parts.append(
            f"{flow.dropped} fixed, which `gates qa accept` drops from the baseline unless it is flaky"
        )
    return "; ".join(parts)


def _finding(problem: Problem, message: str = "", **more: Any) -> Finding:
    context: Context = {
        "title": problem.title,
        "detail": problem.detail,
        "cells": list(problem.cells),
        "occurrences": problem.occurrences,
        "box": asdict(problem.box) if problem.box else None,
        "spots": [asdict(spot) for spot in problem.spots],
    }
    if problem.screenshot:
        context["screenshot"] = problem.screenshot
    if problem.trace:
        context["trace"] = problem.trace
    return Finding(
        problem.rule,
        message or problem.message,
        problem.severity,
        problem.path,
        problem.line,
        context | more,
        problem.id,
    )


def _app_finding(finding: AppFinding) -> Finding:
    more: Context = {**vars(finding.sighting), "stops": finding.stops, "intermittent": finding.intermittent}
    message = finding.message
    if finding.status:
        more |= {"status": finding.status, "blocks": finding.blocks, "why": finding.why}
        if finding.status == "known":
            message = f"known: {finding.title}"
        elif not finding.stops:
            message += f"\n{finding.id} {finding.why}"
    if finding.age:
        more |= {**vars(finding.age), "appeared": finding.appeared}
    return _finding(finding, message, **more)


def _fixed_context(fixed: Fixed, flow: str) -> Context:
    context: Context = {"id": fixed.id, "rule": fixed.rule, "severity": fixed.severity, "title": fixed.title}
    if fixed.age:
        context |= {
            "flow": flow,
            "path": fixed.path,
            "line": fixed.line,
            **vars(fixed.age),
            "went": fixed.went,
        }
    return context


def _problem_from(finding: Finding) -> Problem:
    context = finding.context
    return Problem(
        id=finding.id,
        rule=finding.rule,
        severity=finding.severity,
        title=context.get("title", finding.message),
        message=finding.message,
        detail=context.get("detail", ""),
        path=finding.path,
        line=finding.line,
        cells=tuple(context["cells"]),
        occurrences=context.get("occurrences", 1),
        screenshot=context.get("screenshot"),
        box=Box(**context["box"]) if context.get("box") else None,
        spots=tuple(Spot(**{**spot, "box": Box(**spot["box"])}) for spot in context.get("spots", ())),
        trace=context.get("trace"),
    )


def _app_finding_from(finding: Finding) -> AppFinding:
    context = finding.context
    return AppFinding(
        **vars(_problem_from(finding)),
        sighting=Sighting(
            context["counts"], context["elements"], context["rows"], context.get("surroundings", {})
        ),
        stops=context["stops"],
        intermittent=context["intermittent"],
        status=context.get("status"),
        blocks=context.get("blocks", True),
        why=context.get("why", ""),
        age=_age_from(context),
        appeared=context.get("appeared", False),
    )


def _fixed_from(context: Mapping[str, Any]) -> Fixed:
    return Fixed(
        id=context["id"],
        rule=context["rule"],
        severity=context["severity"],
        title=context["title"],
        path=context.get("path"),
        line=context.get("line"),
        age=_age_from(context),
        went=context.get("went", False),
    )


def _age_from(context: Mapping[str, Any]) -> Age | None:
    return Age(**{each.name: context[each.name] for each in fields(Age)}) if "first_seen" in context else None


def _cell_from(walk: Mapping[str, Any]) -> CellResult:
    steps = tuple(ShownStep(**step) for step in walk["steps"])
    return CellResult(walk["cell"], walk["viewport"], walk["zone"], walk["command"] or "", steps)
