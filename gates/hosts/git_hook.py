"""Run one git hook's whole graph on what is being committed or pushed.

The entries run in the working tree, where the caches are. Where that tree differs from what git is about to
take, in a file that could matter, the verdict comes from a temporary checkout.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from gates.catalog.model import Catalog, Stage
from gates.engine import plan
from gates.engine.observe.model import Reads
from gates.engine.request import Request
from gates.engine.tree_view import TreeView
from gates.findings import Finding, Report, Result
from gates.hosts import attended, hook_subjects
from gates.hosts.hook_subjects import Subject
from gates.repo import git
from gates.repo.digests import Memo, digest
from gates.repo.listing import Listing
from gates.repo.tree import TOOL_MADE
from gates.reports.output import Output
from gates.reports.wording import some
from gates.storage import state

_KEPT_CONFIRMATIONS = 200
_NEVER_COMMITTED = (*TOOL_MADE, ".venv")


def run(catalog: Catalog, stage: Stage, from_git: Sequence[str], output: Output) -> Report:
    """`from_git` are the arguments that git gave the hook."""
    _leave_hook_environment()
    results: list[Result] = []
    if stage == "commit-msg":
        message = Path(from_git[0]).absolute() if from_git else _message_file(catalog.root)
        if message.name == "MERGE_MSG":  # git runs no pre-commit hook for a merge without conflicts
            results += _judge(catalog, "pre-commit", hook_subjects.of_merge(catalog.root), output)
        if names := catalog.hooked(stage):
            request = Request(hook=stage, message_file=str(message), keep_going=True)
            results += attended.run(catalog, names, request, output.stream, output.verbose).results
    elif stage == "pre-commit":
        results += _judge(catalog, stage, hook_subjects.of_commit(catalog.root), output)
    elif catalog.hooked(stage):
        subjects = hook_subjects.of_push(catalog.root, from_git[0] if from_git else None)
        for subject in subjects:
            if len(subjects) > 1:
                print(f"{subject.ref}:", file=output.stream, flush=True)
            results += _judge(catalog, stage, subject, output)
    note = "nothing new is pushed" if catalog.hooked(stage) else "no entry lists this hook"
    return Report(stage, tuple(results) or (Result(stage, "passed", needed=False, note=note),))


def _judge(catalog: Catalog, stage: Stage, subject: Subject, output: Output) -> list[Result]:
    names = catalog.hooked(stage)
    if not names:
        return []
    request = Request(changed=subject.changed, hook=stage, keep_going=True)
    if subject.is_working_tree:
        return list(attended.run(catalog, names, request, output.stream, output.verbose).results)

    from gates.hosts import hook_checkout

    untracked_files = Listing(
        catalog.root, also_ignore=_NEVER_COMMITTED, env=git.commit_index()
    ).start_untracked()
    differing = _differing(catalog.root, subject)
    untracked = [path.rstrip("/") for path in untracked_files() if path not in differing]
    is_other_commit = subject.commit and subject.commit != git.commit_of(catalog.root, "HEAD")
    if is_other_commit or _bearing_on(catalog, names, request, differing, {}):
        return _shown(hook_checkout.run(catalog, stage, subject, output), stage, output)

    with attended.session(catalog, names, request, output.stream, output.verbose) as engine:
        results = list(engine.entries(names).results)
    ran = [result.name for result in results if result.needed]
    if any(catalog.entries[name].fixes for name in ran):
        rewritten = sorted(set(_differing(catalog.root, subject)) - set(differing))
        if rewritten:
            return _shown([*results, *hook_checkout.rewritten(stage, subject, rewritten)], stage, output)
    # A differing file may also be one that an entry turned out to read beyond its `inputs`.
    unsure = _bearing_on(catalog, ran, request, [*untracked, *differing], engine.reads)
    return _confirmed(catalog, stage, subject, results, unsure, output) if unsure else results


def _differing(root: Path, subject: Subject) -> list[str]:
    # Work inside a submodule is no part of this commit, and pre-commit cannot put it aside.
    revision = [subject.commit] if subject.commit else []
    return git.changed(root, "--ignore-submodules=dirty", *revision, env=git.commit_index())


def _bearing_on(
    catalog: Catalog,
    names: Sequence[str],
    request: Request,
    paths: Collection[str],
    reads: Mapping[str, Reads],
) -> dict[str, list[str]]:
    """For each entry that they could have swayed, those of the paths. `reads` are of the entries that have run."""
    if not paths or not names:
        return {}
    from gates.engine.scope import Dependencies

    steps = plan.full_run(catalog, names, request)
    view = TreeView(catalog.root)
    dependencies = Dependencies(catalog, steps, request, view)
    narrowing = dependencies.affected(names, request.changed) if request.changed is not None else {}
    paths = [*paths, *view.aliases(paths)]
    bearing: dict[str, list[str]] = {}
    for name, step in steps.items():  # prerequisites come first
        seen = reads.get(name)
        if seen and seen.is_complete:
            found = []
        elif "files" in step.used and request.changed is not None and narrowing.get(name, ()) is not None:
            handed = set(paths).intersection(request.changed)
            found = [*dependencies.beside_files(step, paths), *dependencies.claimed(step, handed)]
        else:
            found = dependencies.claimed(step, paths)
        found += seen.reached(paths) if seen else []
        found += [path for need in step.entry.needs for path in bearing.get(need, ())]
        if found:
            bearing[name] = sorted(set(found))
    return bearing


def _confirmed(
    catalog: Catalog,
    stage: Stage,
    subject: Subject,
    results: list[Result],
    unsure: Mapping[str, list[str]],
    output: Output,
) -> list[Result]:
    """Run the unsure entries again without the files that git is not taking. That verdict stands."""
    from gates.hosts import hook_checkout

    memo = Memo(catalog.root / state.FOLDER / "memo" / "confirmed")
    content = subject.commit or digest(Listing(catalog.root, env=git.commit_index()).staged())
    first = {result.name: result for result in results}
    # A hit says that nothing else has changed since it was confirmed. The index is not in a temporary checkout.
    names = [name for name in unsure if name in first and not catalog.entries[name].git_env]
    names = [
        name for name in names if not (first[name].cached and (name, content, subject.changed) in memo.data)
    ]
    if not names:
        return results
    paths = sorted({path for name in names for path in unsure[name]})
    print(f"again without {some(paths, 3)}, which the {subject.what} lacks:", file=output.stream, flush=True)
    again = {
        each.name: each for each in hook_checkout.run(catalog, stage, subject, output, names) if each.needed
    }
    remarks = []
    for name in again.keys() & set(names):
        if again[name].verdict == "passed":
            memo.put((name, content, subject.changed), True)
        elif first[name].verdict == "passed":
            lacking = some(unsure[name], 5)
            message = f"{name} passes only with files that the {subject.what} lacks: {lacking}; add them"
            remarks.append(
                Result(stage, "failed", (Finding("commit:untracked", message, path=unsure[name][0]),))
            )
    memo.save(_KEPT_CONFIRMATIONS)
    return _shown([*{**first, **again}.values(), *remarks], stage, output)


def _shown(results: list[Result], stage: Stage, output: Output) -> list[Result]:
    """The entries' own results have been shown as they came."""
    with output.terminal() as terminal:
        for result in results:
            if result.name == stage and result.started is None and result.findings:
                terminal.finished(result)
    return results


def _message_file(root: Path) -> Path:
    """A `files` or `exclude` at the top of pre-commit's config keeps the name from us."""
    folder = Path(git.text(root, "rev-parse", "--absolute-git-dir"))
    found = [path for name in ("COMMIT_EDITMSG", "MERGE_MSG") if (path := folder / name).exists()]
    if not found:
        raise git.GitError("there is no commit message to check; pass its file: gates hook commit-msg FILE")
    return max(found, key=lambda path: path.stat().st_mtime_ns)


def _leave_hook_environment() -> None:
    """As a `repo:` hook we run in an environment that pre-commit activated, and that lacks the project."""
    prefix = Path(sys.prefix)
    is_the_hooks_own = prefix.name.startswith("py_env-") or prefix.parent.name == "hooks"
    if os.getenv("PRE_COMMIT") and is_the_hooks_own:
        os.environ.pop("VIRTUAL_ENV", None)
        os.environ["PATH"] = ":".join(p for p in os.get_exec_path() if Path(p) != prefix / "bin")
    if index := os.getenv("GIT_INDEX_FILE"):
        os.environ["GIT_INDEX_FILE"] = os.path.abspath(index)  # an entry with `git_env` may have a `cwd`
