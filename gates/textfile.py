"""Read a file that a person wrote, within a limit."""

from __future__ import annotations

from pathlib import Path

from gates.errors import GatesError, InputError

MAX_BYTES = 8 * 2**20
MAX_LINES = 50_000


class Unreadable(GatesError):
    def __init__(self, path: Path, cause: str | None) -> None:
        super().__init__(f"cannot read {path}: {cause}")
        self.cause = cause


def read(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            return within(file.read(limit + 1), path, limit)
    except OSError as error:
        raise Unreadable(path, error.strerror) from None


def within(content: bytes, path: Path, limit: int = MAX_BYTES) -> bytes:
    if len(content) > limit:
        raise InputError(path, 1, 1, f"the file is larger than {limit >> 20} MiB; split it")
    return content


def load(path: Path, limit: int = MAX_BYTES) -> str:
    return decode(read(path, limit), path)


def decode(content: bytes, path: Path) -> str:
    """UTF-8, with every line ending as a line feed. A NUL is the sign of UTF-16 with no byte order mark."""
    try:
        text = content.decode("utf-8-sig")
        fault = content.find(b"\0")
    except UnicodeDecodeError as error:
        fault = len(content) - len(error.object) + error.start
    if fault >= 0:
        line, column = content.count(b"\n", 0, fault) + 1, fault - content.rfind(b"\n", 0, fault)
        raise InputError(path, line, column, "this is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def short(text: str, path: Path) -> str:
    """For the parsers that spend much time and memory on each line."""
    if text.count("\n") > MAX_LINES:
        raise InputError(path, MAX_LINES + 1, 1, f"the file has more than {MAX_LINES:,} lines; split it")
    return text
