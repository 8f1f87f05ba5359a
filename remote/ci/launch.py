"""Run a CI job on the box, and judge it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gates.catalog.model import Entry
from gates.engine.plan import Step
from gates.findings import Finding, Result

from ..ssh.link import Link
from ..steps.echo import Echo
from ..steps.execute import Executor, Reports
from ..sync import artifacts
from .model import CiJob, NotRun
from .stage import Stage, TimedOut


def run(link: Link, executor: Executor, echo: Echo, job: CiJob, patterns: Sequence[str]) -> Result:
    reports, began = Reports.from_now(link, patterns), artifacts.clock(link)
    stage = Stage(link, echo, job.timeout)
    status: int | None = None
    obstacles: tuple[Finding, ...] = ()
    try:
        status = job.play(stage)
    except TimedOut:
        status = None
    except NotRun as stop:
        obstacles = stop.findings
    stage.leave()
    if stage.artifacts:
        artifacts.note(link, job.name, stage.artifacts, began)
    if obstacles:
        result = Result(job.name, "inconclusive", obstacles)
    else:
        step = Step(job.name, Entry(timeout=job.timeout), frozenset())
        result = executor.judged(step, status, None, reports, stage.cut_short)
    return replace(result, findings=(*result.findings, *job.left_out, *stage.findings))
