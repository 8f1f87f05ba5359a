"""What has changed in the checkout, and what a file held before."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from gates import git, state
from gates.digests import Digests, Memo
from gates.tree import TOOL_MADE
from gates.work.journal import Snapshot, Store

KEPT_BYTES = 4 << 20
# In `ls-files -v`, `?` is an untracked file. Other tags than `H` and `M` mark one that `git diff` passes over.
_NOT_COMPARED = re.compile(r"\0([?a-zS]) ([^\0]+)")


class Look:
    """One look at the checkout. Git works on it while the caller does something else."""

    def __init__(self, root: Path, base: str) -> None:
        self._root, self._diff = root, git.Diff(root, base)
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        self._listed = git.Call(root, *listing, "--cached", "-v", "--", ":/")
        self._ignored = git.Call(root, *listing, "--ignored", "--directory", "--", ":/")

    def snapshots(self) -> tuple[Snapshot, Snapshot]:
        """Of the files that git sees, and of the ignored ones that a gate could rest on.

        The first is taken against a fixed commit, so that a change cannot be hidden by committing it.
        """
        seen, listed, places = self._diff.paths(), os.fsdecode(self._listed.output()), self._ignored.paths()
        for tag, path in _NOT_COMPARED.findall("\0" + listed):
            if TOOL_MADE.isdisjoint(path.split("/")) and (tag != "S" or os.path.lexists(self._root / path)):
                seen.append(path.rstrip("/"))
        hidden = [_exclude_file(self._root), *_watched(self._root, places)]
        memo = Memo(self._root / state.FOLDER / "work" / "digests")
        digests = Digests(self._root, memo).of([*seen, *hidden])
        memo.save(len(digests) + 1000)
        return {path: digests.get(path, "") for path in seen}, {p: digests[p] for p in hidden if p in digests}


def snapshot(root: Path, base: str) -> Snapshot:
    return Look(root, base).snapshots()[0]


def between(before: Snapshot, after: Snapshot) -> list[str]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def keep(root: Path, store: Store, paths: Iterable[str]) -> None:
    """Remember these files, which git does not hold as they are."""
    for file in (root / path for path in paths):
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= KEPT_BYTES:
            store.put(file.read_bytes())


def kept(store: Store, digest: str) -> bytes | None:
    return store.get(digest[:64]) if digest and store.has(digest[:64]) else None


def content(root: Path, store: Store, commit: str, then: Snapshot, path: str) -> bytes | None:
    """The file when `then` was taken: empty if there was none, and None if it was not kept."""
    if path in then:
        return kept(store, then[path]) if then[path] else b""
    try:
        return git.Call(root, "cat-file", "--filters", f"{commit}:{os.path.join('.', path)}").output()
    except git.GitError:
        return b""


def _watched(root: Path, places: Iterable[str]) -> Iterable[str]:
    if not (others := {place for place in places if TOOL_MADE.isdisjoint(place.split("/"))}):
        return ()
    from gates.work import ignored

    return ignored.watched(root, others)


def _exclude_file(root: Path) -> str:
    """A line in it would hide a new file from git, and so from the run."""
    if (root / ".git").is_dir():
        return ".git/info/exclude"
    return os.path.relpath(root / git.text(root, "rev-parse", "--git-path", "info/exclude"), root)
