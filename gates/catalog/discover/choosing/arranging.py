"""Put the wanted tasks into `check`, and after the builds that they need."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from gates.catalog.discover import suites, tools
from gates.catalog.discover.choosing.choice import OPTIONAL, Choice
from gates.catalog.discover.model import Command, Task


def fill_check(choice: Choice) -> None:
    """Small tasks first, and a larger one only for what they lack. It then replaces its own parts."""
    work = {task: _work(choice, task) for task in choice.tasks}

    def covering(task: Task) -> list[Task]:
        others = [other for other in choice.check if other is not task and work[other] & work[task]]
        if whole := [other for other in others if work[task] <= work[other]]:
            return whole[:1]
        # Parts run side by side, which only checks can.
        can_be_split = not choice.read(task).of_kind("build", "unknown")
        return others if can_be_split and work[task] <= set().union(*map(work.__getitem__, others)) else []

    for task in sorted(choice.wanted, key=lambda task: (task not in choice.main_tests, len(work[task]))):
        if not covering(task):
            choice.check.append(task)
    for task in sorted(choice.check, key=lambda task: -len(work[task])):
        if covering(task):
            choice.check.remove(task)
    choice.check.sort(key=lambda task: bool(choice.read(task).of_kind("test")))
    for task in choice.tasks:
        if task not in choice.check and choice.aside.get(task, OPTIONAL) == OPTIONAL and covering(task):
            choice.covered_by[task] = covering(task)


def _work(choice: Choice, task: Task) -> set[Hashable]:
    """What a pass of it vouches for."""
    commands = choice.read(task).work
    judging = [each for each in commands if each.kind != "coverage" or suites.states_threshold(each)]
    work = {_identity(choice, command) for command in judging}
    if suites.enforces_coverage(choice.survey.folder(task.folder), commands):
        work.add((task.folder, "enough coverage"))
    return work or {task}


def _identity(choice: Choice, command: Command) -> Hashable:
    """`pytest` and `pytest tests` are alike, and the same only if they find the same files."""
    identity = suites.identity(command)
    if command.kind != "test" or command.tool not in tools.PYTHON_RUNNERS:
        return identity
    runs = [run for task in choice.tasks for run in choice.read(task).of_kind("test")]
    spellings = {tuple(suites.selection(run)) for run in runs if suites.identity(run) == identity}
    return (identity, choice.test_files(command)) if len(spellings) > 1 else identity


def order_builds(choice: Choice) -> None:
    """A check that CI only ever runs after a build may need its output."""
    built: dict[str, list[Task]] = {}  # so far, in each job
    after: dict[Task, list[Task]] = {}
    for step in choice.survey.ci_steps:
        reading, earlier = choice.read(step.task), built.setdefault(step.job, [])
        builds = [task for task in reading.own_calls if task.name == "build"]
        for task in (step.task, *reading.calls) if not builds else ():
            after[task] = [build for build in after.get(task, earlier) if build in earlier]
        earlier += [build for build in builds if build not in earlier]
    for task in choice.tasks:
        parts = [task, *choice.read(task).calls]
        _need(choice, task, [build for part in parts for build in after.get(part, ())])
    for main, suite in choice.suites.items():
        of_ci = [
            build
            for step, builds in after.items()
            if main in choice.covered_by.get(step, ())
            for build in builds
        ]
        _need(choice, main, of_ci if main.runner == "config" else [])
        _need(choice, suite, choice.needs.get(main, []))


def _need(choice: Choice, task: Task, builds: Sequence[Task]) -> None:
    reading = choice.read(task)
    is_within_a_build = task.name == "build" or any(task in choice.read(build).calls for build in builds)
    if reading.of_kind("test", "check") and not is_within_a_build:
        needs = [build for build in (*choice.needs.get(task, ()), *builds) if build not in reading.calls]
        if needs:
            choice.needs[task] = list(dict.fromkeys(needs))
