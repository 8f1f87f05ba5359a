"""Run a suite with `cache: tests`: plan, run the chosen tests, run them all if in doubt, and record."""

from __future__ import annotations

import contextlib
import functools
import os
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

from gates.catalog import shell
from gates.engine.cache.lookup import Miss
from gates.engine.commands import judge
from gates.engine.commands.environment import BOOKKEEPING, is_ci
from gates.engine.observe.model import Reads
from gates.engine.observe.reads import Places
from gates.engine.plan import Step
from gates.engine.processes import Exit
from gates.engine.reuse import junit_report, outlines, sessions
from gates.engine.reuse.planning import Plan, Planner
from gates.engine.reuse.records import Function, Suite, Use
from gates.engine.reuse.selection import EveryTest
from gates.engine.workspace import Workspace
from gates.findings import Finding, Result, finding_id
from gates.reports.wording import some

_FOLDER = BOOKKEEPING + "TESTS"
# Runs the entry's command with more variables, and calls the function before it reads the report.
Execute = Callable[[Mapping[str, str], Callable[[], None]], tuple[Result, Reads | None]]


@dataclass
class _Attempt:
    result: Result
    reads: Reads | None
    suite: Suite | None = None  # with the reused tests; None if it could not be recorded
    ran: Mapping[str, str] | None = None  # the outcomes of the tests that ran
    reused: int = 0
    refusal: str = ""
    makers: Sequence[tuple[str, set[Function]]] = ()  # as `Session.makers` gives them

    @property
    def failed(self) -> set[str]:
        return {test for test, outcome in (self.ran or {}).items() if outcome == "failed"}


