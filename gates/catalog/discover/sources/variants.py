"""Tell apart the environments of tox or Nox that run the same command with other packages or variables."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from gates.catalog import shell
from gates.catalog.discover import launchers, suites, tools
from gates.catalog.discover.model import Command, Task


def told_apart(setups: Mapping[Task, str], usual: str | None) -> Iterator[Task]:
    """The tasks, each with its set-up as its `variant` if it shares a command with one that has another.

    The `usual` set-up is taken to be the developer's own, so a direct run of the command covers it.
    """
    commands = {task: _commands(task) for task in setups}
    for task, setup in setups.items():
        has_twin = any(setups[other] != setup and commands[other] & commands[task] for other in setups)
        yield replace(task, variant=setup) if has_twin and setup != usual else task


def _commands(task: Task) -> set[Hashable]:
    found = set()
    for line in task.script:
        for words in shell.commands(line, assignments=True):
            if program := launchers.unwrap(words).words:
                tool, kind, args = tools.identify(program)
                if kind not in ("plumbing", "setup", "coverage"):
                    found.add(suites.identity(Command(tool, kind, args)))
    return found
