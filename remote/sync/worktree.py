"""The working tree as it must be on the box."""

from __future__ import annotations

import contextlib
import functools
import os
import stat
import time
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gates.engine.processes import forks
from gates.repo import git
from gates.repo.stamps import CHANGED, MODE, Stamp, is_settled, stamps
from gates.repo.tree import Tree, on_disk

from ..agent.protocol import joined, split

UNSETTLED = 0  # the stamp of a file that was written too recently for its times to tell
_FILE_TYPE = 0o170000  # the bits that `stat.S_IFMT` gives, without a call for each file
_FRESH_SECONDS = 2


@dataclass(frozen=True)
class Worktree:
    """Paths are relative to the repository's top."""

    top: Path
    names: bytes  # of every file and link, with NUL between them
    stamps: array[int]  # for each of them, a number that changes when it does
    nested: Sequence[str]  # submodules and other repositories inside it

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those that git would ignore, each by the rules of its own repository. A folder ends with `/`."""
        by_repository: dict[str, dict[str, str]] = {}  # each path, by the name that git is asked about
        for path in paths:
            if self._is_behind_link(path):  # git refuses to look there
                continue
            repository = self._repository_of(path)
            name = path.rstrip("/") if os.path.islink(self.top / path) else path
            # Without `./`, git would read a leading `:` as pathspec magic.
            by_repository.setdefault(repository, {})["./" + name.removeprefix(repository)] = path
        found: set[str] = set()
        for repository, asked in by_repository.items():
            for pattern, name in _check_ignore(self.top / repository, asked):
                # Git looks at what is here, and the box may have a file where we have a folder.
                is_misread = pattern.endswith("/") and name[-1] != "/" and (self.top / asked[name]).is_dir()
                if not pattern.startswith("!") and not is_misread:
                    found.add(asked[name])
        return found

    def _is_behind_link(self, path: str) -> bool:
        return any(os.path.islink(self.top / parent) for parent in Path(path).parents[:-1])

    def _repository_of(self, path: str) -> str:
        """The innermost nested one, with a last `/`. Empty for the checkout itself."""
        around = [f"{folder}/" for folder in self.nested if path.rstrip("/").startswith(f"{folder}/")]
        return max(around, key=len, default="")


def top_of(root: Path) -> Path:
    """The whole repository travels, even if the catalog lies in a folder of it."""
    return root if (root / ".git").exists() else git.toplevel(root)


def scan(root: Path) -> Worktree:
    """What git sees in the repository that holds this folder."""
    top = top_of(root)
    tree = Tree(top, as_copied=True)
    names, numbers = _copied(top, tree.paths, tree.stamps, tree.taken)
    return Worktree(top, names, numbers, _nested_folders(tree))


def with_included(worktree: Worktree, include: Sequence[str]) -> Worktree:
    """Add the ignored files that match."""
    if not include:
        return worktree
    top, listed, taken = worktree.top, set(split(worktree.names)), time.time_ns()
    paths = [path for path in on_disk(top, include) if ".git" not in path.split("/") and path not in listed]
    # A pattern may start behind a link. If the link itself travels, the files cannot.
    paths = [path for path in paths if listed.isdisjoint(map(str, Path(path).parents))]
    names, numbers = _copied(top, paths, stamps(top, paths, follow_links=False), taken)
    all_names = b"\0".join(filter(None, (worktree.names, names)))
    return replace(worktree, names=all_names, stamps=worktree.stamps + numbers)


def _copied(top: Path, paths: Sequence[str], found: Sequence[Stamp], taken: int) -> tuple[bytes, array[int]]:
    """The names of the files and links among the paths, and a number for each."""
    numbers = dict(zip(paths, map(hash, found), strict=True))
    surely_settled = taken - 3 * 10**9
    # Nearly all are regular files that were written long ago, and need no closer look.
    others = [
        (path, stamp)
        for path, stamp in zip(paths, found, strict=True)
        if not stamp or stamp[MODE] & _FILE_TYPE != stat.S_IFREG or stamp[CHANGED] >= surely_settled
    ]
    links = [path for path, stamp in others if stamp and stat.S_ISLNK(stamp[MODE])]
    for path, stamp in others:
        if not stamp or stat.S_IFMT(stamp[MODE]) not in (stat.S_IFREG, stat.S_IFLNK):
            numbers.pop(path, None)
        elif not is_settled(stamp[CHANGED], taken):
            numbers[path] = UNSETTLED
    # Git goes on listing a tracked file whose folder has been replaced by a link.
    if behind_links := tuple(f"{link}/" for link in links if (top / link).is_dir()):
        numbers = {path: number for path, number in numbers.items() if not path.startswith(behind_links)}
    return joined(numbers), array("q", numbers.values())


class EarlyScan:
    """With `ahead`, a second process scans the tree while this one reads the catalog, loads Fabric and connects."""

    def __init__(self, root: Path, *, ahead: bool) -> None:
        self._scan, self._began = functools.partial(scan, root), time.monotonic()
        self._fork = forks.Fork(self._scan) if ahead and forks.is_safe() else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._fork:
            self._fork.close()

    def result(self, *, afresh: bool) -> Worktree:
        """The early scan serves once, unless the user has had time to edit since. `afresh` scans again anyway."""
        fork, self._fork = self._fork, None
        if fork:
            with fork, contextlib.suppress(forks.Died):  # scanning again raises its error here
                if not afresh and time.monotonic() - self._began < _FRESH_SECONDS:
                    return fork.result()
        return self._scan()


def _nested_folders(tree: Tree) -> list[str]:
    folders = []
    for folder, inner in tree.nested.items():
        folders.append(folder)
        folders += [f"{folder}/{deeper}" for deeper in _nested_folders(inner)]
    return folders


def _check_ignore(top: Path, names: Iterable[str]) -> list[tuple[str, str]]:
    """Each name that a pattern matches, after that pattern."""
    call = git.Call(top, "check-ignore", "--no-index", "-z", "--stdin", "--verbose")
    try:
        fields = os.fsdecode(call.output(os.fsencode("\0".join(names)))).split("\0")
        return list(zip(fields[2::4], fields[3::4], strict=True))
    except git.GitError as error:
        if error.git_status == 1:  # nothing is ignored
            return []
        raise
