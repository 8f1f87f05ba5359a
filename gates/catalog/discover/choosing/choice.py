"""The decisions about a project's tasks, which each step of the choosing adds to."""

from __future__ import annotations

from dataclasses import dataclass, field

from gates.catalog.discover import collecting
from gates.catalog.discover.model import Command, Task
from gates.catalog.discover.reading import Reader
from gates.catalog.discover.survey import Survey

INSTALLING_RUNNERS = ("tox", "nox", "hatch")  # these install the project anew, in an environment of their own
OPTIONAL = "neither CI nor another check runs it"


@dataclass
class Choice:
    survey: Survey
    read: Reader
    tasks: list[Task]  # the project's own, and those made for it
    wanted: list[Task] = field(default_factory=list)  # what `check` must run, or cover with another task
    aside: dict[Task, str] = field(default_factory=dict)  # why each of the others is not wanted
    main_tests: list[Task] = field(default_factory=list)  # one for each folder and language
    suites: dict[Task, Task] = field(default_factory=dict)  # for each of those, its tests with no other check
    check: list[Task] = field(default_factory=list)
    covered_by: dict[Task, list[Task]] = field(default_factory=dict)
    hooks: dict[Task, str] = field(default_factory=dict)
    needs: dict[Task, list[Task]] = field(default_factory=dict)
    _test_files: dict[Command, frozenset[str]] = field(default_factory=dict)

    def decide(self, task: Task, why_not: str = "") -> None:
        if task not in self.tasks:
            self.tasks.append(task)
        if why_not:
            self.aside[task] = why_not
        elif task not in self.wanted:
            self.aside.pop(task, None)
            self.wanted.append(task)

    def test_files(self, run: Command) -> frozenset[str]:
        """Remembered, since it may start the runner."""
        if run not in self._test_files:
            self._test_files[run] = collecting.test_files(run, self.survey.folder(run.folder))
        return self._test_files[run]

    def involves(self, task: Task, *runners: str) -> bool:
        return any(each.runner in runners for each in (task, *self.read(task).calls))
