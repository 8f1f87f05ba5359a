"""Read and write a committed baseline: versioned JSON, which people review and sometimes edit."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gates.errors import GatesError, InputError, shown_path
from gates.formats import textfile
from gates.repo import git
from gates.storage.files import write_atomically

if TYPE_CHECKING:
    from gates.formats.yamlfile import Document

T = TypeVar("T")


def parse(content: bytes, path: Path, shape: type[T], newest_version: int) -> tuple[T, Document]:
    """The validated file, and the document that places any further fault in it."""
    from gates.formats import validation, yamlfile  # slow to import, and many projects have no baseline

    try:
        data = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(path, error.lineno, error.colno, f"this is not JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        data = None  # it is not text, or is past a limit, and the reader below says which
    # The YAML reader only places faults. It knows no surrogate pair, so it gets a stand-in of the same length.
    document = yamlfile.parse(re.sub(rb"\\u[dD]", rb"\\u0", content), path)
    readable = [str(version) for version in range(1, newest_version + 1)]
    if isinstance(data, dict) and str(data.get("version", newest_version)) not in readable:
        raise document.error(("version",), f"this nox-gates reads up to version {newest_version}; upgrade it")
    return validation.validate(shape, data, document), document


def write(path: Path, text: str) -> None:
    content = f"{text}\n".encode()
    if len(content) > textfile.MAX_BYTES:  # it could not be read again
        raise GatesError(
            f"{shown_path(path)} would be larger than {textfile.MAX_BYTES >> 20} MiB, so it is left as it is; "
            "narrow the checks that find the most"
        )
    write_atomically(path.resolve(), content)


def advice(root: Path, path: Path, holds: str, *, has_changed: bool = True) -> str:
    """The last words of an `accept` verb."""
    ending = "; review it and commit it" if has_changed else ", as before"
    words = f"{shown_path(path)} holds {holds}{ending}"
    try:
        git.text(root, "check-ignore", "--", str(path))
    except git.GitError:  # it fails for a file that is not ignored
        return words
    return f"{words}\nwarning: git ignores that file, so CI will not see it; change .gitignore"
