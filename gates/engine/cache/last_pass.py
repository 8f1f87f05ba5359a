"""What this checkout remembers of an entry's runs: to explain a miss, and to tell what a change can reach."""

from __future__ import annotations

import marshal
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gates.engine.cache.keys import Parts
from gates.engine.observe.model import Reads
from gates.storage import state
from gates.storage.files import read_marshalled, write_atomically

_FORMAT = 2


class LastPass(NamedTuple):
    parts: Parts = {}  # noqa: RUF012
    reads: Reads = Reads()  # of the latest run that passed
    whole_reads: Reads | None = None  # of the latest such run on all its files, with no arguments
    surroundings: Sequence[str] = ()  # a digest for each of the latest few of those
    read_files: Sequence[str] = ()  # what the runs on a few files have read beside them


def load(root: Path, name: str) -> LastPass:
    stored = read_marshalled(_file(root, name))
    if not isinstance(stored, tuple) or len(stored) != 1 + len(LastPass._fields) or stored[0] != _FORMAT:
        return LastPass()
    _, parts, reads, whole, surroundings, read_files = stored
    return LastPass(parts, Reads(*reads), Reads(*whole) if whole else None, surroundings, read_files)


def save(root: Path, name: str, last: LastPass) -> None:
    whole = tuple(last.whole_reads) if last.whole_reads else None
    data: Any = (_FORMAT, last.parts, tuple(last.reads), whole, last.surroundings, last.read_files)
    # It holds a digest of each variable, from which a weak password could be worked out.
    write_atomically(_file(root, name), marshal.dumps(data), mode=0o600)


def _file(root: Path, name: str) -> Path:
    return root / state.FOLDER / "memo" / f"last-{name}"


def lend(root: Path, other_root: Path) -> None:
    """Tell a temporary checkout what each entry was seen to read. Its tools and variables are its own."""
    (state.folder(other_root) / "cache").symlink_to(root / state.FOLDER / "cache")
    for file in _file(root, "").parent.glob("last-*"):
        name = file.name.removeprefix("last-")
        save(other_root, name, LastPass(read_files=load(root, name).read_files))
