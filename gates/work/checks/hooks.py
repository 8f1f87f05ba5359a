"""The catalog's pre-commit and commit-msg entries, on a commit that a run is about to make."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gates.engine.run import run_entries
from gates.findings import Result
from gates.reports import wording
from gates.work.run.context import GATES, StepContext, Stop, require_ran

COMMIT_BY_HAND = "Commit the changes yourself and go on, or change the step's `commit` for the next run"


def entries(context: StepContext) -> list[str]:
    """The pre-commit entries that the step's gate lacks. Rules that are newly written are not met yet."""
    suites = [suite.command for suite in context.suites(context.step.green)] if context.step.commit else []
    covered = context.catalog.closure([*context.texts(context.step.gate), *suites])
    return [
        name
        for name in context.catalog.hooked("pre-commit")
        if context.step.commit and name not in covered
        if not (context.catalog.entries[name].uses == "rules" and context.step.rules == "contract")
    ]


def on_files(context: StepContext, paths: Sequence[str]) -> Sequence[Result]:
    names = [name for name in entries(context) if not context.catalog.entries[name].git_env]
    return _run(context, names, changed=tuple(paths)) if paths else ()


def on_commit(context: StepContext, index: Path, message: Path) -> Iterator[Result]:
    """The entries that read what is staged, and then those that read the message."""
    readers = [name for name in entries(context) if context.catalog.entries[name].git_env]
    for name in readers:
        entry = context.catalog.entries[name]
        staged = replace(entry, env={**entry.env, "GIT_INDEX_FILE": str(index)}, cache=False)
        catalog = replace(context.catalog, entries={**context.catalog.entries, name: staged})
        yield from _run(replace(context, catalog=catalog), [name])
    names = context.catalog.hooked("commit-msg")
    results = _run(context, names, hook="commit-msg", message_file=str(message))
    if context.step.answer != "text" and (refused := [r for r in results if r.verdict != "passed"]):
        causes = "\n".join(wording.describe(finding) for result in refused for finding in result.findings)
        raise Stop(
            "work:not-committed", f"the workflow's commit message was refused. {COMMIT_BY_HAND}:\n{causes}"
        )
    yield from results


def _run(context: StepContext, names: Sequence[str], **more: Any) -> Sequence[Result]:
    results = run_entries(context.catalog, names, replace(GATES, **more)).results if names else ()
    require_ran(results)
    return [result for result in results if result.needed]