class SuiteRun:
    def __init__(
        self, workspace: Workspace, step: Step, steps: Mapping[str, Step], miss: Miss, execute: Execute
    ) -> None:
        self._workspace, self._step, self._steps = workspace, step, steps
        self._miss, self._execute = miss, execute
        self._planner = Planner(step, miss.key, workspace.cache, workspace.view)
        self._root = workspace.catalog.root

    def run(self) -> tuple[Result, Reads | None]:
        """The reads are those of the reused tests too. There are none if the pass must not be stored."""
        runs_all = is_ci() or self._workspace.request.cache != "use"
        try:
            plan, why_all = self._planner.plan(ignoring="CI" if runs_all else ""), ""
        except EveryTest as reason:
            plan, why_all = None, str(reason)

        if plan is None or runs_all:
            attempt = self._attempt(None)
        elif self._needs_no_pytest(plan):
            attempt = self._without_pytest(plan)
        else:
            attempt = partial = self._attempt(plan)
            if why_all := self._why_run_all(plan, partial):
                attempt = self._attempt(None)
                attempt.result = replace(
                    attempt.result, seconds=partial.result.seconds + attempt.result.seconds
                )
            if attempt.suite and attempt.failed and attempt.failed <= partial.failed:
                attempt.suite = attempt.suite._replace(failed_among=set(partial.ran or ()))

        self._record(attempt)
        result = _with_counts(attempt, "" if runs_all else why_all)
        if plan and runs_all:
            result = replace(result, findings=(*result.findings, *_hidden_by_reuse(plan, attempt)))
        is_flaky = "flaky" in (attempt.ran or {}).values()
        return result, None if is_flaky else attempt.reads

    def _attempt(self, plan: Plan | None) -> _Attempt:
        folder, began_ns = self._workspace.supervisor.scratch(), time.time_ns()
        earlier = plan.suite if plan else Suite()
        skipped, reused = (plan.skipped_files, plan.selection.reused) if plan else ((), ())
        sessions.write_plan(folder, (os.path.normpath(self._root / file) for file in skipped), reused)
        attempt = _Attempt(Result(self._step.name, "inconclusive"), None, refusal="it did not run")
        report = None

        def add_reused_tests() -> None:
            nonlocal report
            session = sessions.Session(folder)
            attempt.ran, attempt.refusal, report = session.outcomes, session.refusal, session.report
            if session.refusal:
                return
            places = Places(self._root, self._workspace.view.top, began_ns)
            attempt.suite = session.joined_to(earlier, reused, skipped, places.name)
            attempt.makers = session.makers(places.name) if plan else ()
            kept = {
                test: each
                for test, each in attempt.suite.tests.items()
                if test in reused and test not in session.outcomes
            }
            attempt.reused = len(kept)
            if kept and report and os.path.exists(report):
                with contextlib.suppress(ParseError):  # whoever reads the report says so
                    junit_report.add_reused(Path(report), kept, session.prefix)

        attempt.result, attempt.reads = self._execute({_FOLDER: str(folder)}, add_reused_tests)
        if attempt.suite:
            is_own = bool(report) and report not in attempt.result.reports
            attempt.suite = attempt.suite._replace(
                has_own_report=is_own, sources=self._sources(attempt.suite, plan)
            )
        if plan and attempt.reads:
            attempt.reads = attempt.reads.joined(plan.content.reads)
        return attempt

    def _needs_no_pytest(self, plan: Plan) -> bool:
        """Whatever else the command does must still be done."""
        run = self._step.entry.run or ""
        commands = shell.commands(run) if isinstance(run, str) else [list(run)]
        is_only_pytest = len(commands) == 1 and "pytest" in map(os.path.basename, commands[0][:5])
        has_work = plan.selection.reasons or plan.has_new_files or plan.suite.has_own_report
        return is_only_pytest and not has_work and bool(plan.selection.reused)

    def _without_pytest(self, plan: Plan) -> _Attempt:
        began = time.time()
        tests = {test: each for test, each in plan.suite.tests.items() if test in plan.selection.reused}
        report = None
        if "report" in self._step.used:
            report = self._workspace.new_log(self._step.name).with_suffix(".xml")
            junit_report.add_reused(report, tests, plan.suite.prefix)
        result = judge.command(self._step, Exit(0, None, []), report, began, self._workspace.catalog.root)
        suite = plan.suite._replace(tests=tests, sources=self._sources(plan.suite, plan))
        result = replace(result, started=began, seconds=time.time() - began)
        return _Attempt(result, plan.content.reads, suite, {}, len(tests))

    def _why_run_all(self, plan: Plan, attempt: _Attempt) -> str:
        """Empty if the chosen tests have given the whole suite's verdict."""
        suite, change = attempt.suite, plan.selection.change
        if judge.was_cut_short(attempt.result):
            return ""
        if suite is None:
            return attempt.refusal
        failed = attempt.failed
        if attempt.result.verdict != "passed" and not (
            failed and failed.issubset(plan.selection.failing_as_before)
        ):
            return "a test can fail for lack of what an earlier one leaves behind"
        if not plan.suite.failed_among and (plan.suite.failed & suite.tests.keys()) - failed:
            return "a test that failed in a full run can pass without the tests before it"
        if suite.by_all.unseen:
            return suite.by_all.unseen

        new_files = suite.sources.keys() - plan.suite.sources.keys()
        for path in sorted(new_files):
            if path not in suite.test_files or outlines.has_effects(zlib.decompress(suite.sources[path])):
                return f"{path} is imported now"
        partly_run = {each.file for test, each in suite.tests.items() if test not in (attempt.ran or {})}
        for file, use in {"": suite.by_all, **suite.by_file}.items():
            if file and file not in partly_run:
                continue
            for path, name in map(suite.functions.__getitem__, use.functions):
                # Importing a test file runs its top level and its classes' bodies, which `outlines` has judged.
                is_new = path in new_files and name.rpartition(".")[2].startswith("test")
                if (path, name) in change.functions or is_new:
                    return _leaves_something(path, name)
        shared = functools.cache(functools.partial(_shared_functions, plan.suite))
        for file, makers in attempt.makers:
            if (not file or file in partly_run) and makers.isdisjoint(shared(file)):
                return _leaves_something(*min(makers))
        return ""

    def _sources(self, suite: Suite, plan: Plan | None) -> dict[str, bytes]:
        changed = plan.selection.change.paths if plan else ()
        sources = {}
        for path in {path for path, _ in suite.functions}:
            if plan and path in plan.suite.sources and path not in changed:
                sources[path] = plan.suite.sources[path]
            elif path.endswith(".py") and (source := self._planner.read(path)) is not None:
                sources[path] = zlib.compress(source, 1)
        return sources

    def _record(self, attempt: _Attempt) -> None:
        """Nothing is recorded if a file changed while the tests ran."""
        cache, records = self._workspace.cache, self._planner.records
        with contextlib.suppress(OSError), self._workspace.view.steady():
            records.note_outcomes(attempt.ran or {})
            if not attempt.suite or not attempt.reads:
                return
            content = self._planner.content(attempt.reads)
            attempt.refusal = cache.disturbance(self._step, self._steps, self._miss, attempt.reads) or ""
            if not attempt.refusal and _is_explained_by_its_tests(attempt):
                records.add(content, attempt.suite)


def _shared_functions(suite: Suite, file: str) -> set[Function]:
    """Those on which each test of this file depends."""
    use = suite.by_all.joined(suite.by_file.get(file, Use()))
    return set(map(suite.functions.__getitem__, use.functions))


def _leaves_something(path: str, function: str) -> str:
    return f"{function} in {path} leaves something behind for later tests"


def _is_explained_by_its_tests(attempt: _Attempt) -> bool:
    """A run that fails with no failing test, as for a plugin's own check, must fail in the same way next time."""
    return attempt.result.verdict == "passed" or bool(attempt.failed)


def _with_counts(attempt: _Attempt, why_all: str) -> Result:
    result, ran = attempt.result, len(attempt.ran or ())
    if not ran and not attempt.reused:
        if result.verdict != "passed":  # its findings say why no test ran
            return result
        return result.with_note(f"no test is reused: {attempt.refusal}")
    counts = f"{ran:,} ran, {attempt.reused:,} reused"
    if why := attempt.refusal or why_all:
        counts += f" ({why})"
    context = {**result.context, "tests": {"ran": ran, "reused": attempt.reused}}
    return replace(result, context=context).with_note(counts)


def _hidden_by_reuse(plan: Plan, attempt: _Attempt) -> list[Finding]:
    if hidden := sorted(attempt.failed.intersection(plan.selection.reused)):
        message = f"reuse would have hidden the failure of {some(hidden, 5)}: no record sees its cause"
        return [Finding("tests:hidden-by-reuse", message, id=finding_id("tests:hidden-by-reuse"))]
    return []
