"""Gather every task that a project has, in its top folder and in its workspace members."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gates.catalog.discover.model import Row, Task
from gates.catalog.discover.project import Folder, Unlisted, listed, mapping
from gates.catalog.discover.sources import ci, configured, make, nox, pre_commit, scripts, tox
from gates.formats import yamlfile
from gates.repo import globs
from gates.repo.tree import Tree

# Where two tasks do the same, the earlier source's is taken.
_SOURCES: dict[str, Callable[[Folder], Iterable[Task | Row]]] = {
    pre_commit.CONFIG: pre_commit.hooks,
    "package.json": scripts.package_scripts,
    "pyproject.toml": scripts.pyproject_scripts,
    "justfile": make.recipes,
    "Makefile": make.targets,
    "tox": tox.tasks,
    "noxfile.py": nox.sessions,
}
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "manage.py", "go.mod", "Cargo.toml")
_NO_MEMBERS = ("doc", "docs", "example", "examples", "website", "benchmarks")


@dataclass
class Survey:
    folders: list[Folder]  # the root first
    tasks: list[Task] = field(default_factory=list)
    ci_steps: list[ci.Step] = field(default_factory=list)
    inferred: list[Task] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)  # of what is no task

    @property
    def root(self) -> Folder:
        return self.folders[0]

    def folder(self, name: str) -> Folder:
        return next((folder for folder in self.folders if folder.name == name), self.root.below(name))


def survey(path: Path) -> Survey:
    root = Folder(path, ".", Tree(path).files)
    found = Survey([root])
    for step in ci.steps(root):
        if isinstance(step, Row):
            found.rows.append(step)
        else:
            found.ci_steps.append(step)
    found.folders += map(root.below, _members(root, {step.task.folder for step in found.ci_steps}))
    for folder in found.folders:
        for each in _tasks_in(folder):
            if isinstance(each, Row):
                found.rows.append(each)
            else:
                found.tasks.append(each)
        found.inferred += configured.tasks(folder)
    return found


def _tasks_in(folder: Folder) -> Iterator[Task | Row]:
    for name, source in _SOURCES.items():
        try:
            yield from source(folder)
        except Unlisted as reason:
            what = os.path.normpath(os.path.join(folder.name, name))
            yield Row(what, "left out", f"its tasks could not be listed: {reason}")


def _members(root: Folder, entered_by_ci: set[str]) -> list[str]:
    """Declared workspace members, and the projects that lie side by side in one repository."""
    workspaces = root.package.get("workspaces")
    patterns = [*listed(mapping(workspaces).get("packages", workspaces))]
    if root.has("pnpm-workspace.yaml"):
        patterns += listed(mapping(yamlfile.load(root.path / "pnpm-workspace.yaml").data).get("packages"))
    patterns += listed(root.tool("uv", "workspace").get("members"))
    patterns += [f"!{pattern}" for pattern in listed(root.tool("uv", "workspace").get("exclude"))]
    manifests = [file for file in root.files if "/" in file and os.path.basename(file) in _MANIFESTS]
    of_manifests = [
        f"{str(each).rstrip('/')}/{{{','.join(_MANIFESTS)}}}" for each in patterns if isinstance(each, str)
    ]
    declared = set(globs.select(of_manifests, manifests)) if of_manifests else set()
    members = []
    for manifest in manifests:
        folder = os.path.dirname(manifest)
        is_beside = "/" not in folder and folder not in _NO_MEMBERS and not folder.startswith((".", "test"))
        if manifest in declared or folder in entered_by_ci or is_beside:
            members.append(folder)
    return list(dict.fromkeys(members))
