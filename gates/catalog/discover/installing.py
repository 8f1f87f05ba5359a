"""The commands that install a project and its tools on a fresh CI machine."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from gates.catalog.discover import environments
from gates.catalog.discover.choosing.choice import INSTALLING_RUNNERS, Choice
from gates.catalog.discover.model import Setup
from gates.catalog.discover.project import Folder, mapping

# Tools that projects often run without declaring them. Each is its own package.
_FROM_PYPI = (
    "bandit",
    "black",
    "codespell",
    "coverage",
    "flake8",
    "isort",
    "mypy",
    "pylint",
    "pytest",
    "ruff",
)
_SYNC = {
    "uv": "uv sync --locked",
    "poetry": "poetry install",
    "pdm": "pdm install",
    "pipenv": "pipenv sync --dev",
}


def setup(choice: Choice) -> Setup:
    root = choice.survey.root
    runners = {each.runner for task in choice.check for each in (task, *choice.read(task).calls)}
    direct = [task for task in choice.wanted if not choice.involves(task, "pre-commit", *INSTALLING_RUNNERS)]
    programs = {tool.split()[0] for task in direct for tool in choice.read(task).tools}
    used = {".", *(task.folder for task in choice.wanted)}
    folders = [folder for folder in choice.survey.folders if folder.name in used]

    undeclared = [
        name
        for name in _FROM_PYPI
        if name in programs and not any(environments.requires(each, name) for each in folders)
    ]
    managers = {manager for folder in folders if (manager := environments.python_manager(folder))}
    packages = [*sorted(managers), *sorted(runners & {"tox", "hatch"}), *undeclared]
    commands = [shlex.join(["pip", "install", *packages])] if packages else []
    for folder in folders:
        for command in (*_python(folder, programs), *_node(folder)):
            commands.append(
                command if folder.name == "." else f"(cd {shlex.quote(folder.name)} && {command})"
            )
    return Setup(
        python="{}.{}".format(*environments.python_version(root)),
        node=_node_version(folders) if any(folder.package for folder in folders) else "",
        system_packages=("just",) if "just" in runners else (),
        commands=tuple(commands),
    )


def _python(folder: Folder, programs: Collection[str]) -> Iterator[str]:
    if manager := environments.python_manager(folder):
        yield _SYNC[manager]
        return
    words = [
        word for file in environments.requirement_files(folder) if "doc" not in file for word in ("-r", file)
    ]

    def holding_a_tool(table: dict[str, list[str]]) -> list[str]:
        return [
            name for name, each in table.items() if set(programs) & set(environments.names_in(each, table))
        ]

    if "project" in folder.pyproject or folder.has("setup.py"):
        extras = holding_a_tool(mapping(folder.pyproject, "project", "optional-dependencies"))
        words += ["-e", f".[{','.join(extras)}]" if extras else "."]
    for group in holding_a_tool(mapping(folder.pyproject, "dependency-groups")):
        words += ["--group", group]
    if "--group" in words:
        yield "pip install --upgrade pip"
    if words:
        yield shlex.join(["pip", "install", *words])


def _node(folder: Folder) -> Iterator[str]:
    """A workspace's members are installed from its top."""
    is_locked = folder.has(*environments.NODE_LOCKS)
    if not folder.package or not (is_locked or folder.name == "."):
        return
    manager = environments.package_manager(folder)
    if manager == "npm":
        yield "npm ci" if is_locked else "npm install --no-package-lock"
        return
    is_pinned = "packageManager" in folder.package and manager != "bun"
    yield "npm install --global --force corepack" if is_pinned else f"npm install --global {manager}"
    yield f"{manager} install"


def _node_version(folders: Sequence[Folder]) -> str:
    """The one that the project pins, or else this machine's major version."""
    pins = "\n".join(folder.text(".nvmrc", ".node-version") for folder in folders)
    if pinned := re.search(r"(?m)^\s*v?(\d+(\.\d+)*|lts/[\w*]+)", pins):
        return pinned[1]
    major = re.match(r"v(\d+)", folders[0].run(["node", "-v"]).stdout)
    return major[1] if major else "lts/*"
