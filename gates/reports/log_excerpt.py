"""The start and the end of a result's output, for formats that cannot hold all of it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import BinaryIO

from gates.errors import shown_path
from gates.findings import Result
from gates.reports.secrets import Secrets
from gates.reports.wording import counted, printable

_START_SHARE = 3  # the start gets one part in three, since most tools explain at the end


@dataclass(frozen=True)
class Excerpt:
    path: str  # of the whole log
    start: str  # all of it, if nothing is cut
    end: str = ""
    cut: str = ""  # how much, such as "2,841 lines (183 KB)"

    def __str__(self) -> str:
        if not self.cut:
            return self.start
        return f"{self.start.rstrip()}\n[{self.cut} cut here. The whole log is {self.path}]\n{self.end}"


def read(result: Result, size: int) -> Excerpt | None:
    """At most `size` bytes of it. None if there is no output here."""
    try:
        with open(result.log or "", "rb") as file:
            return _excerpt(file, size)
    except OSError:
        return None


def _excerpt(file: BinaryIO, size: int) -> Excerpt | None:
    secrets = Secrets.among(os.environ)  # a service that is still up writes its log unmasked
    path, total = shown_path(file.name), os.fstat(file.fileno()).st_size
    if total <= size:
        whole = secrets.hide_bytes(file.read(size))
        return Excerpt(path, _text(whole)) if whole.strip() else None

    start_size = size // _START_SHARE
    start, end = secrets.read_start(file, start_size), secrets.read_end(file, size - start_size)
    # Whole lines, unless one line is all that there is.
    start = start[: start.rfind(b"\n") + 1] or start
    end = end[end.find(b"\n") + 1 :] or end

    file.seek(0)
    line_count = sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b""))
    cut_lines = line_count - start.count(b"\n") - end.count(b"\n")
    amount = _amount(total - len(start) - len(end))
    cut = f"{counted(cut_lines, 'line')} ({amount})" if cut_lines > 0 else amount
    return Excerpt(path, _text(start), _text(end), cut)


def _text(data: bytes) -> str:
    return printable(data.decode(errors="replace"))


def _amount(size: int) -> str:
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1000:.0f} kB" if size < 1_000_000 else f"{size / 1_000_000:.1f} MB"
