"""Red, green and dry-run verdicts on the suites of `prove`.

The state holds a record for each suite. `base` is its last accepted run, and `before` its run when a
test-writing step opened. `red` lists the tests that must turn green, and `files` are what they rest on.
`origins` names the stored copy of each of those files from before its first edit since `base`.
`before_red` and `at_red` name the stored snapshots around the red steps. `has_stubs` says that those changed the
product, and `ran_alone` that they ran only the new tests' files.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gates.findings import Finding, Result, judged
from gates.formats import textfile
from gates.formats.junit import FAILING
from gates.proof.runners.suites import FRESH, SuiteRun
from gates.proof.verdicts import red
from gates.repo import globs, tree
from gates.repo.digests import digest
from gates.reports import wording
from gates.work.checks import batches, red_green, suite_runs
from gates.work.guards import old_tests, pinning, scope, wip_marks
from gates.work.run import changes
from gates.work.run.context import StepContext, Stop, Suite
from gates.work.run.journal import Snapshot

_SETTLED: dict[str, Any] = {
    "red": (),
    "files": (),
    "origins": {},
    "owed": False,
    "before_red": None,
    "ran_alone": False,
}


def check(context: StepContext, changed: Sequence[str]) -> Iterator[Sequence[Result]]:
    for suite in context.suites(context.step.baseline):
        yield [_baseline(context, suite)]
    written = context.written_suite
    if written:
        result = _dry_run(context, written) if context.step.dry_run else _new_tests(context, written, changed)
        if weakened := tuple(_weakened(context, written, changed)):
            result = replace(result, verdict="failed", findings=(*result.findings, *weakened))
        yield [result]
    for suite in context.suites(context.step.green):
        yield [_green(context, suite)]
    if written:
        pinning.pin(context)


def look_before(context: StepContext, suite: Suite, files: Snapshot) -> None:
    """Only a test that turns red after this moment is the step's own."""
    _baseline(context, suite)
    record = context.state.suites[suite.name]
    if context.step.red and not record.get("red"):
        _update(context, suite, product=_product(context, files))
    if context.step.red and not suite.is_remote and record["seen"] != _fingerprint(context, suite, files):
        _update(
            context,
            suite,
            before=suite_runs.stored(context, _complete(context, suite)),
            seen=_fingerprint(context, suite, files),
        )


def _baseline(context: StepContext, suite: Suite) -> Result:
    if suite.is_remote or context.state.suites.get(suite.name):
        _update(context, suite)
        return Result(suite.name, "passed", needed=False)
    run = _complete(context, suite)
    _accept(context, suite, run)
    failing = sum(case.outcome in FAILING for case in run.cases.values())
    note = wording.counted(len(run.cases), "test")
    if failing:
        note += f", {failing} failing already"
    return Result(suite.name, "passed", note=note)


def _new_tests(context: StepContext, suite: Suite, changed: Sequence[str]) -> Result:
    record, files = context.state.suites[suite.name], globs.select(suite.tests, changed)
    if not files:
        why = f"no file in {', '.join(suite.tests)} has changed; write the test in `{suite.name}` first"
        return judged(suite.name, [Finding("proof:no-red" if context.step.red else "work:no-test", why)])
    _update(context, suite, files=[*record.get("files", ()), *files], owed=not context.step.red)
    tests = context.state.facts[context.step.name]["tests"] if suite.is_remote else []
    result = Result(suite.name, "passed", note="written")
    if context.step.red:
        result = (
            batches.run(context, suite, red=[*record.get("red", ()), *tests])
            if suite.is_remote
            else _red(context, suite)
        )
        _update(context, suite, was_red=True)
        if not suite.is_remote:
            now = changes.snapshot(context.root, context.state.base)
            before_red = record.get("before_red") or context.store.dump(context.state.snapshot)
            has_stubs = _product(context, now) != record["product"]
            _update(
                context, suite, before_red=before_red, at_red=context.store.dump(now), has_stubs=has_stubs
            )
    _update(context, suite, red=[*record.get("red", ()), *tests, *result.context.get("red", ())])
    return result


