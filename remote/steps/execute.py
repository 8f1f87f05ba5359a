"""Run a job's entries on the box, skip the cached ones, and judge each as the engine would."""

from __future__ import annotations

import contextlib
import functools
import os
import posixpath
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gates.catalog import placeholders
from gates.engine.commands import judge
from gates.engine.plan import Step
from gates.engine.processes import Exit
from gates.findings import Finding, Result, unjudged
from gates.repo import globs
from gates.reports.secrets import Secrets

from ..model import AttemptRequest, BoxError
from ..ssh.link import Command, Link
from ..sync import box_files
from ..sync.mirror import Synced
from . import commands, reporters
from .commands import Checkout
from .echo import Echo
from .passes import Key, Passes


@dataclass(frozen=True)
class Reports:
    """Globs of JUnit XML in the tree, and the files that matched before the tests began."""

    patterns: Sequence[str]
    before: Mapping[str, str]

    @classmethod
    def from_now(cls, link: Link, patterns: Sequence[str]) -> Reports:
        return cls(patterns, box_files.survey(link, patterns))


class Executor:
    def __init__(
        self, link: Link, checkout: Checkout, order: AttemptRequest, synced: Synced, echo: Echo
    ) -> None:
        self._link, self._checkout, self._order = link, checkout, order
        self._synced, self._echo = synced, echo
        self._passes = Passes(link, checkout, synced)
        self._done: list[str] = []

    def entries(self, steps: Mapping[str, Step], patterns: Sequence[str] | None = None) -> Result:
        """Prerequisites first, each once in an attempt. Report `patterns` mark the step that runs the tests."""
        todo = [s for s in steps.values() if not s.entry.is_group and (s.named or s.name not in self._done)]
        results, reports = [], None
        for step in todo:
            if is_suite := patterns is not None and step.named:
                reports = reports or Reports.from_now(self._link, patterns or ())
            results.append(self._entry(step, reports if step is todo[-1] else None, may_skip=not is_suite))
            self._done.append(step.name)
            if results[-1].verdict != "passed":
                break
        findings = tuple(finding for result in results for finding in result.findings)
        return replace(results[-1], findings=findings, cached=all(result.cached for result in results))

    def _entry(self, step: Step, reports: Reports | None, may_skip: bool) -> Result:
        link, entry, passes = self._link, step.entry, self._passes
        values: dict[str, placeholders.Value] = {}
        if "files" in step.used:
            cwd = self._checkout.place(entry.cwd)
            files = globs.select(self._checkout.patterns(entry.files), sorted(self._synced.paths))
            if not files:
                message = f"{step.name} checked nothing: no file matches {', '.join(entry.files)}"
                return unjudged(step.name, "files:unmatched", message)
            values["files"] = [f"./{os.path.relpath(file, cwd)}" for file in files]
        key = passes.announce(step, values) if may_skip else None
        if key and not key.unmatched and self._order.cache and passes.holds(step, key):
            return Result(step.name, "passed", cached=True)
        passes.forget(step)
        tmp = f"{link.scratch}/{len(self._done)}"
        link.tell("mkdir", tmp)
        command = commands.command(link, self._checkout, step, {**values, "tmp": tmp, "report": f"{tmp}.xml"})
        report = f"{tmp}.xml" if "report" in step.used else None
        if report and entry.report:
            command = reporters.asking_for(link, report, command)
        result = self.judged(step, self.stream(command), report, reports)
        return self._kept(step, key, result) if result.verdict == "passed" else result

    def _kept(self, step: Step, key: Key | None, passed: Result) -> Result:
        outputs = self._passes.outputs(step)
        if dead := globs.unmatched(self._checkout.patterns(step.entry.outputs), list(outputs)):
            missing = Finding("outputs:missing", f"{step.name} made no file that matches {', '.join(dead)}")
            return replace(passed, verdict="inconclusive", findings=(*passed.findings, missing))
        if key and key.unmatched:
            message = f"`{key.unmatched[0]}` in `inputs` matches no synced file, so {step.name} is not cached"
            unmatched = Finding("inputs:unmatched", message, "medium")
            return replace(passed, findings=(*passed.findings, unmatched))
        if key:
            self._passes.keep(step, key, outputs)
        return passed

    def stream(self, command: Command) -> int | None:
        """Its exit status, or None after its timeout."""
        try:
            return self._link.run(command, self._echo)
        finally:
            self._echo.end_line()

    def judged(
        self,
        step: Step,
        status: int | None,
        report: str | None,
        reports: Reports | None,
        cut_short: Sequence[Finding] = (),
    ) -> Result:
        """`report` is what `{report}` stood for, or the folder of `report: auto`. Only the tests have `reports`.

        `cut_short` has a finding for each step of a CI job that did not finish.
        """
        link, order, root = self._link, self._order, self._checkout.catalog.root
        ran_in = posixpath.normpath(f"{link.tree}/{self._checkout.place('.')}")
        ended = Exit(124, "timeout", []) if status is None else Exit(status, None, [])

        def verdict(place: Path | None) -> Result:
            result = judge.command(step, ended, place, 0, root, ran_in)
            findings = [_with_remedy(finding, step, status, link) for finding in result.findings]
            return replace(result, findings=(*findings, *cut_short), reports=())

        if not (report or (reports and reports.patterns)):
            return verdict(None)
        written = sorted(box_files.below(link, [report])) if report else []
        if reports and not written:
            written = [f"./{path}" for path in box_files.fresh(link, reports.patterns, reports.before)]
        with _downloaded(link, written, self._echo.secrets) as place:
            if reports and (order.expect_red or order.expect_green):
                from . import batch

                locate = functools.partial(judge.place_of, root=root, cwd=step.entry.cwd, ran_in=ran_in)
                return batch.judge(verdict(place), place, order.expect_red, order.expect_green, locate)
            return verdict(place)


def _with_remedy(finding: Finding, step: Step, status: int | None, link: Link) -> Finding:
    """The engine advises `gates doctor`, which looks for an entry's tools on this machine."""
    if finding.rule != "command:not-found":
        return finding
    fault = f"{step.name} could not run a program on {link.name} (exit status {status})"
    fix = "install it there, or in the job's image if it has one, or add its folder to the runner's `path`"
    return replace(finding, message=f"{fault}; {fix}")


@contextlib.contextmanager
def _downloaded(link: Link, reports: Sequence[str], secrets: Secrets) -> Iterator[Path]:
    """The report, or a folder of them. It is masked first, because a finding may quote half of a secret."""
    try:
        with tempfile.TemporaryDirectory(prefix="gates-remote-") as folder:
            # Reports are read in the order of their names, and tests of one name are numbered in that order.
            box_files.download(link, {path: Path(folder, f"{n:06}.xml") for n, path in enumerate(reports)})
            for copy in Path(folder).iterdir() if secrets.values else ():
                secrets.hide_in_xml(copy)
            yield Path(folder) if len(reports) > 1 else Path(folder, "000000.xml")
    except OSError as error:
        link.close()  # the box may still be sending
        raise BoxError("report:unreadable", f"the test report cannot be stored here: {error}") from None
