"""The files that git sees in a working tree, untracked ones too, and the ones on disk that it does not."""

from __future__ import annotations

import functools
import os
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from gates import git, globs, state
from gates.digests import Stamp, is_settled, stamps

# What tools make for themselves. A wildcard does not reach into these on disk, unless it starts inside one.
TOOL_MADE = frozenset(
    (
        ".git",
        state.FOLDER,
        ".nox",
        ".tox",
        ".hypothesis",
        ".coverage",
        ".DS_Store",
        "__pycache__",
        "node_modules",
    )
)
# Installed packages are not the project's files, even before anyone has thought of ignoring them.
_INSTALLED = ("--exclude=.venv/", "--exclude=node_modules/")
_TOOL_FOLDER_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


class Tree:
    """One look at the repository. Paths are relative to `root`; those outside it start with `../`."""

    def __init__(
        self,
        root: Path,
        pathspec: str = ":/",
        within: tuple[str, ...] = (),
        meanwhile: Callable[[], object] = tuple,
    ) -> None:
        """`meanwhile` is called while git lists the files."""
        self.root, self._pathspec, self._meanwhile = root, pathspec, meanwhile
        self._git_options: tuple[str, ...] = ()
        self.paths: list[str] = []
        self.taken = time.time_ns()
        try:
            self._list()
        except git.GitError:
            self.paths = []
        if all(path.startswith("../") for path in self.paths):
            self._list_without_repository()
        self._own = len(self.paths)
        self._add_nested((*within, os.path.realpath(root)))

    @functools.cached_property
    def fingerprint(self) -> tuple[int, int] | None:
        """Equal for two looks only if no file changed between them. None if a write is too recent to tell."""
        newest = max((stamp[1] for stamp in self.stamps if stamp), default=1)
        if not is_settled((0, newest), self.taken):
            return None
        return hash(tuple(self.stamps)), zlib.crc32(os.fsencode("\0".join(self.paths)))

    @functools.cached_property
    def files(self) -> list[str]:
        """What a tool can be handed: the regular files under the root, without those of submodules."""
        own = zip(self.paths[: self._own], self.stamps, strict=False)
        return sorted({p for p, s in own if s and stat.S_ISREG(s[0]) and not p.startswith("../")})

    @functools.cached_property
    def stamp_of(self) -> dict[str, Stamp]:
        """Every path that exists."""
        return {path: stamp for path, stamp in zip(self.paths, self.stamps, strict=True) if stamp}

    def ignored(self, patterns: Sequence[str]) -> list[str]:
        """The files that match the patterns although git ignores them."""
        found: set[str] = set()
        for start in {globs.base(pattern) for pattern in globs.including(patterns)}:
            prefix = f"{start}/" if start else ""
            if any(f"{start}/".startswith(f"{place}/") for place in self._ignored_places):
                found.update(_walk(self.root, start))
            for place in self._ignored_places:
                if place.startswith(prefix) and not is_tool_made(os.path.join(self.root, place)):
                    found.update(_walk(self.root, place))
        return globs.select(patterns, sorted(found)) if found else []

    @functools.cached_property
    def _ignored_places(self) -> list[str]:
        if self._git_options:
            return [path for path in _walk(self.root, "") if path not in self.stamp_of]
        listed = self._git("--others", "--ignored", "--exclude-standard", "--directory").paths()
        nested = [f"{folder}/{place}" for folder, tree in self._nested for place in tree._ignored_places]
        return [place.rstrip("/") for place in listed] + nested

    def _git(self, *options: str) -> git.Call:
        return git.Call(self.root, *self._git_options, "ls-files", "-z", *options, "--", self._pathspec)

    def _list(self) -> None:
        # The search for untracked files is the slow call, and runs while the tracked ones are stamped.
        tracked, others = self._git("--cached"), self._git("--others", "--exclude-standard", *_INSTALLED)
        try:
            self._meanwhile()
            self.paths = tracked.paths()
            self.stamps = stamps(self.root, self.paths)
        finally:
            untracked = [path.rstrip("/") for path in others.paths()]
        self.paths += untracked
        self.stamps += stamps(self.root, untracked)

    def _list_without_repository(self) -> None:
        """Outside a repository, or in an ignored folder, an empty repository lets git apply .gitignore."""
        import tempfile

        with tempfile.TemporaryDirectory() as empty:
            git.text(self.root, "init", "--quiet", "--bare", empty)
            self._git_options = (f"--git-dir={empty}", "--work-tree=.")
            self._list()

    def _add_nested(self, within: tuple[str, ...]) -> None:
        """Submodules, nested repositories and links to folders are each listed by git as one path."""
        self._nested: list[tuple[str, Tree]] = []
        folders = [i for i, stamp in enumerate(self.stamps) if stamp and stamp[0] & 0o170000 == stat.S_IFDIR]
        for index in folders:
            folder = self.paths[index]
            real = os.path.realpath(self.root / folder)
            self.stamps[index] = (stat.S_IFDIR, 1, 0, 0, self.stamps[index][4])
            if not is_tool_made(real) and not any(Path(seen).is_relative_to(real) for seen in within):
                inner = Tree(Path(real), ".", within)
                self._nested.append((folder, inner))
                self.paths += [f"{folder}/{path}" for path in inner.paths]
                self.stamps += inner.stamps


def on_disk(root: Path, patterns: Sequence[str]) -> list[str]:
    """The files and links that match, whether or not git sees them."""
    starts = {globs.base(pattern) for pattern in globs.including(patterns)}
    found = {path for start in starts for path in _walk(root, start, everything=bool(start))}
    return globs.select(patterns, sorted(found))


def _walk(root: Path, start: str, everything: bool = False) -> Iterator[str]:
    top = os.path.join(root, start)
    if not os.path.isdir(top):
        yield from [start] if os.path.lexists(top) else []
        return
    for folder, folders, names in os.walk(top):
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        if not everything:
            folders[:] = [name for name in folders if not is_tool_made(os.path.join(folder, name))]
        prefix = os.path.relpath(folder, root) + "/"
        kept: Iterable[str] = names + links if everything else set(names + links) - TOOL_MADE
        yield from ((prefix + name).removeprefix("./") for name in kept)


def is_tool_made(path: str) -> bool:
    marks = (os.path.join(path, mark) for mark in _TOOL_FOLDER_MARKS)
    return os.path.basename(path) in TOOL_MADE or any(map(os.path.exists, marks))
