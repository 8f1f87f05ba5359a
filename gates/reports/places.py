"""A finding's path starts at the catalog's folder. GitHub wants it from the repository's top."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from gates.repo import catalog_file
from gates.repo.catalog_file import CATALOGS


@dataclass(frozen=True)
class Places:
    top: Path
    root: Path  # the catalog's folder, or the top if there is no catalog
    catalog: str

    @classmethod
    def here(cls) -> Places:
        above = [Path.cwd(), *Path.cwd().parents]
        top = next((folder for folder in above if (folder / ".git").exists()), None)
        catalog = catalog_file.find() or (top or above[0]) / CATALOGS[0]
        return cls(top or catalog.parent, catalog.parent, catalog.name)

    def from_top(self, path: str) -> str:
        """A path outside the repository stays as it is."""
        relative = os.path.relpath(os.path.join(self.root, path), self.top)
        return path if relative.partition("/")[0] == ".." else relative
