"""Lay out a checkout in which the catalog's entries run as they do in the user's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gates.catalog.model import Catalog, Entry
from gates.engine.checkouts import ignored, pythons
from gates.engine.checkouts.snapshots import Files, Repository
from gates.engine.commands.environment import ahead
from gates.engine.request import Request

_INSTALLS_PACKAGES = re.compile(r"\b(?:npm|pnpm|yarn|bun) +(?:ci|i|install)\b|\byarn *$", re.M)


class Checkout:
    """It is made in `folder`, which is new and which the caller removes."""

    def __init__(
        self, repository: Repository, files: Files, commit: str, folder: Path, *, branches: bool = False
    ) -> None:
        """With `branches` it gets all the repository's refs, and without only its tags."""
        self._users = repository.top
        name = re.sub(r"[^\w.-]", "_", self._users.name or "project")  # a script's first line holds it
        self.top = folder / name
        self.root = repository.check_out(files, commit, self.top, "refs" if branches else "refs/tags")
        self.root.mkdir(parents=True, exist_ok=True)
        self.planted = folder / ".planted"  # on PYTHONPATH
        pythons.plant(self.planted, self._users, self.top, self.root)

    def copy(self, files: Iterable[Path]) -> list[Path]:
        """Copy ignored files of the user's. Returns those that it did not have."""
        return ignored.copy_files(files, self._users, self.top)

    def link_packages(self, node_modules: Iterable[Path], entries: Iterable[Entry]) -> None:
        """Unless one of the entries installs them itself, which would write through the links."""
        if not any(_INSTALLS_PACKAGES.search(entry.words) for entry in entries):
            for packages in node_modules:
                ignored.link_packages(self._users / packages, self.top / packages, self._users, self.top)

    def catalog(self, catalog: Catalog) -> Catalog:
        moved = replace(catalog, root=self.root, path=self.root / catalog.path.name)
        return with_first(moved, "PYTHONPATH", str(self.planted), ":")

    def request(self, request: Request, venvs: Sequence[Path]) -> Request:
        """Each virtual environment gets a layer, and what PATH names in the user's checkout leads to this one."""
        layers = {self._users / venv: self.top / venv for venv in venvs}
        for number, venv in enumerate(pythons.active_venvs()):
            layers.setdefault(venv, self.planted.with_name(f".venv-{number}"))
        for venv, layer in layers.items():
            pythons.layer(venv, layer, self.planted)
        path = []
        for folder in map(Path, os.get_exec_path()):
            if folder.parent in layers:
                folder = layers[folder.parent] / folder.name
            elif folder.is_relative_to(self._users):
                path.append(str(self.top / folder.relative_to(self._users)))
            path.append(str(folder))
        outside = {"PATH": ":".join(path)}
        if active := layers.get(Path(os.getenv("VIRTUAL_ENV", ""))):
            outside["VIRTUAL_ENV"] = str(active)
        return replace(request, outside=outside, env={**request.env, "PIP_REQUIRE_VIRTUALENV": "1"})


def with_first(catalog: Catalog, variable: str, first: str, separator: str) -> Catalog:
    """Each entry gets `first`, and then the value that it would have seen."""
    entries = {}
    for name, entry in catalog.entries.items():
        value = ahead(first, separator, entry.env.get(variable, os.getenv(variable)))
        entries[name] = replace(entry, env={**entry.env, variable: value})
    return replace(catalog, entries=entries)
