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


def decode(content: bytes, errors: str = "replace") -> str:
    """The one place where a user's file becomes text: UTF-8, or UTF-16 with its byte order mark.

    `errors` is as for `bytes.decode`: by default, what is not valid becomes U+FFFD.
    """
    return _decoded(content, errors)[0]


def load(path: Path, limit: int = MAX_BYTES) -> str:
    return require_utf8(read(path, limit), path)


def load_if_any(path: Path) -> str:
    """For a file of another tool's that we only search: its start, or nothing if it cannot be read."""
    if not path.is_file():
        return ""
    try:
        with path.open("rb") as file:
            return with_line_feeds(decode(file.read(MAX_BYTES)))
    except OSError:
        return ""


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def require_utf8(content: bytes, path: Path) -> str:
    """The text with line feeds, or an error at the first byte that is not UTF-8 text."""
    try:
        text, encoding = _decoded(content, "strict")
    except UnicodeDecodeError as error:
        raise _not_utf8(content, len(content) - len(error.object) + error.start, path) from None
    if encoding != "utf-8":
        raise _not_utf8(content, 0, path)
    if "\0" in text:  # UTF-16 with no byte order mark
        raise _not_utf8(content, content.index(b"\0"), path)
    return with_line_feeds(text)


def short(text: str, path: Path) -> str:
    """For the parsers that spend much time and memory on each line."""
    if text.count("\n") > MAX_LINES:
        raise InputError(path, MAX_LINES + 1, 1, f"the file has more than {MAX_LINES:,} lines; split it")
    return text


def _decoded(content: bytes, errors: str) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    import webencodings  # type: ignore[import-untyped]  # a cache hit decodes nothing

    text, encoding = webencodings.decode(content, "utf-8", errors)
    return text, encoding.name


def _not_utf8(content: bytes, offset: int, path: Path) -> InputError:
    line = content.count(b"\n", 0, offset) + 1
    column = offset - content.rfind(b"\n", 0, offset)
    return InputError(path, line, column, "this is not UTF-8 text; save the file as UTF-8")
