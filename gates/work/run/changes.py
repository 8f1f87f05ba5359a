"""What has changed in the checkout, and what a file held before."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gates.repo import git
from gates.repo.digests import Digests, Memo, differing_keys, sha256
from gates.repo.listing import Listing
from gates.repo.tree import TOOL_MADE
from gates.storage import state
from gates.storage.files import write_atomically
from gates.work.guards import ignored
from gates.work.run.journal import Snapshot, Store

KEPT_BYTES = 4 << 20


class Scan:
    """A scan of the checkout for changes. Git works on it while the caller does something else."""

    def __init__(self, root: Path, base: str) -> None:
        listing = Listing(root)
        self._root = root
        self._diff = git.Diff(root, base)
        self._untracked = listing.start_untracked()
        self._unwatched = listing.start_unwatched()
        self._ignored = listing.start_ignored()

    def snapshots(self) -> tuple[Snapshot, Snapshot]:
        """Of the files that git sees, and of the ignored ones that a gate could rest on.

        The first is taken against a fixed commit, so that a change cannot be hidden by committing it.
        """
        seen = self._diff.paths()
        seen += [path.rstrip("/") for path in _not_tool_made([*self._untracked(), *self._unwatched()])]
        hidden = [
            exclude_file(self._root),
            *ignored.watched(self._root, set(_not_tool_made(self._ignored()))),
        ]
        memo = Memo(self._root / state.FOLDER / "work" / "digests")
        digests = Digests(self._root, memo).of([*seen, *hidden])
        memo.save(len(digests) + 1000)
        seen_snapshot = {path: digests.get(path, "") for path in seen}
        hidden_snapshot = {path: digests[path] for path in hidden if path in digests}
        return seen_snapshot, hidden_snapshot


def snapshot(root: Path, base: str) -> Snapshot:
    return Scan(root, base).snapshots()[0]


def differing_ignored(root: Path, before: Snapshot, now: Snapshot) -> list[str]:
    """A file that is still there has only dropped out of what is watched."""
    return [path for path in differing_keys(before, now) if path in now or not (root / path).exists()]


def keep(root: Path, store: Store, paths: Iterable[str]) -> None:
    """Remember these files, which git does not hold as they are."""
    for file in (root / path for path in paths):
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= KEPT_BYTES:
            store.put(file.read_bytes())


def keep_all(root: Path, store: Store, files: Snapshot) -> None:
    keep(root, store, [path for path, digest in files.items() if digest and not store.has(digest[:64])])


def keep_for_good(root: Path, file: Path) -> Path:
    """Copy it to where no run removes it. By its ending, no test runner collects the copy."""
    folder = state.folder(root) / "kept"
    folder.mkdir(mode=0o700, exist_ok=True)
    copy = folder / f"{sha256(file)[:10]}-{file.name[-60:]}.kept"
    if not copy.exists():
        write_atomically(copy, file.read_bytes())
    return copy


def adopt(known: Snapshot, now: Snapshot, paths: Iterable[str]) -> None:
    """Bring these paths of `known` up to date."""
    for path in paths:
        if path in now:
            known[path] = now[path]
        else:
            known.pop(path, None)


def merged(target: bytes | None, old: bytes | None, new: bytes | None) -> bytes | None:
    """`target` with the change from `old` to `new`. None if the two changes collide, or a version is unknown."""
    if target is None or old is None or new is None:
        return None
    if target in (old, new) or old == new:
        return target if old == new else new
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for name, version in (("target", target), ("old", old), ("new", new)):
            Path(folder, name).write_bytes(version)
        try:
            return git.Call(Path(folder), "merge-file", "--stdout", "target", "old", "new").output()
        except git.GitError:
            return None


def in_head(root: Path, paths: Sequence[str]) -> set[str]:
    """Those of the paths that HEAD holds."""
    if not paths:
        return set()
    asked = [path for path in paths if "\n" not in path]
    questions = "".join(f"HEAD:./{path}\n" for path in asked)
    answers = git.text(root, "cat-file", "--batch-check=found", stdin=questions).split("\n")
    return {path for path, answer in zip(asked, answers, strict=False) if answer == "found"}


def kept(store: Store, digest: str) -> bytes | None:
    return store.get(digest[:64]) if digest and store.has(digest[:64]) else None


def content(root: Path, store: Store, commit: str, then: Snapshot, path: str) -> bytes | None:
    """The file when `then` was taken: empty if there was none, and None if it was not kept."""
    if path in then:
        return kept(store, then[path]) if then[path] else b""
    return in_commit(root, commit, path)


def in_commit(root: Path, commit: str, path: str) -> bytes:
    """As a checkout would hold it. Empty if the commit has no such file."""
    try:
        return git.Call(root, "cat-file", "--filters", f"{commit}:{os.path.join('.', path)}").output()
    except git.GitError:
        return b""


def _not_tool_made(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if TOOL_MADE.isdisjoint(path.split("/"))]


def exclude_file(root: Path) -> str:
    """A line in it would hide a new file from git, and so from the run."""
    if (root / ".git").is_dir():
        return ".git/info/exclude"
    return os.path.relpath(root / git.text(root, "rev-parse", "--git-path", "info/exclude"), root)