def _weakened(context: StepContext, suite: Suite, changed: Sequence[str]) -> Iterator[Finding]:
    """An old test that was edited and is not red has proved nothing about its new form."""
    record = context.state.suites[suite.name]
    origins = dict(record.get("origins", {}))
    old = {red.family(test) for test in suite_runs.loaded(context, record.get("base")).cases}
    turned = [test for test in record.get("red", ()) if suite.is_remote or red.family(test) in old]
    for path in globs.select(suite.tests, changed):
        before = context.store.get(origins[path]) if path in origins else context.content_before(path)
        if before is not None:
            origins[path] = context.store.put(before)
        if before == b"" or scope.is_granted(context, path):
            continue
        then, now = (
            wip_marks.unmarked(textfile.decode(each)) for each in (before or b"", context.content_now(path))
        )
        parts = (
            list(old_tests.changes(path, then, now, turned)) if before else ["a file too large to compare"]
        )
        if parts:
            cause = f"{wording.some(parts, 5)} changed, and an old test may change only by turning red"
            yield scope.refusal("scope:old-test", cause, path)
    _update(context, suite, origins=origins)


def _red(context: StepContext, suite: Suite) -> Result:
    """The files of the new tests run by themselves first. `green` will see to all the others."""
    record = context.state.suites[suite.name]
    before = suite_runs.loaded(context, record["before"])
    now, ran, is_partial = suite_runs.run_files(context.catalog, suite, FRESH, record["files"])
    if is_partial and not now.fault:
        whole = replace(now, cases={**before.cases, **now.cases})
        result = _judge_red(context, suite, before, whole, ran)
        # An old test may fail only for lack of what another file leaves behind.
        if not any(test in before.cases for test in result.context["red"]):
            _update(context, suite, ran_alone=True)
            return result
    if is_partial:
        now, ran = suite_runs.run_afresh(context.catalog, suite, FRESH)
    return _judge_red(context, suite, before, now, ran)


def _judge_red(context: StepContext, suite: Suite, before: SuiteRun, now: SuiteRun, ran: Result) -> Result:
    record = context.state.suites[suite.name]
    sources = red.ProjectFiles(tree.Tree(context.root, ".").files, suite.tests)
    result = red_green.red_gate(before, now, sources)
    result = replace(result, findings=tuple(map(_with_advice, result.findings)))
    cured = [t for t in record.get("red", ()) if t in now.cases and red.why_not_red(now.cases[t], sources)]
    findings = [Finding("proof:no-red", f"{test} was red, and no longer is; put it back") for test in cured]
    _update(context, suite, before=suite_runs.stored(context, now), seen=_fingerprint(context, suite))
    return _with(result, ran, findings)


def _with_advice(finding: Finding) -> Finding:
    if finding.rule != "proof:wrong-red" or "stub" in finding.message:
        return finding
    return replace(
        finding, message=f"{finding.message}; if it needs a new parameter, add that and leave it unused"
    )


def _green(context: StepContext, suite: Suite) -> Result:
    record = context.state.suites.get(suite.name, {})
    result = _passing(context, suite, record)
    if result.verdict != "passed" or not record.get("red"):
        return result
    if record.get("product") == _product(context):
        why = "the tests pass on the product as it was before they were written, so their red proved nothing"
        return judged(suite.name, [Finding("proof:no-red", why)])
    if record.get("before_red") and (record["has_stubs"] or record.get("ran_alone")):
        from gates.work.checks import red_again

        if findings := red_again.check(context, suite, record):
            return judged(suite.name, findings)
    return result


def _passing(context: StepContext, suite: Suite, record: dict[str, Any]) -> Result:
    if suite.is_remote:
        tests = [test if context.state.marked else wip_marks.unmarked(test) for test in record.get("red", ())]
        result = batches.run(context, suite, green=tests)
        _update(context, suite, **_SETTLED)
        return result
    base, (now, ran) = suite_runs.loaded(context, record.get("base")), suite_runs.run(context, suite)
    if not record:  # with nothing to compare with, every test that runs must pass
        base = SuiteRun({test: case for test, case in now.cases.items() if case.outcome == "skipped"})
    result = red_green.green_gate(base, now, record.get("red", ()))
    result = _with(result, ran, _owed(record, base, now))
    failing = sum(case.outcome in FAILING for case in now.cases.values())
    _accept(context, suite, now)
    if ran.cached:
        result = replace(result, note=f"{result.note}, unchanged since", cached=result.verdict == "passed")
    else:
        _keep_screenshots(context, suite, ran)
    if failing and not result.findings:
        return replace(result, note=f"{result.note}, {failing} failing as before")
    return result


