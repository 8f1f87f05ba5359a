"""Give a finished command its verdict."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from gates.engine.plan import Step
from gates.engine.processes import Exit
from gates.findings import Finding, Result, Verdict, finding_id, worst

if TYPE_CHECKING:
    from gates import junit

LINGERING = 2.0  # seconds between the report's last write and the exit
_LISTED_TESTS = 200


def command(step: Step, ended: Exit, report: Path | None, finished: float) -> Result:
    name, status = step.name, ended.status
    verdict: Verdict = "passed"
    findings, note = [], ""
    if ended.aborted == "timeout":
        verdict, findings = (
            "failed",
            [Finding("command:timeout", f"{name} timed out after {step.entry.timeout:g}s")],
        )
    elif ended.aborted:
        verdict, findings = "inconclusive", [Finding("service:down", f"{name} was stopped: {ended.aborted}")]
    elif status in (126, 127):
        message = f"{name} could not run a program (exit status {status}); `gates doctor` names missing tools"
        verdict, findings = "inconclusive", [Finding("command:not-found", message)]
    elif report:
        verdict, findings, note = _with_report(name, status, report)
    elif status:
        verdict, findings = "failed", [_failed(name, status)]
    if report and report.is_file() and (idle := finished - report.stat().st_mtime) > LINGERING:
        message = f"{name} kept running for {idle:.1f}s after its last test; something was left open"
        findings.append(Finding("process:lingered", message, "low", id=finding_id("process:lingered", name)))
    if ended.leftovers:
        message = f"{name} left processes behind, which were ended: {', '.join(sorted(set(ended.leftovers)))}"
        findings.append(Finding("process:leaked", message, "medium"))
    reports = (str(report),) if report else ()
    return Result(name, verdict, tuple(findings), note=note, exit_status=status, reports=reports)


def combined(batches: list[Result]) -> Result:
    """One result for a command that ran once for each lot of files."""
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


def _with_report(name: str, status: int, report: Path) -> tuple[Verdict, list[Finding], str]:
    from gates import junit

    reading = junit.read(report, status)
    red = [case for case in reading.cases if case.outcome in ("assertion", "error")]
    skipped = sum(case.outcome == "skipped" for case in reading.cases)
    counts = {"failed": len(red), "passed": len(reading.cases) - len(red) - skipped, "skipped": skipped}
    note = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if reading.outcome in ("passed", "flaky"):
        flaky = [case.id for case in reading.cases if case.outcome == "flaky"]
        return (
            "passed",
            [Finding("test:flaky", f"{test} passed only on a retry", "low") for test in flaky],
            note,
        )
    # pytest exits with 5 when it finds no test, which is no verdict on the code. Any other error is one.
    if red or reading.outcome == "error" or (status and reading.outcome != "no-tests"):
        findings = [_failed(name, status)] if status else []
        if not status:
            findings = [Finding("report:failed", f"{name} exited with 0, but its report is not a pass")]
        return "failed", findings + [_red_test(case) for case in red[:_LISTED_TESTS]], note
    rule = {"no-report": "report:missing", "no-tests": "report:no-tests"}.get(
        reading.outcome, "report:skipped"
    )
    return (
        "inconclusive",
        [Finding(rule, f"{name} proved nothing: {reading.reason or reading.outcome}")],
        note,
    )


def _red_test(case: junit.Case) -> Finding:
    message = ": ".join(filter(None, (case.id, case.message.strip().partition("\n")[0][:300])))
    return Finding(
        "test:failed", message, path=case.file, line=case.line, id=finding_id("test:failed", case.id)
    )
