"""What `gates init` finds in a project, and what it makes of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

# `coverage` reads what an earlier test run left. `plumbing` is `echo`, `mkdir` and the like.
Kind = Literal[
    "test", "check", "fix", "build", "coverage", "setup", "destructive", "endless", "plumbing", "unknown"
]
COMPUTED = "$NOX_"  # starts what stands for an argument that a noxfile works out
OTHER_VERSIONS = "the same commands on other versions"


@dataclass(frozen=True)
class Command:
    """One program that a task ends up starting, without launchers such as `uv run` or `npx`."""

    tool: str  # such as `mypy` or `ruff format`
    kind: Kind
    args: tuple[str, ...] = ()
    folder: str = "."
    variables: tuple[str, ...] = ()  # each as NAME=VALUE
    under_coverage: bool = False
    variant: str = ""  # that of its task


@dataclass(frozen=True)
class Hook:
    """One of pre-commit's."""

    name: str
    tool: str
    entry: str  # its command, which only a local hook states


@dataclass(frozen=True, eq=False)
class Task:
    """Something that the project can run: a script, a target, a session, a step of its CI."""

    runner: str  # who knows it by `name`: npm, make, just, tox, nox, pre-commit, ci, config and so on
    name: str
    run: str  # the shell command that starts it
    script: tuple[str, ...] = ()  # the shell texts that it runs in turn, each starting in `folder`
    folder: str = "."
    description: str = ""
    before: tuple[str, ...] = ()  # the runner's tasks that run first
    aliases: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    commands: tuple[Command, ...] = ()  # in place of `script`, where there is no shell text to read
    hooks: tuple[Hook, ...] = ()
    takes_args: bool = False
    is_default: bool = False  # its runner runs it when nothing is named, as tox does
    aside: str = ""  # why it cannot be in `check`
    variant: str = ""  # what sets it apart from a task that runs the same command, such as older packages
    labels: tuple[str, ...] = ()  # its rows in the table, if it stands for several checks

    @property
    def label(self) -> str:
        where = "" if self.folder == "." else f" in {self.folder}"
        return f"{'script' if self.runner == 'npm' else self.runner} {self.name}{where}"


@dataclass(frozen=True)
class Row:
    """A line of the table that `gates init` ends with."""

    what: str
    status: Literal["in check", "covered", "entry only", "left out"]
    detail: str


@dataclass(frozen=True)
class Setup:
    """What a fresh CI machine needs."""

    python: str = "3"
    node: str = ""
    system_packages: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()


@dataclass
class Proposal:
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    app: str | None = None  # the entry that serves the web app
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tools: set[str] = field(default_factory=set)  # all that the project's tasks run
    setup: Setup = Setup()
