"""Give a finished command its verdict."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gates.engine.plan import Step
from gates.engine.processes import Exit
from gates.findings import Finding, Result, finding_id, judged, unjudged, worst

if TYPE_CHECKING:
    from gates.formats import junit

    Locate = Callable[[junit.Case], tuple[str | None, int | None]]  # a test's file and line

LINGERING = 2.0  # seconds between the report's last write and the exit
_LISTED_TESTS = 200
_SHELL_COULD_NOT_RUN = (126, 127)
_NOTHING_PROVED = {"no-report": "report:missing", "no-tests": "report:no-tests"}


def command(
    step: Step, ended: Exit, report: Path | None, finished: float, root: Path, ran_in: str = ""
) -> Result:
    """`report` is what `{report}` stood for, and `finished` the time at which the command ended.

    `ran_in` is the root's folder on another machine, if the command ran there.
    """
    result = _verdict(step, ended, report, lambda case: place_of(case, root, step.entry.cwd, ran_in))
    remarks = []
    if report and report.is_file() and (idle := finished - report.stat().st_mtime) > LINGERING:
        message = f"{step.name} kept running for {idle:.1f}s after its last test; something was left open"
        remarks.append(
            Finding("process:lingered", message, "low", id=finding_id("process:lingered", step.name))
        )
    if ended.leftovers:
        names = ", ".join(sorted(set(ended.leftovers)))
        remarks.append(
            Finding(
                "process:leaked", f"{step.name} left processes behind, which were ended: {names}", "medium"
            )
        )
    reports = (str(report),) if report else ()
    return replace(result, findings=(*result.findings, *remarks), exit_status=ended.status, reports=reports)


def was_cut_short(result: Result) -> bool:
    """The engine ended it, for its timeout or because its service died, or could not keep its log."""
    return any(
        finding.rule in ("command:timeout", "service:down", "log:unwritten") for finding in result.findings
    )


def _verdict(step: Step, ended: Exit, report: Path | None, locate: Locate) -> Result:
    name, status = step.name, ended.status
    if ended.aborted == "timeout":
        return judged(name, [Finding("command:timeout", f"{name} timed out after {step.entry.timeout:g}s")])
    if ended.aborted:
        return unjudged(name, "service:down", f"{name} was stopped: {ended.aborted}")
    if status in _SHELL_COULD_NOT_RUN:
        message = f"{name} could not run a program (exit status {status}); `gates doctor` names missing tools"
        return unjudged(name, "command:not-found", message)
    if report:
        return _by_report(step, status, report, locate)
    return judged(name, [_failed(name, status)] if status else [])


def combined(batches: list[Result]) -> Result:
    """One result for a command that ran once for each batch of files."""
    if len(batches) == 1:
        return batches[0]
    return Result(
        batches[0].name,
        worst(batch.verdict for batch in batches),
        tuple({finding.id: finding for batch in batches for finding in batch.findings}.values()),
        note=f"{len(batches)} batches of files",
        exit_status=max(batch.exit_status or 0 for batch in batches),
        reports=tuple(report for batch in batches for report in batch.reports),
    )


def _failed(name: str, status: int) -> Finding:
    return Finding("command:failed", f"{name} exited with status {status}", context={"exit_status": status})


def _by_report(step: Step, status: int, report: Path, locate: Locate) -> Result:
    from gates.formats import junit  # most commands write no report

    name, reading = step.name, junit.read(report, status)
    red = [case for case in reading.cases if case.outcome in junit.FAILING]
    skipped = sum(case.outcome == "skipped" for case in reading.cases)
    counts = {"failed": len(red), "passed": len(reading.cases) - len(red) - skipped, "skipped": skipped}
    note = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if reading.outcome in ("passed", "flaky"):
        flaky = [case for case in reading.cases if case.outcome == "flaky"]
        retries = tuple(Finding("test:flaky", f"{case.id} passed only on a retry", "low") for case in flaky)
        return Result(name, "passed", retries, note=note)
    # pytest exits with 5 when it finds no test, which is no verdict on the code. Any other error is one.
    if red or reading.outcome == "error" or (status and reading.outcome != "no-tests"):
        if status:
            cause = _failed(name, status)
        else:
            cause = Finding("report:failed", f"{name} exited with 0, but its report is not a pass")
        tests = [_red_test(case, locate) for case in red[:_LISTED_TESTS]]
        return judged(name, [cause, *tests], note)
    rule = _NOTHING_PROVED.get(reading.outcome, "report:skipped")
    finding = Finding(rule, f"{name} proved nothing: {reading.reason or reading.outcome}")
    return Result(name, "inconclusive", (finding,), note=note)


def _red_test(case: junit.Case, locate: Locate) -> Finding:
    message = ": ".join(filter(None, (case.id, case.message.strip().partition("\n")[0][:300])))
    path, line = locate(case)
    return Finding("test:failed", message, path=path, line=line, id=finding_id("test:failed", case.id))


def place_of(case: junit.Case, root: Path, cwd: str, ran_in: str) -> tuple[str | None, int | None]:
    """From the project's root: where the test failed, or else where it begins."""
    for file, line in ((case.failed_in, case.failed_at), (case.file, case.line)):
        if not file:
            continue
        if ran_in and Path(file).is_relative_to(ran_in):
            path = (root / Path(file).relative_to(ran_in)).resolve()
        else:
            path = (root / cwd / file).resolve()
        if os.path.isfile(path) and path.is_relative_to(root.resolve()):
            return path.relative_to(root.resolve()).as_posix(), line
    return case.file, case.line
