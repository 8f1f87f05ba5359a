"""What the engine tells a listener while it runs."""

from __future__ import annotations

from pathlib import Path

from gates.findings import Result


class Progress:
    """Hears nothing. `terminal.Terminal` prints. Methods are called from several threads."""

    def started(self, name: str, log: Path | None, *, interactive: bool = False) -> None:
        pass

    def finished(self, result: Result) -> None:
        pass

    def warn(self, message: str) -> None:
        pass


class Warnings(Progress):
    """For a gate that runs as an entry. The engine shows its results, and what it prints goes to its log."""

    def warn(self, message: str) -> None:
        print(f"warning: {message}", flush=True)
