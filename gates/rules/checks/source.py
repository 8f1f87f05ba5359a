"""A source file as the checks see it: its text, its lines and its waivers."""

from __future__ import annotations

import bisect
import functools
import itertools
import os
import re
from pathlib import Path
from typing import NamedTuple

from gates.formats import textfile
from gates.formats.rulebook import ID
from gates.rules.checks.statements import Statements

MAX_BYTES = 64 * 2**20
WAIVER_WORD = "gates-allow"
_WAIVER = re.compile(rf"(?:#|//|/?\*|--|;|%)[ \t]*{WAIVER_WORD}\b:?[ \t]*({ID}\b)?(.*)")
_COMMENT_END = re.compile(r"(?:\*/\}?|-->|#\}|%>).*")


class TooLarge(OSError):
    pass


class Waiver(NamedTuple):
    rule: str
    reason: str
    line: int
    places: tuple[range, ...]  # the lines that it may be about, the likeliest first


class Source:
    """`data` holds ASCII text as ASCII bytes, whatever the file's encoding."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.is_binary = False
        # UTF-16, or no text that we know. Without its NULs, the ASCII in either can be searched.
        if 0 in data:
            text = textfile.decode(data)
            self.is_binary = "\0" in text
            data = text.replace("\0", "").lstrip("\ufffd").encode()
        self.data = data
        self.views: dict[object, tuple[Source, int | None]] = {}  # what `ignoring.view` has made of it

    @classmethod
    def read(cls, root: Path, path: str) -> Source:
        with open(f"{root}/{path}", "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise TooLarge(0, f"it is larger than {MAX_BYTES >> 20} MiB; leave it out of `files`")
            return cls(path, file.readall())

    @functools.cached_property
    def text(self) -> str:
        return textfile.with_line_feeds(textfile.decode(self.data))

    @property
    def is_unicode(self) -> bool:
        """False if its characters beyond ASCII are unknown."""
        return not self.is_binary and self.text.count("\ufffd") == self.data.count("\ufffd".encode())

    @functools.cached_property
    def _starts(self) -> list[int]:
        return list(itertools.accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)

    def start_of(self, line: int) -> int:
        return self._starts[min(max(line, 1), len(self._starts)) - 1]

    def quoted(self, line: int) -> str:
        start = self.start_of(line)
        text = self.text[start : min(self.start_of(line + 1), start + 400)].strip()
        return text if len(text) <= 200 else text[:200] + "..."

    @functools.cached_property
    def statements(self) -> Statements:
        return Statements(self.path, self.text)

    def waivers(self) -> list[Waiver]:
        matches = list(_WAIVER.finditer(self.text))
        alone = {self.line_at(match.start()) for match in matches if not self._follows_code(match)}
        return [self._waiver(match, alone) for match in matches]

    def _follows_code(self, match: re.Match[str]) -> bool:
        line_start = self.start_of(self.line_at(match.start()))
        return bool(self.text[line_start : match.start()].strip(" \t<!{/#;%-"))

    def _waiver(self, match: re.Match[str], alone: set[int]) -> Waiver:
        """`alone` has the lines that hold nothing but a waiver."""
        line = self.line_at(match.start())
        reason = _COMMENT_END.sub("", match[2]).strip(" \t:-\u2014")
        if not any(character.isalpha() for character in reason):
            reason = ""
        statements = self.statements
        if line not in alone:
            return Waiver(match[1] or "", reason, line, (statements.wrapped(line),))
        below = line + 1
        while below in alone:  # a stack of waivers covers the line below the last
            below += 1
        # A formatter may wrap a long reason, and prettier moves a comment that follows `{` to the next line.
        lines = [below, statements.after_comments(below)]
        if statements.code(line - 1).endswith("{"):
            lines.append(line - 1)
        return Waiver(match[1] or "", reason, line, tuple(map(statements.wrapped, lines)))
