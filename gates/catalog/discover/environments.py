"""How a project starts its tools: through uv, Poetry or PDM, and with which package manager."""

from __future__ import annotations

import functools
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from gates.catalog.discover.project import Folder, listed, mapping

_PYTHON_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


def python_manager(folder: Folder) -> str | None:
    for each in _with_root(folder):
        if manager := next((name for lock, name in _PYTHON_LOCKS.items() if each.has(lock)), None):
            return manager
    return "poetry" if folder.tool("poetry", "dependencies") else None


def package_manager(folder: Folder) -> str:
    for each in _with_root(folder):
        declared = str(each.package.get("packageManager", "")).partition("@")[0]
        if declared in NODE_LOCKS.values():
            return declared
        for lock, manager in NODE_LOCKS.items():
            if each.has(lock):
                return manager
    return "npm"


def launch(folder: Folder, program: str, package: str | None = None) -> str:
    """The shell words that start a Python tool. One that the project does not declare is taken from PATH."""
    package = package or program
    return f"{_prefix(folder, package)}{program}" if requires(folder, package) else program


def python(folder: Folder, needing: str = "") -> str:
    """The shell words that start the project's Python, with that package in it."""
    prefix = _prefix(folder, needing)
    return f"{prefix}python" if prefix or folder.which("python") else "python3"


def without_manager(run: str) -> str:
    """A command from `launch`, to start from PATH."""
    return re.sub(rf"^({'|'.join(_PYTHON_LOCKS.values())}) run (--locked )?(--(group|extra) \S+ )?", "", run)


def for_listing(folder: Folder, program: str) -> list[str]:
    """The words that start a tool from `gates init`, which must leave the lock file as it is."""
    if folder.which(program):
        return [program]
    return shlex.split(launch(folder, program).replace(" --locked", " --frozen"))


@functools.cache
def python_version(folder: Folder) -> tuple[int, int]:
    said = re.match(r"Python (\d+)\.(\d+)", folder.run([folder.which("python") or "python3", "-V"]).stdout)
    return (int(said[1]), int(said[2])) if said else sys.version_info[:2]


def requires(folder: Folder, package: str) -> bool:
    return any(package in _declared(each) for each in _with_root(folder))


def _with_root(folder: Folder) -> list[Folder]:
    return [folder] if folder.name == "." else [folder, Folder(folder.root, ".", folder.tree)]


def _prefix(folder: Folder, package: str) -> str:
    manager = python_manager(folder)
    if manager == "uv":  # without `--locked`, a check could rewrite uv.lock
        return f"uv run --locked {_uv_option(folder, package)}"
    return f"{manager} run " if manager else ""


def _uv_option(folder: Folder, package: str) -> str:
    """uv installs only the default groups unless it is told of others."""
    groups = mapping(folder.pyproject, "dependency-groups")
    defaults = folder.tool("uv").get("default-groups", ["dev"])
    by_default = [
        *listed(mapping(folder.pyproject, "project").get("dependencies")),
        *listed(folder.tool("uv").get("dev-dependencies")),
    ]
    by_default += [{"include-group": name} for name in (groups if defaults == "all" else listed(defaults))]
    if package in names_in(by_default, groups):
        return ""
    extras = mapping(folder.pyproject, "project", "optional-dependencies")
    for option, table in (("--group", groups), ("--extra", extras)):
        for name, requirements in table.items():
            if package in names_in(requirements, groups):
                return f"{option} {shlex.quote(name)} "
    return ""


@functools.cache
def _declared(folder: Folder) -> set[str]:
    project, poetry = mapping(folder.pyproject, "project"), folder.tool("poetry")
    lists = [project.get("dependencies"), folder.tool("uv").get("dev-dependencies")]
    for table in (mapping(project, "optional-dependencies"), mapping(folder.pyproject, "dependency-groups")):
        lists += table.values()
    lists += folder.tool("pdm", "dev-dependencies").values()
    lists += [list(mapping(poetry, key)) for key in ("dependencies", "dev-dependencies")]
    lists += [list(mapping(group, "dependencies")) for group in mapping(poetry, "group").values()]
    lists.append(folder.text(*requirement_files(folder), "Pipfile").splitlines())
    return {name for requirements in lists for name in names_in(requirements, {})}


def requirement_files(folder: Folder) -> list[str]:
    return [
        file for file in folder.files if re.fullmatch(r"([^/]*requirements[^/]*|requirements/.*)\.txt", file)
    ]


def names_in(requirements: Any, groups: dict[str, Any]) -> Iterator[str]:
    for requirement in listed(requirements):
        if included := mapping(requirement).get("include-group"):
            yield from names_in(
                groups.get(included), {name: each for name, each in groups.items() if name != included}
            )
        elif name := re.match(r"[\w.-]+", str(requirement)):
            yield name[0].lower().replace("_", "-")
            if plugin := re.match(r"(pytest|tox|pre-commit|flake8)-", name[0]):
                yield plugin[1]  # a plugin brings its tool
