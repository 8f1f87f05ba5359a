"""Give each folder one entry that runs its tests where they can be reused and proven."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gates.catalog.discover import collecting, environments, suites, tools
from gates.catalog.discover.choosing.choice import INSTALLING_RUNNERS, Choice
from gates.catalog.discover.model import Task

_INDIRECT = ("ci", *INSTALLING_RUNNERS)


def add(choice: Choice) -> None:
    for folder, tasks in _by_folder_and_language(choice):
        wanted = [task for task in tasks if task in choice.wanted]
        if not wanted and any(task.folder == "." for task in choice.main_tests):
            continue
        best = min(wanted or tasks, key=lambda task: _rank(task, folder))
        if main := best if wanted and best.runner not in _INDIRECT else _direct(choice, best):
            choice.decide(main)
            choice.main_tests.append(main)
            choice.suites[main] = _without_other_checks(choice, main, wanted)


def _by_folder_and_language(choice: Choice) -> list[tuple[str, list[Task]]]:
    groups: dict[tuple[str, bool], list[Task]] = {}
    for task in [*choice.wanted, *choice.aside]:
        reading = choice.read(task)
        for command in reading.of_kind("test")[:1]:
            if command.tool not in tools.BROWSER_RUNNERS and not reading.of_kind("endless", "destructive"):
                groups.setdefault((command.folder, command.tool in tools.PYTHON_RUNNERS), []).append(task)
    return [(folder, tasks) for (folder, _), tasks in groups.items()]


def _rank(task: Task, folder: str) -> tuple[bool, ...]:
    has_usual_name = task.name in ("test", "tests") or task.name.startswith("py")
    return (
        task.folder != folder,
        task.runner in _INDIRECT,
        task.runner == "ci",
        not has_usual_name,
        not task.is_default,
    )


def _direct(choice: Choice, task: Task) -> Task | None:
    """The task's tests, started without it. Where that cannot be, the task itself if it is wanted."""
    command = choice.read(task).of_kind("test")[0]
    direct = suites.alone(command, choice.survey.folder(command.folder), "test")
    if direct and task.runner == "ci":
        return replace(direct, env={**task.env, **direct.env})
    if direct and (task.runner not in INSTALLING_RUNNERS or _can_load(choice, direct)):
        return direct
    return task if task in choice.wanted else None


def _can_load(choice: Choice, tests: Task) -> bool:
    """tox and Nox install what the tests import. Outside them, that has to be there already."""
    folder = choice.survey.folder(tests.folder)
    if environments.python_manager(folder):
        return environments.requires(folder, "pytest")
    (run,) = tests.commands
    return run.tool == "pytest" and bool(collecting.listed_by_runner(run, folder))


def _without_other_checks(choice: Choice, main: Task, others: Sequence[Task]) -> Task:
    """A linter in the same chain would reject the proof's planted tests before any test had run."""
    tests = choice.read(main).of_kind("test")
    for task in (main, *others):
        reading = choice.read(task)
        if reading.of_kind("test") == tests and not reading.of_kind("check", "fix", "setup", "coverage"):
            return task
    is_separable = len(tests) == 1 and not choice.read(main).of_kind("build", "unknown")
    if not is_separable or main.runner in INSTALLING_RUNNERS or tests[0].tool not in tools.PROVABLE:
        return main
    direct = suites.alone(tests[0], choice.survey.folder(tests[0].folder), "test-alone")
    if direct:
        choice.decide(direct, "the tests without the rest of their chain, for `gates prove`")
    return direct or main
