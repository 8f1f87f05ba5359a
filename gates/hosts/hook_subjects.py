"""Find out what git is about to record or send."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gates.errors import Inconclusive
from gates.hosts.pre_commit_host import PUSHED
from gates.repo import git

_EVERY_REF = ("--all", "--branches", "--tags", "--mirror")


class Subject(NamedTuple):
    changed: tuple[str, ...] | None = None  # None: everything
    commit: str | None = None  # None: the index
    is_working_tree: bool = False  # the hook was run by hand, on whatever is there
    ref: str = ""

    @property
    def what(self) -> str:
        return "push" if self.commit else "commit"


def of_commit(root: Path) -> Subject:
    old, new = os.getenv("PRE_COMMIT_FROM_REF"), os.getenv("PRE_COMMIT_TO_REF")
    if old and new:  # `pre-commit run --from-ref`
        try:
            return Subject(
                tuple(git.changed(root, git.merge_base(root, old, new), new)), is_working_tree=True
            )
        except git.GitError:  # an unrelated history, or a shallow clone
            return Subject(is_working_tree=True)
    # `pre-commit run` by hand does not tell a hook whether `--all-files` was given, so it gets all files.
    is_committing = bool(os.getenv("GIT_INDEX_FILE"))
    if os.getenv("PRE_COMMIT") and not is_committing:
        return Subject(is_working_tree=True)
    staged = git.staged(root)
    return Subject(tuple(staged) or None, is_working_tree=not (staged or is_committing))


def of_merge(root: Path) -> Subject:
    return Subject(tuple(git.staged(root)) or None)


def of_push(root: Path, remote: str | None) -> list[Subject]:
    """One for each ref that gets other content. Git gives them as `REF NEW REMOTE_REF OLD`, a line each."""
    lines = os.getenv(PUSHED)
    if (
        lines is None
        and not os.getenv("PRE_COMMIT")
        and os.getenv("GIT_EXEC_PATH")
        and not sys.stdin.isatty()
    ):
        lines = os.fsdecode(sys.stdin.buffer.read())
    if lines is None:
        return [_first_of_push(root)]
    subjects = {}
    for line in lines.splitlines():
        _, new, ref, old = line.rsplit(maxsplit=3)
        for subject in _of_ref(root, ref, old, new, remote or os.getenv("PRE_COMMIT_REMOTE_NAME")):
            subjects[subject.commit, subject.changed] = subject
    return list(subjects.values())


def _of_ref(root: Path, ref: str, old: str, new: str, remote: str | None) -> Iterator[Subject]:
    commit = _commit_or_none(root, new)
    if commit is None:  # a deletion, or a tag of something else
        return
    base = _commit_or_none(root, old)
    if base is None or not _are_related(root, base, commit):
        remotes = f"--remotes={remote}" if remote else "--remotes"
        commits = git.text(
            root, "rev-list", "--boundary", "--topo-order", commit, "--not", remotes, "--"
        ).split()
        if not commits and not old.strip("0"):
            return  # the remote has it already, under another name
        base = next((line[1:] for line in commits if line.startswith("-")), None)
    # From the old tip and not from the merge base, since a forced rewind changes files too.
    yield Subject(tuple(git.changed(root, base, commit)) if base else None, commit, ref=ref)


def _first_of_push(root: Path) -> Subject:
    """pre-commit's own script tells a hook of one ref, and keeps the others to itself."""
    old = os.getenv("PRE_COMMIT_FROM_REF")
    new = os.getenv("PRE_COMMIT_TO_REF") or os.getenv("PRE_COMMIT_LOCAL_BRANCH")
    if not new:
        return Subject(is_working_tree=True)
    if os.getenv("PRE_COMMIT_LOCAL_BRANCH") and _may_push_several(root):
        raise Inconclusive(
            "this push may hold several refs, and its hook is told of only one; "
            "push them one at a time, or run `gates hooks install`"
        )
    commit, base = git.commit_of(root, new), _commit_or_none(root, old or "")
    if base and _are_related(root, base, commit):
        return Subject(tuple(git.changed(root, base, commit)), commit)
    return Subject(None, commit)


def _may_push_several(root: Path) -> bool:
    import psutil

    for process in psutil.Process().parents():
        words = process.cmdline() if process.name() == "git" else []
        if "push" in words:
            words = words[words.index("push") + 1 :]
            _, *refspecs = [word for word in words if not word.startswith("-")] or [""]
            if not refspecs:
                settings = git.text(root, "config", "--list").splitlines()
                refspecs = [line for line in settings if line.startswith("remote.") and ".push=" in line]
                if "push.default=matching" in settings:
                    return True
            is_wide = any("*" in spec or spec in (":", "+:") for spec in refspecs)
            return len(refspecs) > 1 or is_wide or any(word in _EVERY_REF for word in words)
    return False


def _are_related(root: Path, one: str, other: str) -> bool:
    try:
        return bool(git.merge_base(root, one, other))
    except git.GitError:
        return False


def _commit_or_none(root: Path, name: str) -> str | None:
    if not name.strip("0"):  # git's name for a ref that does not exist
        return None
    try:
        return git.commit_of(root, name)
    except git.GitError:
        return None
