"""Give a clean checkout what git leaves out: installed packages and generated files."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gates.engine.checkouts.snapshots import Repository
from gates.repo.tree import TOOL_MADE

MAX_FILES, MAX_BYTES = 20_000, 256 * 2**20  # of one ignored file or folder

_WRITTEN_BY_TOOLS = re.compile(r"\.(cache|tmp|vite.*|package-lock\.json)")


@dataclass(frozen=True)
class Ignored:
    """Paths from the top of the user's checkout."""

    files: dict[str, list[Path]] = field(default_factory=dict)  # by the ignored file or folder
    too_large: list[str] = field(default_factory=list)
    node_modules: list[Path] = field(default_factory=list)
    venvs: list[Path] = field(default_factory=list)


def survey(repository: Repository) -> Ignored:
    ignored = Ignored()
    for place in repository.ignored():
        files, size = [], 0
        for file in _files_in(repository.top, Path(place), ignored):
            size += (repository.top / file).lstat().st_size
            files.append(file)
            if len(files) > MAX_FILES or size > MAX_BYTES:
                ignored.too_large.append(place)
                break
        else:
            ignored.files[place] = files
    return ignored


def _files_in(top: Path, place: Path, ignored: Ignored) -> Iterator[Path]:
    """Without tools' caches. Installed packages are noted in `ignored`."""
    path = top / place
    if place.name == "node_modules" and path.is_dir():
        ignored.node_modules.append(place)
    elif os.path.exists(path / "pyvenv.cfg"):
        ignored.venvs.append(place)
    elif place.name in TOOL_MADE or not os.access(path, os.R_OK):
        return
    elif path.is_symlink() or path.is_file():
        yield place
    elif path.is_dir() and not any((path / mark).exists() for mark in ("CACHEDIR.TAG", ".git")):
        for name in os.listdir(path):
            yield from _files_in(top, place / name, ignored)


def copy_files(files: Iterable[Path], top: Path, side: Path) -> list[Path]:
    """Returns those that the side did not have."""
    missing = [file for file in files if not os.path.lexists(side / file)]
    for file in missing:
        (side / file).parent.mkdir(parents=True, exist_ok=True)
        if (top / file).is_symlink():
            _link(top / file, side / file, top, side)
        else:
            shutil.copy2(top / file, side / file)  # with its old time, so that a build tool rebuilds it
    return missing


def link_packages(source: Path, folder: Path, top: Path, side: Path) -> None:
    """A link for each package, so that the caches which tools keep beside them stay in the worktree."""
    folder.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        if entry.name == ".bin" or (entry.name.startswith("@") and entry.is_dir()):
            link_packages(entry, folder / entry.name, top, side)
        elif not _WRITTEN_BY_TOOLS.fullmatch(entry.name) and not os.path.lexists(folder / entry.name):
            _link(entry, folder / entry.name, top, side)


def _link(original: Path, link: Path, top: Path, side: Path) -> None:
    """A link to the project's own code, as a workspace makes, must lead to this side's copy."""
    target = Path(os.path.realpath(original))
    if target.is_relative_to(top) and "node_modules" not in target.relative_to(top).parts:
        target = side / target.relative_to(top)
    link.symlink_to(target)
