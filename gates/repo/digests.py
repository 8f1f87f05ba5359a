"""Content digests of files, remembered for as long as a file provably has not changed."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import marshal
import os
import stat
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gates.repo.stamps import CHANGED, MODE, Stamp, is_settled, stamps
from gates.storage.files import read_marshalled, write_atomically


def digest(value: object) -> str:
    """A digest of plain data whose `ascii()` is stable: texts, numbers, lists, and dicts in a fixed order."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def differing_keys(one: Mapping[str, object], other: Mapping[str, object]) -> list[str]:
    """The paths or names that only one of the two has, or that have another value there. They are sorted."""
    return sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))


def sha256(path: str | Path) -> str:
    with open(path, "rb", buffering=0) as file:
        hasher = hashlib.sha256()
        while chunk := file.read(1 << 18):
            hasher.update(chunk)
    return hasher.hexdigest()


class Memo:
    """A dict that is kept on disk when it can be. Losing it costs only time."""

    def __init__(self, path: Path) -> None:
        self._path, self._dirty = path, False

    @functools.cached_property
    def data(self) -> dict[Any, Any]:
        return read_marshalled(self._path) or {}

    def put(self, key: Any, value: Any) -> None:
        self.data.pop(key, None)
        self.data[key], self._dirty = value, True

    def save(self, keep: int) -> None:
        """Write the `keep` newest items."""
        if self._dirty:
            with contextlib.suppress(OSError):
                write_atomically(self._path, marshal.dumps(dict(list(self.data.items())[-keep:])))
            self._dirty = False


class Digests:
    """What a command would read at each path: the content, whether it can be run, and where a link leads."""

    def __init__(self, root: Path, memo: Memo) -> None:
        self._root, self.memo = root, memo

    def of(self, paths: Sequence[str]) -> dict[str, str]:
        """Missing files are left out."""
        taken = time.time_ns()
        return self.stamped(zip(paths, stamps(self._root, paths), strict=True), taken)

    def stamped(self, files: Iterable[tuple[str, Stamp]], taken: int) -> dict[str, str]:
        """Like `of`, for files whose stamps were taken at the time `taken`."""
        found = {}
        remembered = self.memo.data
        for path, stamp in files:
            earlier = remembered.get(path)
            if earlier and earlier[0] == stamp:
                found[path] = earlier[1]
            elif stamp:
                found[path] = self._read(os.path.join(self._root, path), stamp)
                if is_settled(stamp[CHANGED], taken):
                    self.memo.put(path, (stamp, found[path]))
        return found

    def _read(self, path: str, stamp: Stamp) -> str:
        """The SHA-256, then `x` for an executable file, then `>TARGET` for a link."""
        try:
            description = ""
            if stat.S_ISREG(stamp[MODE]):
                description = sha256(path)
                if stamp[MODE] & stat.S_IXUSR:
                    description += "x"
            if os.path.islink(path):
                description += f">{os.readlink(path)}"
        except OSError:
            return f"unreadable {stamp}"
        return description
