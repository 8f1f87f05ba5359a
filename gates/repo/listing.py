"""The one lister of a working tree: what git tracks, what it does not track yet, and what it ignores."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from gates.repo import git

WHOLE_REPOSITORY = ":/"

# `ls-files -v` tags a file in lower case if git assumes it unchanged, and with `S` if git skips it.
_UNWATCHED = re.compile(r"\0([a-zS]) ([^\0]+)")


class Listing:
    """Paths are relative to `root`, and those outside it start with `../`. A folder's path ends with `/`.

    Each `start_` method sets git to work and returns at once, so that several lists are made side by side.
    Call what it returns to get the list.
    """

    def __init__(
        self,
        root: Path,
        pathspecs: Sequence[str] = (WHOLE_REPOSITORY,),
        *,
        also_ignore: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`also_ignore` adds patterns to .gitignore. `env` can name another index or repository."""
        self._root = root
        self._pathspecs = pathspecs
        self._ignoring = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in also_ignore))
        self._env = env

    def start_tracked(self) -> Callable[[], list[str]]:
        """A submodule is one path. A file that is deleted but still in the index is listed too."""
        return self._start("--cached").paths

    def start_untracked(self) -> Callable[[], list[str]]:
        """Without the ignored files. A nested repository is one folder."""
        return self._start("--others", *self._ignoring).paths

    def start_ignored(self) -> Callable[[], list[str]]:
        """A folder that is ignored whole stands for all that is in it."""
        return self._start("--others", "--ignored", "--directory", *self._ignoring).paths

    def start_unwatched(self) -> Callable[[], list[str]]:
        """The tracked files whose changes `git diff` was told to pass over."""
        return functools.partial(self._unwatched, self._start("--cached", "-v"))

    def outside_sparse_checkout(self) -> list[str]:
        """The tracked files that git has left off the disk."""
        skipped = [row[2:] for row in self._start("--cached", "-t").paths() if row.startswith("S ")]
        return [path for path in skipped if not os.path.lexists(self._root / path)]

    def tracked_with_submodules(self) -> list[str]:
        return self._start("--cached", "--recurse-submodules").paths()

    def staged(self) -> list[tuple[str, str, str]]:
        """The path, the mode and the object id of each entry of the index."""
        entries = []
        for row in self._start("--stage").paths():
            columns, _, path = row.partition("\t")
            mode, object_id, _ = columns.split()
            entries.append((path, mode, object_id))
        return entries

    def _unwatched(self, call: git.Call) -> list[str]:
        paths = []
        for tag, path in _UNWATCHED.findall("\0" + os.fsdecode(call.output())):
            is_outside_sparse_checkout = tag == "S" and not os.path.lexists(self._root / path)
            if not is_outside_sparse_checkout:
                paths.append(path)
        return paths

    def _start(self, *options: str) -> git.Call:
        return git.Call(self._root, "ls-files", "-z", *options, "--", *self._pathspecs, env=self._env)


def untracked(root: Path) -> list[str]:
    return Listing(root).start_untracked()()


def changed_since(root: Path, ref: str) -> list[str]:
    """What differs between the working tree and the point where HEAD left `ref`."""
    tracked, untracked_paths = _differing(root, ref)
    return sorted({*tracked, *untracked_paths})


def to_judge_since(root: Path, ref: str) -> list[str] | None:
    """For `--since`. None if no tracked file differs, as on the main branch itself: then all must be judged."""
    tracked, untracked_paths = _differing(root, ref)
    return sorted({*tracked, *untracked_paths}) if tracked else None


def _differing(root: Path, ref: str) -> tuple[list[str], list[str]]:
    untracked_files = Listing(root).start_untracked()  # the slow call, which runs during the rest
    tracked = git.changed(root, git.merge_base(root, ref))
    return tracked, [path.rstrip("/") for path in untracked_files()]
