"""Make sure of a red that was seen in a weaker way, once its tests are green.

A red step that added stubs saw its tests fail on code of its own. As for `gates prove`, they must also fail on the
proof's stub of the finished change, or else on the old code. And a test that ran without the other files may have
failed for lack of those.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

from gates.findings import Finding
from gates.proof.runners.suites import FRESH
from gates.proof.verdicts import red
from gates.repo.digests import differing_keys
from gates.repo.tree import Tree
from gates.reports.wording import some
from gates.work.checks import suite_runs
from gates.work.guards import stubs
from gates.work.run import changes
from gates.work.run.context import StepContext, Suite
from gates.work.run.journal import Snapshot
from gates.work.worktrees import layout

Contents = Mapping[str, bytes]  # by path; empty if there is no such file


def check(context: StepContext, suite: Suite, record: Mapping[str, Any]) -> list[Finding]:
    """`record` is the suite's, from before its tests turned green."""
    tests = record["red"]
    before, at_red = context.store.load(record["before_red"]), context.store.load(record["at_red"])
    files = record["files"] if record.get("ran_alone") and _pass_alone(context, suite, record) else None
    if files and not record["has_stubs"]:
        return []
    sources = red.ProjectFiles(Tree(context.root, ".").files, suite.tests)
    for contents in _old_products(context, sources, before, at_red):
        with _checkout(context, contents) as place:
            place.set_up(context.catalog)
            catalog = place.catalog(context.catalog)
            cases = suite_runs.run_files(catalog, suite, place.request, files)[0].cases
        if any(test in cases and not red.why_not_red(cases[test], sources) for test in tests):
            return []
    message = (
        f"{some(tests, 3)} failed in the red step, but not on the old code or on a stub of the new, so that proved "
        "nothing. The run needs a test that shows the fault; ask the user to start it again"
    )
    return [Finding("proof:no-red", message)]


def _pass_alone(context: StepContext, suite: Suite, record: Mapping[str, Any]) -> bool:
    cases = suite_runs.run_files(context.catalog, suite, FRESH, record["files"])[0].cases
    return all(test in cases and cases[test].outcome == "passed" for test in record["red"])


def _old_products(
    context: StepContext, sources: red.ProjectFiles, before: Snapshot, at_red: Snapshot
) -> Iterator[Contents]:
    """Where the proof makes no stubs, the red step's own stand in, which can only have added lines."""
    root, store, base = context.root, context.store, context.state.base
    changed = [
        path for path in differing_keys(before, changes.snapshot(root, base)) if not sources.is_test(path)
    ]
    old, stubbed = {}, {}
    for path in changed:
        if (content := changes.content(root, store, base, before, path)) is not None:
            old[path] = content
            stub = stubs.proofs_stub(path, content, context.content_now(path))
            stubbed[path] = stub or changes.content(root, store, base, at_red, path) or b""
    yield stubbed
    yield old


def _checkout(context: StepContext, contents: Contents) -> AbstractContextManager[layout.Place]:
    """The working tree, with these contents."""
    return layout.temporary(
        context.catalog, lambda repository: repository.written(repository.working_tree(), contents)
    )
