"""Tell which ignored files may be made from the changed code, and see whether a side reads one.

Git does not know what made an ignored file, and a name does not show it. So each is in doubt, unless it
cannot hold the product's code.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

_STAMP_BYTES = 4096
_COMMENT = re.compile(r'(?s:""".*?"""|/\*.*?\*/)|(?:^|\s)(?:#(?!define)|//).*', re.M)
_VALUE = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*')(\s*:)?|\bv?\d[\w.+-]*""")
_ABOUT_A_RELEASE = re.compile(r"(?i).*(?:version|commit|revision).*|_*(?:git_?)?(?:sha|hash|branch)_*")
# The words that declare a constant, with those of the template of setuptools-scm and hatch-vcs.
_DECLARING = re.compile(
    r"__all__|__future__|annotations|TYPE_CHECKING|typing|Tuple|Union|Final|tuple|str|string|int|object|None"
    r"|False|from|import|if|else|module|exports?|default|const|let|var|define"
)
_MACHINE_CODE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_BUILDS_EXTENSIONS = re.compile(rb"(?i)cffi|cython|mypyc|setuptools|distutils|pybind|numba|f2py|build_ext")
_LONG_AGO = 10**9  # an access time, in nanoseconds


class Doubt:
    def __init__(self, top: Path, changed: Mapping[str, bytes]) -> None:
        """`changed` holds the text of each of the product's files that differs, by path from `top`."""
        self._top, self._changed = top, changed
        self._is_plain_python = all(
            path.endswith(".py") and not _BUILDS_EXTENSIONS.search(text) for path, text in changed.items()
        )

    def covers(self, file: Path) -> bool:
        path = self._top / file
        if not self._changed or file.parent.suffix in (".egg-info", ".dist-info"):
            return False
        if path.is_symlink():  # inside the checkout, it leads to a file that is judged by itself
            return not Path(os.path.realpath(path)).is_relative_to(self._top)
        if file.name.split(".")[:2] == ["", "env"]:
            return any(Path(changed).name.startswith(".env") for changed in self._changed)
        with path.open("rb") as stream:
            head = stream.read(_STAMP_BYTES + 1)
        if file.suffix == ".so" and head.startswith(_MACHINE_CODE):
            # Python imports an extension module in place of the source that has its name.
            source = file.with_name(f"{file.name.partition('.')[0]}.py")
            return not self._is_plain_python or str(source) in self._changed
        return len(head) > _STAMP_BYTES or not is_version_stamp(head.decode(errors="replace"))


def is_version_stamp(text: str) -> bool:
    """It says which release this is, and nothing else."""
    code = _COMMENT.sub("", text)
    words = set(re.findall(r"\w+", _VALUE.sub(lambda value: value[0] if value[1] else "", code)))
    names = {word for word in words if not _DECLARING.fullmatch(word)}
    if names:
        return all(map(_ABOUT_A_RELEASE.fullmatch, names))
    return not text.strip() or bool(re.fullmatch(r"\D*\d+\.\d+\.\d+[\w.+-]*\W*", code))


class Watch:
    """Sees which of a side's files are read, by their access times."""

    def __init__(self, top: Path, files: Iterable[Path]) -> None:
        self._top = top
        self._written = {file: _age(top / file) for file in files}
        self._can_see = not self._written or _records_reads(top.with_name(".probe"))

    def forget_rebuilt(self) -> None:
        """Call it after the setup, since a file that the setup wrote is the side's own."""
        self._written = {
            file: written
            for file, written in self._written.items()
            if (status := _status(self._top / file)) and status.st_mtime_ns == written
        }

    def read(self) -> set[Path]:
        """A file counts as read unless its access time shows otherwise."""
        statuses = {file: _status(self._top / file) for file in self._written}
        return {f for f, s in statuses.items() if not (self._can_see and s and s.st_atime_ns == _LONG_AGO)}


def _age(path: Path) -> int:
    written = path.lstat().st_mtime_ns
    os.utime(path, ns=(_LONG_AGO, written), follow_symlinks=False)
    return written


def _records_reads(probe: Path) -> bool:
    """Not so on a disk that is mounted with `noatime`."""
    probe.write_bytes(b".")
    _age(probe)
    probe.read_bytes()
    return probe.stat().st_atime_ns != _LONG_AGO


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except OSError:
        return None
