"""Follow a task through the tasks and scripts that it calls, to the programs that it ends up starting."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gates.catalog import shell
from gates.catalog.discover import launchers, tools
from gates.catalog.discover.calls import Index
from gates.catalog.discover.model import Command, Hook, Kind, Task
from gates.catalog.discover.project import Folder

_SHELL_SCRIPT = r"#!.*\b(ba|z)?sh\b"
# A script of the project's own that starts a runner, such as runtests.py.
_RUNNER_IN_SCRIPT = {
    "pytest": r"\bpytest\.main\(",
    "django test": r"\bget_runner\(|\bDiscoverRunner\(",
    "unittest": r"\bunittest\.main\(|\bTextTestRunner\(",
}
_LAUNCHING_MANAGERS = (["pnpm"], ["yarn"], ["yarn", "run"], ["pdm", "run"], ["hatch", "run"], ["bun", "run"])


@dataclass
class Reading:
    commands: list[Command] = field(default_factory=list)
    calls: list[Task] = field(default_factory=list)  # at any depth, in the order in which they start
    own_calls: list[Task] = field(default_factory=list)  # those that it names itself

    def of_kind(self, *kinds: Kind) -> list[Command]:
        return [command for command in self.commands if command.kind in kinds]

    @property
    def work(self) -> list[Command]:
        """What bears on a verdict."""
        return [command for command in self.commands if command.kind not in ("plumbing", "setup")]

    @property
    def kinds(self) -> set[Kind]:
        return {command.kind for command in self.work}

    @property
    def tools(self) -> set[str]:
        return {command.tool for command in self.work}


class Reader:
    def __init__(self, root: Folder, tasks: Sequence[Task]) -> None:
        self._root, self._index = root, Index(tasks)
        self._readings: dict[Task, Reading] = {}
        self._open_scripts: set[str] = set()

    def __call__(self, task: Task) -> Reading:
        if task not in self._readings:
            self._readings[task] = Reading()  # a task that calls itself finds nothing more
            reading = Reading(list(task.commands))
            self._add_tasks(reading, self._index.named(task.runner, task.folder, task.before))
            for script in task.script:
                self._add_script(reading, script, task.folder)
            for hook in task.hooks:
                reading.commands += self._of_hook(hook, task.folder)
            if task.variant:
                reading.commands = [replace(command, variant=task.variant) for command in reading.commands]
            self._readings[task] = reading
        return self._readings[task]

    def _of_hook(self, hook: Hook, folder: str) -> list[Command]:
        """pre-commit chooses a tool's files, so only a task that the hook calls is the same as elsewhere."""
        entry = Reading()
        self._add_script(entry, hook.entry, folder)
        if entry.calls and entry.kinds == {"check"}:
            return entry.work
        known = [command.tool for command in entry.of_kind("test", "check", "fix")]
        return [Command(tool, "check", ("--hook", hook.name), folder) for tool in known or [hook.tool]]

    def _add_tasks(self, reading: Reading, tasks: Sequence[Task]) -> None:
        reading.own_calls += tasks
        for task in tasks:
            reading.calls += [each for each in (task, *self(task).calls) if each not in reading.calls]
            reading.commands += [each for each in self(task).commands if each not in reading.commands]

    def _add_script(self, reading: Reading, script: str, folder: str) -> None:
        for words in shell.commands(script, assignments=True):
            if words[0] == "cd" and words[1:]:
                folder = os.path.normpath(os.path.join(folder, words[1]))
            elif (launched := launchers.unwrap(words)).words:
                inner = Reading()
                self._add_command(inner, launched.words, folder)
                reading.calls += inner.calls
                reading.own_calls += inner.own_calls
                for command in inner.commands:
                    variables = (*launched.variables, *command.variables)
                    is_measured = command.under_coverage or launched.under_coverage
                    reading.commands.append(replace(command, variables=variables, under_coverage=is_measured))

    def _add_command(self, reading: Reading, words: list[str], folder: str) -> None:
        call = self._index.call(words, folder)
        if call.tasks:
            self._add_tasks(reading, call.tasks)
            if call.args and reading.commands:
                last = reading.commands.pop()
                tool, kind, args = tools.identify([*last.tool.split()[:2], *last.args, *call.args])
                reading.commands.append(replace(last, tool=tool, kind=kind, args=args))
            return
        tool, kind, args = tools.identify(_without_manager(words))
        path = os.path.normpath(os.path.join(folder, words[0]))
        module = os.path.normpath(os.path.join(folder, words[0].replace(".", "/")))  # after `python -m`
        files = (path, f"{module}.py", f"{module}/__main__.py") if kind == "unknown" else ()
        source = self._root.text(*[file for file in files if file in self._root.tree][:1])
        if (path.endswith(".sh") or re.match(_SHELL_SCRIPT, source)) and source:
            if path not in self._open_scripts:
                self._open_scripts.add(path)
                self._add_script(reading, source, folder)
                self._open_scripts.remove(path)
            return
        for runner, sign in _RUNNER_IN_SCRIPT.items():
            if kind == "unknown" and re.search(sign, source):
                tool, kind, args = runner, "test", (words[0], *args)
        reading.commands.append(Command(tool, kind, args, folder))


def _without_manager(words: list[str]) -> list[str]:
    """`pnpm vitest` starts an installed tool, since there is no script of that name."""
    for manager in _LAUNCHING_MANAGERS:
        rest = launchers.unwrap(words[len(manager) :]).words if words[: len(manager)] == manager else []
        if rest and tools.identify(rest)[1] in ("test", "check", "fix", "build") and rest[0] != "build":
            return rest
    return words
