"""One suite run serves a batch: a verdict for each expected test, and regressions among the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gates.engine.commands.judge import was_cut_short
from gates.errors import nearest
from gates.findings import Finding, Result, Verdict, finding_id, unjudged, worst
from gates.formats import junit

from ..model import CUT_SHORT

if TYPE_CHECKING:
    from gates.engine.commands.judge import Locate


def judge(ran: Result, report: Path, red: Sequence[str], green: Sequence[str], locate: Locate) -> Result:
    """`ran` is the verdict without expectations. It stands if the run did not get as far as its tests."""
    reading = junit.read(report, ran.exit_status or 0)
    if not reading.cases or not _has_finished(ran):
        why = "the run did not finish" if reading.cases else reading.reason
        message = f"no expected test could be judged: {why}"
        verdict = worst([ran.verdict, "inconclusive"])
        return replace(ran, verdict=verdict, findings=(*ran.findings, Finding("expect:unjudged", message)))
    named = {name: _named(name, reading.cases) for name in (*red, *green)}
    items = [_item(name, cases, name in red, reading.cases, locate) for name, cases in named.items()]
    expected = {case.id for cases in named.values() for case in cases}
    findings = [
        _finding("test:regression", case.id, f"{case.id} is red, and was not expected to be", case, locate)
        for case in reading.cases
        if case.outcome in junit.FAILING and case.id not in expected
    ]
    if ran.exit_status and not any(case.outcome in junit.FAILING for case in reading.cases):
        findings.append(
            Finding("command:failed", f"no test failed, yet the exit status is {ran.exit_status}")
        )
    verdict = worst([*(item.verdict for item in items), "failed" if findings else "passed"])
    findings = [*(finding for item in items for finding in item.findings), *findings]
    return replace(ran, verdict=verdict, findings=tuple(findings), parts=tuple(items))


def _has_finished(ran: Result) -> bool:
    """A CI job's exit status is that of its first failing step, and says nothing of the others."""
    lost_a_step = any(finding.rule == "ci:cut-short" for finding in ran.findings)
    return not (was_cut_short(ran) or lost_a_step or (ran.exit_status or 0) >= CUT_SHORT)


def _named(name: str, cases: Sequence[junit.Case]) -> list[junit.Case]:
    """A test goes by its id, by the end of it, or as pytest names it: `tests/test_a.py::Class::test`."""
    dotted = "::".join(junit.pytest_address(name))
    exact = [case for case in cases if case.id in (name, dotted)]
    return exact or [case for case in cases if case.id.endswith(f"::{name}")]


def _item(
    name: str, cases: Sequence[junit.Case], wants_red: bool, every: Sequence[junit.Case], locate: Locate
) -> Result:
    def item(verdict: Verdict, rule: str, message: str) -> Result:
        return Result(name, verdict, (_finding(rule, name, message, cases[0] if cases else None, locate),))

    if not cases:
        ids = [case.id for case in every[:5000]]
        close = nearest(name, ids if "::" in name else [test.split("::", 1)[-1] for test in ids], cutoff=0.7)
        fix = f"; did you mean `{close}`?" if close else ""
        return item("inconclusive", "expect:missing", f"no test `{name}` ran{fix}")
    if len(cases) > 1:
        several = ", ".join(case.id for case in cases[:5])
        return unjudged(name, "expect:ambiguous", f"`{name}` names several tests: {several}")
    match cases[0].outcome, wants_red:
        case ("assertion", True) | ("passed", False):
            return Result(name, "passed", note="red, as expected" if wants_red else "green, as expected")
        case "passed", True:
            return item("failed", "expect:not-red", f"{name} passed, and was expected to fail")
        case "assertion" | "error", False:
            return item("failed", "expect:not-green", f"{name} is still red")
        case "error", True:
            return item("inconclusive", "expect:error", f"{name} is red through an error, not an assertion")
        case outcome, _:
            return item("inconclusive", "expect:unjudged", f"{name} proved nothing, because it was {outcome}")


def _finding(rule: str, name: str, message: str, case: junit.Case | None, locate: Locate) -> Finding:
    if case is None:
        return Finding(rule, message, id=finding_id(rule, name))
    message = ": ".join(filter(None, (message, case.message.strip().partition("\n")[0][:300])))
    path, line = locate(case)
    return Finding(rule, message, path=path, line=line, id=finding_id(rule, name))
