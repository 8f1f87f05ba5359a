"""Put quick checks before a commit and the rest before a push, so that neither hook runs anything twice."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gates.catalog.discover import tools
from gates.catalog.discover.choosing.choice import INSTALLING_RUNNERS, Choice
from gates.catalog.discover.model import Command, Task


def fill(choice: Choice) -> None:
    running: dict[str, list[Command]] = {"pre-commit": [], "pre-push": []}
    for task in choice.survey.tasks:
        if task.runner == "pre-commit" and task.is_default:  # pre-commit itself goes on running these
            running["pre-commit" if task.labels else "pre-push"] += _run_by_pre_commit(choice, task)

    quick = sorted(
        (task for task in choice.wanted if _is_quick(choice, task)),
        key=lambda task: len(choice.read(task).work),
    )
    slow = [task for task in choice.check if _is_only_checks(choice, task) and task not in quick]
    for task in dict.fromkeys([*quick, *choice.main_tests, *slow]):
        work = choice.read(task).work
        is_done_at_commit = work and _tools(work) <= _tools(running["pre-commit"])
        if is_done_at_commit or choice.involves(task, "pre-commit"):
            continue
        for stage in ("pre-commit", "pre-push") if task in quick else ("pre-push",):
            if not any(_overlap(choice, one, other) for one in work for other in running[stage]):
                choice.hooks[task] = stage
                running[stage] += work
                break


def _run_by_pre_commit(choice: Choice, task: Task) -> Iterator[Command]:
    """It hands its tools the files of every folder. A local hook may also run tests."""
    for command in choice.read(task).work:
        yield from (replace(command, folder=folder.name) for folder in choice.survey.folders)
    entries = replace(task, hooks=(), script=tuple(hook.entry for hook in task.hooks))
    yield from choice.read(entries).of_kind("test")


def _tools(commands: Sequence[Command]) -> set[tuple[str, str]]:
    return {(command.tool, command.folder) for command in commands}


def _overlap(choice: Choice, one: Command, other: Command) -> bool:
    if one.tool == other.tool and one.folder == other.folder:
        return True
    if one.kind == other.kind == "test":
        may_share_files = _is_within(one.folder, other.folder) or _is_within(other.folder, one.folder)
        return may_share_files and bool(choice.test_files(one) & choice.test_files(other))
    return one.tool == other.tool and (_is_given(one, other.folder) or _is_given(other, one.folder))


def _is_given(command: Command, folder: str) -> bool:
    """As `eslint .` at the top of a workspace is given each member."""
    paths = [os.path.normpath(os.path.join(command.folder, word)) for word in command.args]
    return any(_is_within(folder, path) for path in paths)


def _is_within(inner: str, outer: str) -> bool:
    return outer == "." or f"{inner}/".startswith(f"{outer}/")


def _is_only_checks(choice: Choice, task: Task) -> bool:
    return choice.read(task).kinds <= {"test", "check", "coverage"} or tools.is_usual_check(task.name)


def _is_quick(choice: Choice, task: Task) -> bool:
    reading = choice.read(task)
    may_test = reading.of_kind("test", "build") or (
        task.name in ("test", "tests", "check") and reading.kinds != {"check"}
    )
    is_online = any(map(tools.is_online, reading.tools))
    is_slow = may_test or is_online or choice.involves(task, *INSTALLING_RUNNERS)
    return _is_only_checks(choice, task) and not is_slow and task not in choice.needs
