"""The one masker: it keeps secret values out of whatever is shown or stored."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from gates.findings import Result

_SECRET_NAME = re.compile(r"PASSW|PASS$|PWD$|SECRET|TOKEN|KEY$|CREDENTIAL|AUTHORIZATION", re.IGNORECASE)

_NOT_SECRET = ("PWD", "OLDPWD")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|none|null|\d{1,3}")  # as in TOKENIZERS_PARALLELISM=false
_LONGEST_ADDRESS = 500
_OVERLAP = 4096  # bytes past a cut that are masked too, so that a secret is not cut in two before that
_WHOLE_WORD_BELOW = 8  # characters: a shorter secret is likely to be part of other words
_TELLING = 6  # characters, from which the start or the end of a secret is known
# Escapes that end in a letter or a digit, which is no part of the word after them.
_WORD_START = r"(?:(?<!\w)|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4})|(?<=\dm))"
_XML_VALUE = r"""(?s)<!\[CDATA\[(.*?)\]\]>|<[^<>"']*(?:(?:"[^"]*"|'[^']*')[^<>"']*)*>|([^<]+)"""


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


class Secrets:
    """Shared by a whole run: a password typed in one cell may be echoed in another."""

    def __init__(self, variables: Iterable[str] = ()) -> None:
        self.values: set[str] = set()
        self._public: frozenset[str] = frozenset()
        for name in variables:
            self.add(os.getenv(name, ""))

    @classmethod
    def among(cls, env: Mapping[str, str]) -> Secrets:
        """The values of the variables whose names say that they are secret, and the passwords in addresses."""
        secrets = cls()
        for name, value in env.items():
            if is_secret_name(name) and name not in _NOT_SECRET and not _SWITCH.fullmatch(value):
                secrets.add(value)
                for line in value.splitlines():  # a log is masked a line at a time
                    if len(line) >= _WHOLE_WORD_BELOW:
                        secrets.add(line)
            elif "@" in value:
                for password in _URL_PASSWORD.findall(value):
                    secrets.add(password)
        return secrets

    def add(self, secret: str) -> None:
        if secret.strip() and secret not in self.values:
            self.values = {*self.values, secret}  # another thread may be reading the old set

    def spare(self, path: str) -> None:
        """It is known not to come from a secret, so it is shown even if a short one happens to be part of it."""
        self._public |= {path}

    def hide(self, text: str) -> str:
        if not self.values:
            return text

        def masked(found: re.Match[str]) -> str:
            is_spared = is_word(found[0]) and any(_stands_in(path, found) for path in self._public)
            return found[0] if is_spared else "***"

        return _pattern(frozenset(self.values)).sub(masked, text)

    def hide_bytes(self, data: bytes) -> bytes:
        if not self.values:
            return data
        return self.hide(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def read_start(self, log: BinaryIO, size: int) -> bytes:
        log.seek(0)
        return self.hide_bytes(log.read(size + _OVERLAP))[:size]

    def read_end(self, log: BinaryIO, size: int) -> bytes:
        log.seek(max(log.seek(0, os.SEEK_END) - size - _OVERLAP, 0))
        return self.hide_bytes(log.read(size + _OVERLAP))[-size:]

    def hide_in(self, log: Path) -> None:
        if self.values and log.exists():
            content = log.read_bytes()
            if (hidden := self.hide_bytes(content)) != content:
                log.write_bytes(hidden)

    def hide_in_xml(self, file: Path) -> None:
        """Only in text and in the values of attributes, so that a password such as `failure` breaks no tag."""

        def hidden(piece: re.Match[str]) -> str:
            if piece[1] is not None:
                return f"<![CDATA[{self.hide(piece[1])}]]>"
            if piece[2] is not None:
                return self.hide(piece[2])
            return re.sub(
                r"""(["'])(.*?)\1""",
                lambda value: value[1] + self.hide(value[2]) + value[1],
                piece[0],
                flags=re.S,
            )

        text = file.read_bytes().decode(errors="surrogateescape")
        if self.hide(text) != text:
            file.write_bytes(re.sub(_XML_VALUE, hidden, text).encode(errors="surrogateescape"))

    def hide_in_result(self, result: Result) -> Result:
        """Names, rules and paths stay, since programs go by them."""
        if not self.values:
            return result
        findings = tuple(
            replace(each, message=self.hide(each.message), context=self._hide_in_data(each.context))
            for each in result.findings
        )
        parts = tuple(map(self.hide_in_result, result.parts))
        context = self._hide_in_data(result.context)
        return replace(result, findings=findings, parts=parts, note=self.hide(result.note), context=context)

    def _hide_in_data(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            return {name: self._hide_in_data(value) for name, value in data.items()}
        if isinstance(data, list | tuple):
            return [self._hide_in_data(item) for item in data]
        return self.hide(data) if isinstance(data, str) and not os.path.isabs(data) else data


@functools.lru_cache(maxsize=8)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted((secret.strip() for secret in secrets), key=len, reverse=True)
    return re.compile("|".join(map(_expression, longest_first)))


def is_word(secret: str) -> bool:
    """It is so short that it is masked only as a whole word."""
    return len(secret) < _WHOLE_WORD_BELOW


def _stands_in(path: str, found: re.Match[str]) -> bool:
    """Whether the match is where `path` has that word, with all of the path up to there before it."""
    word, text = found[0], found.string
    before = text[max(found.start() - _LONGEST_ADDRESS, 0) : found.start()]
    openings = [path[: each.start()] for each in re.finditer(re.escape(word), path) if each.start()]
    return any(
        re.search(rf"(?:(?<![\w/.-])|://[^/\s]+){re.escape(opening)}\Z", before) for opening in openings
    )


def _expression(secret: str) -> str:
    if len(secret) >= 3 * _TELLING and len(secret.split()) == 1:
        # pytest shortens a long value to `start...end`.
        start, end = re.escape(secret[:_TELLING]), re.escape(secret[-_TELLING:])
        return rf"{spellings(secret)}|{start}[^\s.]*(?=\.\.\.)|(?<=\.\.\.)[^\s'\"<>]{{0,999}}{end}"
    if not is_word(secret):
        return spellings(secret)
    return rf"{_WORD_START}{spellings(secret)}(?!\w)"


def spellings(text: str) -> str:
    """A pattern for the text however it is escaped. Each encoder has its own idea of which characters need it."""
    return "".join(map(_spelling, re.findall(r"\s+|.", text)))


def _spelling(piece: str) -> str:
    if piece.isspace():  # a page's text may have its white space collapsed
        return rf"(?:[\s+]|{'|'.join(map(_escapes, sorted(set(piece))))}){{1,{len(piece)}}}"
    if piece.isascii() and piece.isalnum():
        return piece
    return rf"(?:{_escapes(piece)}|\\{{0,3}}{re.escape(piece)})"


@functools.cache
def _escapes(character: str) -> str:
    """For a URL (twice over, as in `?next=`), HTML, JSON, and Python's bytes."""
    from html.entities import html5  # most runs have no secret

    code, data = ord(character), character.encode(errors="surrogatepass")
    units = character.encode("utf-16-be", errors="surrogatepass").hex(" ", 2).split()
    forms = [
        "".join(f"%(?:25)?{byte:02x}" for byte in data),
        "".join(rf"\\+x{byte:02x}" for byte in data),
        "".join(rf"\\+u{unit}" for unit in units),
        f"&#0*{code};|&#x0*{code:x};",
        *(f"&{name}" for name, meant in html5.items() if meant == character and name.endswith(";")),
        *([rf"\\+{json.dumps(character)[2:-1]}"] if character < " " else []),
    ]
    return f"(?i:{'|'.join(forms)})"
