"""Progress and results for a person: live on a terminal, plain lines elsewhere."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self, TextIO

from gates.errors import shown_path
from gates.findings import Report, Result
from gates.reports import wording
from gates.reports.progress import Progress

if TYPE_CHECKING:
    from gates.reports.board import Board

_COLOURS = {"passed": "32", "cached": "32", "failed": "1;31", "inconclusive": "1;33", "not needed": "2"}


class Terminal(Progress):
    """Use it in a `with` block. The output of entries in `follow` is shown as it comes, pass or fail."""

    def __init__(self, stream: TextIO | None = None, follow: Collection[str] = (), verbose: bool = False):
        self._stream, self._follow, self._verbose = stream or sys.stdout, follow, verbose
        self._is_terminal = self._stream.isatty() and os.getenv("TERM") != "dumb"
        self._colour = (self._is_terminal or bool(os.getenv("FORCE_COLOR"))) and not os.getenv("NO_COLOR")
        self._lock = threading.RLock()
        self._running: dict[str, float] = {}
        self._following: dict[str, BinaryIO] = {}
        self._board: Board | None = None
        self._ticker: threading.Thread | None = None
        self._closed = threading.Event()
        self._mid_line = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        with contextlib.suppress(OSError), self._writing():
            for name in list(self._following):
                self._catch_up(name, last=True)

    def started(self, name: str, log: Path | None, *, interactive: bool = False) -> None:
        with self._writing():
            if interactive:
                return
            self._running[name] = time.monotonic()
            if log and name in self._follow:
                self._following[name] = log.open("rb")
            if not self._ticker and (self._is_terminal or self._following):
                self._ticker = threading.Thread(target=self._tick, daemon=True)
                self._ticker.start()

    def finished(self, result: Result) -> None:
        if self._closed.is_set():
            return
        with self._writing():
            self._running.pop(result.name, None)
            followed = result.name in self._following
            if followed:
                self._catch_up(result.name, last=True)
            self._line(result, "")
            if result.log and not followed and (result.verdict != "passed" or self._verbose):
                self._show_log(result)
            self._details(result, "  ")

    def warn(self, message: str) -> None:
        with self._writing():
            self._print(self._paint(f"warning: {message}", "33"))

    def summary(self, report: Report, tally: str = "") -> None:
        with self._writing():
            verdict = self._paint(report.verdict.upper(), _COLOURS[report.verdict])
            self._print(f"{verdict}: {tally or wording.tally(report)} in {wording.duration(report.seconds)}")

    def _line(self, result: Result, indent: str) -> None:
        status = wording.status(result)
        seconds = wording.duration(result.seconds) if result.seconds and not result.cached else ""
        after = self._paint(wording.printable("  ".join(filter(None, (seconds, result.note)))), "2")
        name = wording.printable(result.name)
        self._print(f"{indent}{self._paint(status.ljust(12), _COLOURS[status])} {name}  {after}".rstrip())

    def _details(self, result: Result, indent: str) -> None:
        for part in result.parts:
            if part.verdict != "passed" or part.findings or self._verbose:
                self._line(part, indent)
                self._details(part, indent + "  ")
        for finding in result.own_findings:
            if self._verbose or not finding.is_known:  # the result's note counts those
                self._print(indent + wording.describe(finding).replace("\n", "\n  " + indent))

    def _show_log(self, result: Result) -> None:
        if command := result.context.get("command"):
            self._print(self._paint("$ " + wording.printable(command).replace("\n", "\n  "), "2"))
        with contextlib.suppress(FileNotFoundError), open(result.log or "", "rb") as log:
            self._copy(log)
            if log.tell() and result.verdict != "passed":
                self._print(self._paint(f"  log: {shown_path(log.name)}", "2"))

    def _catch_up(self, name: str, *, last: bool = False) -> None:
        self._copy(self._following[name])
        if last:
            self._following.pop(name).close()

    def _copy(self, log: BinaryIO) -> None:
        """Up to its present end only, or a command that writes faster than we copy would hold the lock."""
        left = os.fstat(log.fileno()).st_size - log.tell()
        self._stream.flush()
        while left > 0 and (chunk := log.read(min(left, 1 << 18))):
            self._stream.buffer.write(chunk)
            left, self._mid_line = left - len(chunk), not chunk.endswith(b"\n")

    def _print(self, text: str) -> None:
        self._stream.write(("\n" if self._mid_line else "") + text + "\n")
        self._mid_line = False

    def _paint(self, text: str, colour: str) -> str:
        return f"\x1b[{colour}m{text}\x1b[0m" if self._colour and text else text

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            if self._board:
                self._board.hide()
            yield
            self._stream.flush()

    def _tick(self) -> None:
        with contextlib.suppress(OSError):
            while not self._closed.wait(0.1):
                with self._lock:
                    if self._following:
                        with self._writing():
                            for name in self._following:
                                self._catch_up(name)
                    elif self._is_terminal and self._running and not self._closed.is_set():
                        from gates.reports.board import Board

                        self._board = self._board or Board(self._stream)
                        self._board.show(self._running)
