"""Where a project's catalog is. Those who only need its place do not load it."""

from __future__ import annotations

from pathlib import Path

CATALOGS = ("catalog.yaml", "catalog.yml")


def find(start: Path | None = None) -> Path | None:
    """The nearest catalog at or above `start`. The search ends at the top of the repository."""
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        for name in CATALOGS:
            if (folder / name).is_file():
                return folder / name
        if (folder / ".git").exists():
            break
    return None
