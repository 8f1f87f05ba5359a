"""Find the tests that no report shows: files that run nowhere, and tests hidden by a failed import."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

from gates.engine.checkouts.snapshots import Repository
from gates.findings import Finding
from gates.formats import textfile
from gates.proof.change.describe import CaseLocator, Change
from gates.proof.change.kinds import is_test_file
from gates.proof.run import SuiteRuns
from gates.proof.runners import canaries, javascript
from gates.proof.settings import Suite
from gates.proof.syntax.python_essence import Function, parse
from gates.proof.verdicts.audit import Judged
from gates.proof.verdicts.compare import Policy
from gates.repo import globs
from gates.reports.wording import some


class UnreportedTests:
    def __init__(
        self,
        repository: Repository,
        change: Change,
        suites_runs: Mapping[str, SuiteRuns],
        locator: CaseLocator,
    ) -> None:
        self._repository, self._change, self._found = repository, change, list(suites_runs.values())
        cases = (case for found in self._found for case in found.candidate.cases.values())
        self._placed = [(*locator.locate(case), case.id) for case in cases]
        unloaded = (locator.locate(case)[0] for found in self._found for case in found.before.unloaded)
        self._unloaded = sorted({path for path in unloaded if path})
        earlier = (case for found in self._found for case in found.before.cases.values())
        self._ran_before = {locator.locate(case)[0] for case in earlier}
        self._is_complete = not any(found.candidate.fault for found in self._found)

    def running_nowhere(self, suites: Iterable[Suite]) -> Iterator[Judged]:
        if not self._is_complete:
            return
        in_scope = {path for suite in suites for path in globs.select(suite.tests, self._change.candidate)}
        reported = {path for path, _, _ in self._placed}
        silent = sorted(filter(is_test_file, in_scope - reported))
        canary_ids, titles = self._canary_ids(), self._titles_without_a_file()
        as_before = []
        for path, content in self._repository.read(self._change.candidate, silent).items():
            if canary_ids and javascript.handles(path):
                has_run = javascript.canary_name(path) in canary_ids
            else:
                has_run = not path.endswith(".py") and _holds_one(textfile.decode(content), titles)
            if has_run:
                continue
            if path not in self._change.base or path in self._unloaded:
                yield "failed", Finding("proof:runs-nowhere", "no suite ran a test from it", "high", path)
            elif path not in self._ran_before:  # or its tests have rows of their own
                as_before.append(path)
        if as_before:  # they are not this change's doing, so one line says it for all
            message = f"as on the base, no suite runs a test from {some(as_before, 3)}"
            yield "passed", Finding("proof:runs-nowhere", message, "low", context={"paths": as_before})

    def _canary_ids(self) -> str:
        """Of the runs that went through all their files."""
        ids = []
        for found in self._found:
            if not canaries.stopped_early(found.planted.candidate, found.candidate):
                ids += [case.id for case in found.planted.candidate.canaries]
        return " ".join(ids)

    def _titles_without_a_file(self) -> set[str]:
        """Some runners name no file. A title in the file's text then ties the two together."""
        unplaced = [test for path, _, test in self._placed if not path]
        return {re.split(r"::| > ", test)[-1].partition("/")[0] for test in unplaced}

    def hidden_by_an_import(self, policy: Policy) -> Iterator[Judged]:
        """A file that the base cannot load reports no tests, so none of them can be seen to vanish."""
        if not self._is_complete:
            return
        ran = {(path, name[-1]) for path, name, _ in self._placed if name}
        for path, content in self._repository.read(self._change.base, self._unloaded).items():
            if path not in self._change.candidate:
                lost = [path]
            elif (path, "") in ran:  # it still cannot be loaded, which has a row of its own
                lost = []
            else:
                lost = [f"{path}::{test}" for test in _python_tests(path, content) if (path, test) not in ran]
            for name in lost:
                message = f"{name} could not load on the base, and does not run now"
                if policy.excuses(policy.options.accept_removed, name, path):
                    yield "passed", Finding("proof:accepted", message, "low", path, context={"test": name})
                else:
                    advice = f"if that is meant, {policy.how_to_excuse('--accept-removed', name)}"
                    yield "failed", Finding("proof:vanished", f"{message}; {advice}", path=path)


def _python_tests(path: str, content: bytes) -> Iterator[str]:
    module = parse(content) if path.endswith(".py") else None
    members: list[ast.stmt] = []
    for node in module.body if module else ():
        is_suite = isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or node.bases)
        members += getattr(node, "body", []) if is_suite else [node]
    for function in (member for member in members if isinstance(member, Function)):
        is_fixture = any("fixture" in ast.dump(decorator) for decorator in function.decorator_list)
        if function.name.startswith("test") and not is_fixture:
            yield function.name


def _holds_one(text: str, titles: set[str]) -> bool:
    """A name must stand as a whole word, and a phrase anywhere."""
    if titles.intersection(re.findall(r"\w+", text)):
        return True
    return any(title in text for title in titles if not title.isidentifier())
