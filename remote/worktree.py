"""The working tree as it must be on the box. Unlike `gates.tree`, a link is a link and is never followed."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gates import forks, git
from gates.digests import is_settled
from gates.tree import on_disk

from .link import joined

UNSETTLED = 0  # the stamp of a file that was written too recently for its times to tell


@dataclass(frozen=True)
class Worktree:
    """Paths are relative to the repository's top."""

    top: Path
    names: bytes  # of every file and link, with NUL between them
    stamps: array[int]  # for each of them, a number that changes when it does
    nested: Sequence[str]  # submodules and other repositories inside it

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those that git would ignore, each by the rules of its own repository. A folder ends with `/`."""
        asked: dict[str, dict[str, str]] = {}
        for path in paths:
            around = (f"{folder}/" for folder in self.nested if path.rstrip("/").startswith(f"{folder}/"))
            owner = max(around, key=len, default="")
            # Git refuses to look behind a link, and reads a leading `:` as magic.
            name = path.rstrip("/") if os.path.islink(self.top / path) else path
            if not any(map(os.path.islink, (self.top / parent for parent in Path(name).parents[:-1]))):
                asked.setdefault(owner, {})["./" + name.removeprefix(owner)] = path
        found: set[str] = set()
        for owner, names in asked.items():
            for pattern, name in _check_ignore(self.top / owner, names):
                # Git looks at what is here, and the box may have a file where we have a folder.
                misread = pattern.endswith("/") and name[-1] != "/" and (self.top / names[name]).is_dir()
                if not pattern.startswith("!") and not misread:
                    found.add(names[name])
        return found


def look(top: Path, include: Sequence[str]) -> Worktree:
    """`include` adds ignored files."""
    found, nested = _listed(top, include)
    return Worktree(top, joined(found), array("q", found.values()), nested)


class Looker:
    """With `ahead`, a second process takes the first look while this one loads Fabric and connects."""

    def __init__(self, top: Path, include: Sequence[str], *, ahead: bool) -> None:
        self._top, self._include = top, include
        self._fork = forks.Fork(self._look) if ahead and forks.is_safe() else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._fork:
            self._fork.close()

    def look(self, *, afresh: bool) -> Worktree:
        fork, self._fork = self._fork, None
        if fork:
            with fork, contextlib.suppress(forks.Died):  # looking again raises its error here
                if not afresh:
                    return fork.result()
        return self._look()

    def _look(self) -> Worktree:
        return look(self._top, self._include)


def _listed(top: Path, include: Sequence[str] = ()) -> tuple[dict[str, int], list[str]]:
    others = git.Call(top, "ls-files", "-z", "--others", "--exclude-standard")
    found, _, folders = _stamped(top, git.Call(top, "ls-files", "-z", "--cached").paths())
    listed = [path for path in on_disk(top, include) if ".git" not in path.split("/")]
    more, new_links, new_folders = _stamped(top, others.paths() + listed)
    found.update(more)
    if behind := tuple(f"{link}/" for link in new_links):  # tracked files whose folder is now a link
        found = {path: stamp for path, stamp in found.items() if not path.startswith(behind)}
    nested = []
    for folder in sorted({path.rstrip("/") for path in folders + new_folders}):
        if os.path.lexists(top / folder / ".git"):
            inner, deeper = _listed(top / folder)
            found.update({f"{folder}/{path}": stamp for path, stamp in inner.items()})
            nested += [folder, *(f"{folder}/{each}" for each in deeper)]
    return found, nested


def _check_ignore(top: Path, names: Iterable[str]) -> list[tuple[str, str]]:
    """Each name that a pattern matches, after that pattern."""
    call = git.Call(top, "check-ignore", "--no-index", "-z", "--stdin", "--verbose")
    try:
        fields = os.fsdecode(call.output(os.fsencode("\0".join(names)))).split("\0")
        return list(zip(fields[2::4], fields[3::4], strict=True))
    except git.GitError as error:
        if str(error).endswith("failed: "):  # status 1 and no message: nothing is ignored
            return []
        raise


def _stamped(top: Path, paths: Iterable[str]) -> tuple[dict[str, int], list[str], list[str]]:
    found, links, folders = {}, [], []
    taken, status, folder = time.time_ns(), os.lstat, os.open(top, os.O_RDONLY)
    recent = taken - 3 * 10**9
    try:
        for path in paths:
            try:
                seen = status(path, dir_fd=folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            mode, changed = seen.st_mode, seen.st_ctime_ns
            if (kind := mode & 0o170000) != stat.S_IFREG:
                if kind != stat.S_IFLNK:
                    folders += [path] * (kind == stat.S_IFDIR)
                    continue
                links.append(path)
            if changed < recent or is_settled((mode, changed), taken):
                found[path] = hash((mode, changed, seen.st_size, seen.st_ino))
            else:
                found[path] = UNSETTLED
    finally:
        os.close(folder)
    return found, links, folders
