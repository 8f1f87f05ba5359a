"""Run a suite for a step, unless an earlier step has accepted its run on the very same content."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from gates.catalog.model import Catalog
from gates.engine import plan
from gates.engine.cache.keys import Keys
from gates.engine.request import Request
from gates.engine.run import run_entries
from gates.engine.tree_view import TreeView
from gates.findings import Result
from gates.formats.junit import Case
from gates.proof.runners.suites import FRESH, SuiteRun, read_suite
from gates.repo.digests import digest
from gates.work.checks import narrowing
from gates.work.guards import wip_marks
from gates.work.run import changes
from gates.work.run.context import StepContext, Suite, require_ran


def run(context: StepContext, suite: Suite) -> tuple[SuiteRun, Result]:
    """The tests, and the entry's result. A gate that fails drops its state, and with it the record made here."""
    content = _content(context, suite)
    record = context.state.proven.get(suite.name)
    if record and record["content"] == content:
        return loaded(context, record["run"]), _reused(suite, record)
    tests, ran = run_afresh(context.catalog, suite, FRESH)
    is_whole = not tests.fault and not any(finding.rule == "gate:error" for finding in ran.findings)
    if is_whole and content == _content(context, suite):
        record = {"content": content, "run": stored(context, tests), "verdict": ran.verdict}
        context.state.proven = {**context.state.proven, suite.name: record}
    return tests, ran


def has_passed(context: StepContext, suite: Suite) -> bool:
    record = context.state.proven.get(suite.name)
    return bool(record and record["verdict"] == "passed" and record["content"] == _content(context, suite))


def run_afresh(catalog: Catalog, suite: Suite, request: Request) -> tuple[SuiteRun, Result]:
    began = time.time()
    report = run_entries(catalog, [suite.command], request)
    require_ran(report.results)
    tests = without_marks(read_suite(catalog, suite.command, report))
    ran = next((result for result in report.results if result.verdict != "passed"), report.results[-1])
    return tests, replace(ran, name=suite.name, started=began)


def run_files(
    catalog: Catalog, suite: Suite, request: Request, files: Sequence[str] | None
) -> tuple[SuiteRun, Result, bool]:
    """Only the tests of these files, if the runner can leave out the others. The flag says whether it may have."""
    narrowed = narrowing.to_files(catalog, suite, request, files) if files else None
    if narrowed is None:
        return *run_afresh(catalog, suite, request), False
    return *run_afresh(narrowed[0], suite, narrowed[1]), True


def without_marks(tests: SuiteRun) -> SuiteRun:
    cases = [replace(case, id=wip_marks.unmarked(case.id)) for case in tests.cases.values()]
    return replace(tests, cases={case.id: case for case in cases})


def stored(context: StepContext, tests: SuiteRun) -> str:
    return context.store.dump([asdict(case) for case in tests.cases.values()])


def loaded(context: StepContext, name: str | None) -> SuiteRun:
    cases = context.store.load(name) if name else ()
    return SuiteRun({case["id"]: Case(**case | {"frames": tuple(case["frames"])}) for case in cases})


def _reused(suite: Suite, record: dict[str, str]) -> Result:
    return Result(suite.name, "passed" if record["verdict"] == "passed" else "failed", cached=True)


def _content(context: StepContext, suite: Suite) -> str:
    """The cache's key has the command, its variables and its tools. The files count whatever `inputs` says."""
    scan, catalog = changes.Scan(context.root, context.state.base), context.catalog
    steps = plan.full_run(catalog, [suite.command], FRESH)
    keys = Keys(catalog, FRESH, TreeView(context.root))
    surroundings = [keys.surroundings(steps[name], steps).id for name in catalog.members([suite.command])]
    return digest((surroundings, [sorted(files.items()) for files in scan.snapshots()]))
