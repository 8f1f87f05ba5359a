"""Judge a commit by itself, in a temporary checkout.

The project's git hooks run there, since some set unstaged changes aside and a kill would leave them so. And if
the commit leaves out something that changed during the run, the gates must pass without that.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gates.catalog.hook_ids import hook_id
from gates.catalog.model import STAGES, Entry
from gates.engine.run import run_entries
from gates.findings import Finding, Result
from gates.formats.junit import FAILING
from gates.proof.runners.suites import read_suite
from gates.proof.verdicts.red import headline
from gates.repo import git
from gates.reports import wording
from gates.storage.files import write_atomically
from gates.work.checks import hooks, suite_runs
from gates.work.run import changes
from gates.work.run.context import Rewritten, StepContext, Stop, require_ran
from gates.work.worktrees import layout
from gates.work.worktrees.layout import Place

_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")


def refusals(context: StepContext, tree: str, message: Path | None, left_out: Sequence[str]) -> list[Result]:
    """Without a `message` there is no new commit. A hook may rewrite the message, as it may for git."""
    folder = layout.hooks_folder(context.root)
    scripts = [folder / name for name in _HOOKS if message and os.access(folder / name, os.X_OK)]
    if not scripts and not left_out:
        return []
    with layout.temporary(context.catalog, lambda repository: repository.commit(tree)) as place:
        layout.share("runs", context.root, place.root)  # logs are read after the checkout has gone
        for script in scripts:
            assert message
            if refused := _hook(context, place, script, message):
                return refused
        causes = list(_failures_alone(context, place)) if left_out else []
    if not causes:
        return []
    text = (
        f"the commit leaves out {wording.some(left_out, 10)}, and fails without: {wording.some(causes, 3)}. "
        "Name each of those files that belongs to this change with --add FILE"
    )
    raise Stop("work:incomplete", text, "failed")


def _hook(context: StepContext, place: Place, script: Path, message: Path) -> list[Result]:
    arguments = {"prepare-commit-msg": (str(message), "message"), "commit-msg": (str(message),)}
    env = {"GIT_INDEX_FILE": str(place.top / ".git" / "index"), "GIT_EDITOR": ":", "SKIP": _own_hooks(place)}
    top, name = os.path.relpath(place.top, place.root), f"git-{script.name}"
    # Through a shell, since git also runs a script that has no first line.
    words = ("sh", "-c", '"$0" "$@"', str(script), *arguments.get(script.name, ()))
    hook = Entry(run=words, cwd=top, env=env, git_env=True)
    catalog = place.catalog(replace(context.catalog, entries={name: hook}))
    before = git.text(place.top, "write-tree")
    (result,) = run_entries(catalog, [name], place.request).results
    require_ran([result])
    _take_rewrites(context, place, before)
    if result.verdict == "passed":
        return []

    result = replace(result, log=result.log and os.path.realpath(result.log))
    refusal = f"the project's {script.name} hook refused the commit"
    if script.name != "pre-commit" and context.step.answer != "text":
        raise Stop(
            "work:not-committed", f"{refusal}. {hooks.COMMIT_BY_HAND}:\n{wording.log_tail(result, 2000)}"
        )
    if script.name == "pre-commit" and context.step.green:
        context.task.may_mend = True
    return [replace(result, findings=(Finding("work:hook", refusal),))]


def _own_hooks(place: Place) -> str:
    """pre-commit's ids for the catalog's hook entries, which have run already."""
    folder = place.root.relative_to(place.top).as_posix()
    return ",".join(hook_id(stage, folder) for stage in STAGES)


def _take_rewrites(context: StepContext, place: Place, tree: str) -> None:
    """A formatter's changes to the commit go into the run's files, and the whole gate runs again."""
    taken = []
    for path in git.changed(place.root, tree):
        if (
            path in context.state.touched
            and (place.root / path).is_file()
            and (context.root / path).is_file()
        ):
            committed = changes.in_commit(place.root, tree, path)
            content = changes.merged(context.content_now(path), committed, (place.root / path).read_bytes())
            if content is not None and content != context.content_now(path):
                write_atomically(context.root / path, content, (context.root / path).stat().st_mode)
                taken.append(path)
    if taken:
        raise Rewritten(taken)


def _failures_alone(context: StepContext, place: Place) -> Iterator[str]:
    """Of the entries and the tests that passed in the user's checkout."""
    catalog, last = place.catalog(context.catalog), context.state.last_gate
    suites = [context.suite(name) for name in context.texts(context.step.green) or last.get("green", [])]
    suites = [suite for suite in suites if not suite.is_remote]
    setup = context.catalog.settings("prove").setup if suites else ()
    entries = catalog.members(context.texts(context.step.gate) or last.get("gate", []))
    entries = [name for name in entries if name not in catalog.members([suite.command for suite in suites])]
    for names in filter(None, (setup, entries)):
        results = run_entries(catalog, names, place.request).results
        yield from (f"`{result.name}` does not pass" for result in results if result.verdict != "passed")
    for suite in suites:
        accepted = suite_runs.loaded(context, context.state.suites.get(suite.name, {}).get("base"))
        run = read_suite(catalog, suite.command, run_entries(catalog, [suite.command], place.request))
        if run.fault:
            yield run.fault
        for test, case in suite_runs.without_marks(run).cases.items():
            failed_anyway = test in accepted.cases and accepted.cases[test].outcome in FAILING
            if case.outcome in FAILING and not failed_anyway:
                yield f"{test}: {headline(case)}"