def _dry_run(context: StepContext, suite: Suite) -> Result:
    """The driver must get as far as its assertions, whatever they then say."""
    record = context.state.suites[suite.name]
    if suite.is_remote:
        return batches.dry_run(context, suite, record.get("red", ()))
    base, (now, ran) = suite_runs.loaded(context, record["base"]), suite_runs.run(context, suite)
    findings = [Finding("proof:no-run", now.fault)] if now.fault else _owed(record, base, now)
    findings += [
        Finding("work:dry-run", f"{test} did not reach an assertion: {red.headline(case) or case.outcome}")
        for test, case in now.cases.items()
        if test not in base.cases and case.outcome not in ("passed", "assertion")
    ]
    return _with(Result("", "passed", note="the driver runs"), ran, findings)


def _owed(record: dict[str, Any], base: SuiteRun, now: SuiteRun) -> list[Finding]:
    if record.get("owed") and not now.fault and now.cases.keys() <= base.cases.keys():
        return [Finding("work:no-test", "no new test ran; add one that the suite picks up")]
    return []


def _with(result: Result, ran: Result, findings: Sequence[Finding]) -> Result:
    """A gate that could not read its own files reports that as one failed test, which is no red."""
    more = (*findings, *(finding for finding in ran.findings if finding.rule == "gate:error"))
    verdict = "failed" if more else result.verdict
    return replace(result, name=ran.name, verdict=verdict, findings=(*result.findings, *more), log=ran.log)


def _complete(context: StepContext, suite: Suite) -> SuiteRun:
    """A suite may have no test yet. One that has tests must get through them."""
    if not globs.select(suite.tests, tree.Tree(context.root, ".").files):
        return SuiteRun()
    run, ran = suite_runs.run(context, suite)
    rules = {finding.rule for finding in ran.findings}
    if (run.fault and "report:no-tests" not in rules) or "gate:error" in rules:
        cause = run.fault or ran.findings[0].message
        raise Stop(
            "proof:no-run", f"`{suite.name}` must run before the work starts: {cause}\n{run.output}".strip()
        )
    return run


def _accept(context: StepContext, suite: Suite, run: SuiteRun) -> None:
    stored = suite_runs.stored(context, run)
    _update(context, suite, base=stored, before=stored, seen=_fingerprint(context, suite), **_SETTLED)


def _update(context: StepContext, suite: Suite, **fields: Any) -> None:
    context.state.suites[suite.name] = {**context.state.suites.get(suite.name, {}), **fields}


def _fingerprint(context: StepContext, suite: Suite, files: Snapshot | None = None) -> str:
    """Of all but the other suites' tests."""
    files = changes.snapshot(context.root, context.state.base) if files is None else files
    others = {
        path for name in context.state.suites for path in globs.select(context.suite(name).tests, files)
    }
    others -= {*globs.select(suite.tests, files), *globs.select(red.SUPPORT, files)}
    return digest(sorted(item for item in files.items() if item[0] not in others))


def _product(context: StepContext, files: Snapshot | None = None) -> str:
    """A digest of all but the tests."""
    files = changes.snapshot(context.root, context.state.base) if files is None else files
    patterns = [red.SUPPORT, *(suite["tests"] for suite in context.state.values["suites"].values())]
    tests = {path for each in patterns for path in globs.select(each, files)}
    return digest(sorted(item for item in files.items() if item[0] not in tests))


def _keep_screenshots(context: StepContext, suite: Suite, ran: Result) -> None:
    """Copies of this very run's pictures: the engine prunes its own folders."""
    if suite.name != context.state.values.get("e2e"):
        return
    shots = [Path(name) for part in ran.parts for name in part.context.get("screenshots", ())]
    written = [context.root / path for path in tree.on_disk(context.root, context.texts(["{screenshots}"]))]
    shots += [file for file in written if file.stat().st_mtime >= int(ran.started or 0)]
    folder = context.folder / "screenshots"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    pictures = [file for file in shots if file.suffix.lower() in (".png", ".jpg", ".jpeg", ".webp")]
    copies = [
        shutil.copy(file, folder / f"{n}-{file.parent.name}-{file.name}")
        for n, file in enumerate(pictures, 1)
    ]
    context.state.facts["journey"] = {"screenshots": list(map(str, copies))}
