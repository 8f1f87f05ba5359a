"""The checks that run entries of the catalog: a step's `gate`, its `survey`, and the workflow's `push`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gates.engine.request import Request
from gates.engine.run import run_entries
from gates.findings import Finding, Report, Result
from gates.reports import wording
from gates.work.run.context import GATES, StepContext, Stop, Suite, require_ran

_NOT_THE_PRODUCTS = ("gate:", "command:", "report:", "process:")


def gate(context: StepContext, changed: Sequence[str]) -> Iterator[Sequence[Result]]:
    """An entry that is also a suite runs once for the step, and not at all on content that it has passed."""
    names, suites = context.texts(context.step.gate), []
    if context.state.suites:
        members = context.catalog.members(names)
        suites = [
            suite for suite in context.suites(context.state.suites) if _is_shared(context, suite, members)
        ]
        names = [name for name in members if name not in {suite.command for suite in suites}]
    if names:
        yield _run(context, names).results
    for suite in suites:
        from gates.work.checks import suite_runs

        ran = suite_runs.run(context, suite)[1]
        if ran.cached and ran.verdict != "passed":  # its failures were tolerated then, and there is no log
            ran = suite_runs.run_afresh(context.catalog, suite, GATES)[1]
        yield [replace(ran, name=suite.command)]


def _is_shared(context: StepContext, suite: Suite, members: Sequence[str]) -> bool:
    """The pictures of the end-to-end suite are taken from the run that `green` makes."""
    if suite.is_remote or suite.command not in members:
        return False
    from gates.work.checks import suite_runs

    is_run_anyway = suite.name in context.texts(context.step.green)
    return (is_run_anyway and suite.name != context.state.values.get("e2e")) or suite_runs.has_passed(
        context, suite
    )


def survey(context: StepContext, changed: Sequence[str]) -> Iterator[Sequence[Result]]:
    """What an entry finds is the work of later steps. A run that judged nothing found nothing out."""
    entry = context.text(context.step.survey or "")
    report = _run(context, [entry])
    found = _faults_of_the_product(report, context.catalog.members([entry]))
    if report.verdict != "passed" and not found:
        causes = "\n".join(wording.describe(f) for result in report.results for f in result.findings)
        raise Stop("work:unjudged", f"`{entry}` reached no verdict on the product:\n{causes}")
    items = [{"name": id_, "id": id_, "text": wording.describe(finding)} for id_, finding in found.items()]
    context.state.facts[context.step.answer_name] = {"items": items}
    yield [Result(entry, "passed", note=f"{len(items)} to fix")]


def push(context: StepContext, changed: Sequence[str]) -> Iterator[Sequence[Result]]:
    entry = context.state.values["push"]
    report = _run(context, [entry], replace(GATES, cache="off"))
    if report.verdict != "passed":
        output = "\n".join(wording.log_tail(result, 2000) for result in report.results)
        raise Stop("work:not-pushed", f"the commit was made, but `{entry}` did not pass:\n{output}")
    yield [Result(entry, "passed")]


def _run(context: StepContext, entries: Sequence[str], request: Request = GATES) -> Report:
    report = run_entries(context.catalog, entries, request)
    require_ran(report.results)
    return report


def _faults_of_the_product(report: Report, entries: Sequence[str]) -> dict[str, Finding]:
    own = [result for result in report.results if result.name in entries]
    parts = [part for result in own for part in result.parts or (result,)]
    failures = [finding for part in parts if part.verdict == "failed" for finding in part.findings]
    return {finding.id: finding for finding in failures if not finding.rule.startswith(_NOT_THE_PRODUCTS)}
