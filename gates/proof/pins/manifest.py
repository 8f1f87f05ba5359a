"""A pin, and its three files: NAME.globs, NAME.sha256 and NAME.amendments."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gates.errors import GatesError, InputError, suggestion
from gates.formats import textfile
from gates.schema import Shape, Texts, key
from gates.storage.files import replacing

FOLDER = "pins"
VERSION = 1
MAX_BYTES = 32 * 2**20
SUFFIXES = (".globs", ".sha256", ".amendments")
EMAIL = re.compile(r"[^\s,<>]+@[^\s,<>]+")

_ROW = re.compile(r"(\\?)([0-9a-fA-F]{64}) [ *]?(?:\./)?(.+)")
_SETTING = re.compile(r"#\s*(version|owners?)\s*:\s*(.*)", re.I)
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}


@dataclass(frozen=True)
class Options(Shape):
    names: Texts = key("The pins to check. The default is all of them.", ())
    gaps: bool = key("Also look for files that a wildcard reaches and no pin covers.", False)


@dataclass(frozen=True)
class Amendment:
    by: str
    at: str
    reason: str
    changes: Mapping[str, list[str]]  # paths under added, changed and removed; new globs and owners

    def __str__(self) -> str:
        what = "; ".join(f"{kind} {', '.join(paths)}" for kind, paths in self.changes.items())
        return f"{self.by}, {self.at[:10]}: {self.reason} ({what or 'no file changed'})"


@dataclass(frozen=True)
class Pin:
    name: str
    globs: tuple[str, ...]
    digests: Mapping[str, str] = field(default_factory=dict)  # by path from the project's root
    owners: tuple[str, ...] = ()  # email addresses
    amendments: tuple[Amendment, ...] = ()

    def allows(self, amendment: Amendment) -> bool:
        address = amendment.by.rpartition("<")[2].rstrip(">").casefold()
        return not self.owners or address in map(str.casefold, self.owners)

    def amendments_since(self, earlier: Pin) -> list[Amendment]:
        return [amendment for amendment in self.amendments if amendment not in earlier.amendments]


def is_pin_file(path: str) -> bool:
    return path.startswith(f"{FOLDER}/") and path.endswith(SUFFIXES)


def names(folder: Path) -> list[str]:
    return sorted({file.stem for file in folder.glob("*") if file.suffix in SUFFIXES})


def load(folder: Path, name: str) -> Pin:
    if name not in names(folder):
        raise GatesError(f"there is no pin `{name}`; {suggestion(name, names(folder))}")
    return parse(folder, name, _read)


def load_all(folder: Path) -> list[Pin]:
    return [parse(folder, name, _read) for name in names(folder)]


def _read(file: Path) -> bytes:
    return textfile.read(file, MAX_BYTES) if file.exists() else b""


def parse(folder: Path, name: str, read: Callable[[Path], bytes]) -> Pin:
    """`read` gives no bytes for a file that is not there."""
    scope, sums, log = (folder / f"{name}{suffix}" for suffix in SUFFIXES)
    patterns, owners = _scope(scope, read(scope))
    return Pin(name, patterns, _digests(sums, read(sums)), owners, tuple(_amendments(log, read(log))))


def save(folder: Path, pin: Pin) -> None:
    """The record goes first, so that a crash cannot leave a re-pin that nobody signed."""
    records = [{"version": VERSION, **dataclasses.asdict(amendment)} for amendment in pin.amendments]
    contents = {
        ".amendments": [json.dumps(record, ensure_ascii=False) for record in records],
        ".globs": _scope_lines(folder / f"{pin.name}.globs", pin),
        ".sha256": [_row(path, digest) for path, digest in sorted(pin.digests.items())],
    }
    encoded = {suffix: os.fsencode("\n".join([*lines, ""])) for suffix, lines in contents.items()}
    if max(map(len, encoded.values())) > MAX_BYTES:
        raise GatesError(f"the pin `{pin.name}` would be larger than {MAX_BYTES >> 20} MiB; split it")
    with contextlib.ExitStack() as stack:  # none takes its place until all are written, as a disk may fill
        for suffix, content in reversed(encoded.items()):
            if content or suffix == ".sha256":
                stack.enter_context(replacing(folder / f"{pin.name}{suffix}")).write_bytes(content)


def _scope_lines(file: Path, pin: Pin) -> list[str]:
    """People comment this file, so it is only added to where that will do. Empty if it is right as it is."""
    content = _read(file)
    patterns, owners = _scope(file, content)
    if not content or owners != pin.owners or pin.globs[: len(patterns)] != patterns:
        return [f"# version: {VERSION}", *(f"# owner: {owner}" for owner in pin.owners), *pin.globs]
    added = pin.globs[len(patterns) :]
    return [*os.fsdecode(content).splitlines(), *added] if added else []


def _row(path: str, digest: str) -> str:
    """A leading backslash also marks a name whose trailing space is no editor's accident."""
    escaped = path.translate(str.maketrans(_ESCAPES))
    mark = "\\" if escaped != path.rstrip() else ""
    return f"{mark}{digest}  {escaped}"


def _lines(file: Path, content: bytes) -> Iterator[tuple[int, str]]:
    if b"\0" in content:
        raise InputError(file, 1, 1, "this is not UTF-8 text; save the file as UTF-8")
    # A file's name may be any bytes.
    text = textfile.with_line_feeds(textfile.decode(content, "surrogateescape"))
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _scope(file: Path, content: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    patterns, owners = [], []
    for number, line in _lines(file, content):
        setting = _SETTING.fullmatch(line := line.strip())
        if setting and setting[1].lower() != "version":
            owners += EMAIL.findall(setting[2]) or [setting[2]]
        elif setting and setting[2] != str(VERSION):
            raise InputError(
                file, number, 1, f"this is version {setting[2]} of the format; upgrade nox-gates"
            )
        elif not line.startswith("#"):
            patterns.append(re.sub(r"\s+#\s.*", "", line))
    return tuple(patterns), tuple(owners)


def _digests(file: Path, content: bytes) -> dict[str, str]:
    digests = {}
    plain = {escaped: character for character, escaped in _ESCAPES.items()}
    for number, line in _lines(file, content):
        if row := _ROW.fullmatch(line):
            escaped, digest, path = row.groups()
            if escaped:
                path = re.sub(r"\\[\\nr]", lambda match: plain[match[0]], path)
            digests[path if escaped else path.rstrip()] = digest.lower()
        elif not line.startswith("#"):
            message = "this is not a line of `sha256sum`; restore the file from git, or resolve its conflict"
            raise InputError(file, number, 1, message)
    return digests


def _amendments(file: Path, content: bytes) -> Iterator[Amendment]:
    for number, line in _lines(file, content):
        try:
            record = json.loads(line)
            if record["version"] != VERSION:
                raise InputError(file, number, 1, "this record is of another version; upgrade nox-gates")
            changes = {kind: list(map(str, paths)) for kind, paths in record["changes"].items()}
            yield Amendment(str(record["by"]), str(record["at"]), str(record["reason"]), changes)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            message = "this is not an amendment; restore the file from git, or resolve its conflict"
            raise InputError(file, number, 1, message) from None
