"""Run cases one after another on one harness."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gates.effects.adapters import Unsupported
from gates.effects.adapters.records import Captured
from gates.effects.model import Case
from gates.effects.runtime import compare, scenario
from gates.effects.runtime.harness import Harness
from gates.effects.runtime.late import LateRecords
from gates.errors import Inconclusive
from gates.findings import Finding, Result, finding_id

Outcomes = dict[str, scenario.Outcome]  # by the case's name


def results(harness: Harness, cases: Iterable[Case], drafts: Outcomes | None = None) -> Iterator[Result]:
    """A result is held back until the next case has ended, because a late effect is charged to it.

    If one is charged to it later still, the result comes again, and takes the place of the first.
    With `drafts`, nothing is compared, and each outcome is put there.
    """
    latest: dict[str, Result] = {}

    def with_late(*cases: Case) -> Iterator[Result]:
        late_records = harness.late.take()
        for late in late_records:
            latest[late.case.name] = _with_late(late, latest[late.case.name])
        names = [case.name for case in (*cases, *(late.case for late in late_records))]
        return (latest[name] for name in dict.fromkeys(names))

    held: list[Case] = []
    for case in cases:
        latest[case.name] = _result(harness, case, drafts)
        if harness.has_found_places:
            yield from with_late(*held)
            held = []
        held.append(case)
    scenario.finish(harness)
    for case in held:
        with harness.late.watching(case):
            harness.require_places_found()
    yield from with_late(*held)


def _result(harness: Harness, case: Case, drafts: Outcomes | None) -> Result:
    began, clock = time.time(), time.monotonic()
    result = Result(case.name, "passed", context={"file": case.file, "line": case.scenario.at.line})
    try:
        harness.prepare()
        began, clock = time.time(), time.monotonic()
        outcome = scenario.run(harness, case, drafting=drafts is not None)
        result = replace(result, note=_note(harness))
        result = _failed_by(outcome.findings, _showing_ignored(outcome.captured, result))
        if drafts is not None:
            drafts[case.name] = outcome
    except Inconclusive as error:
        result = _not_judged(error, case, result)
        if not isinstance(error, Unsupported):
            harness.close()  # the app may be dead, or still at work
    return replace(result, seconds=time.monotonic() - clock, started=began)


def _note(harness: Harness) -> str:
    notes = []
    if harness.not_reset:
        notes.append(f"not disposable, so not reset: {', '.join(harness.not_reset)}")
    if harness.watch.waits_out_patience:
        notes.append("waited out `effects.patience` for threads that this system hides")
    return "; ".join(notes)


def _with_late(late: LateRecords, result: Result) -> Result:
    if late.lost and result.verdict == "passed":
        result = _not_judged(late.lost, late.case, result)
    return _failed_by(compare.late(late.case, late.captured), _showing_ignored(late.captured, result))


def _showing_ignored(captured: Captured, result: Result) -> Result:
    ignored = sorted({*compare.ignored(captured), *result.context.get("ignored", ())})
    if not ignored:
        return result
    notes = (result.note.partition("ignored: ")[0].rstrip("; "), f"ignored: {', '.join(ignored)}")
    return replace(
        result, note="; ".join(filter(None, notes)), context={**result.context, "ignored": ignored}
    )


def _failed_by(findings: Sequence[Finding], result: Result) -> Result:
    return replace(result, verdict="failed", findings=(*result.findings, *findings)) if findings else result


def _not_judged(error: Inconclusive, case: Case, result: Result) -> Result:
    rule = "effect:unsupported" if isinstance(error, Unsupported) else "effect:not-judged"
    id = finding_id(rule, case.name)
    finding = Finding(rule, str(error), path=case.file, line=case.scenario.at.line, id=id)
    return replace(result, verdict="inconclusive", findings=(finding,))
