"""Add the checks that a project is set up for, and has no task for."""

from __future__ import annotations

import shlex

from gates.catalog.discover import environments, tools
from gates.catalog.discover.choosing.choice import INSTALLING_RUNNERS, Choice
from gates.catalog.discover.model import Command, Task
from gates.catalog.discover.project import NOT_FOUND

_PYTHON_FORMATTERS = ("black", "ruff format")
_NO_CACHES = {"RUFF_NO_CACHE": "true", "MYPY_CACHE_DIR": "/dev/null"}


def add_configured_tools(choice: Choice) -> None:
    has_own_checks = any(choice.read(task).of_kind("check") for task in choice.wanted)
    own_tasks = list(choice.tasks)
    for task in choice.survey.inferred:
        command = choice.read(task).commands[0]
        others = choice.wanted if command.kind == "check" else own_tasks
        if any(_does_the_job(choice, each, command) for other in others for each in choice.read(other).work):
            continue
        if command.kind in ("fix", "build"):
            choice.decide(task, "it rewrites files" if command.kind == "fix" else "it is not a check")
        else:
            choice.decide(
                task, _why_not_today(choice, task) if has_own_checks and command.kind != "test" else ""
            )


def _does_the_job(choice: Choice, command: Command, inferred: Command) -> bool:
    if command.folder not in (inferred.folder, "."):
        return False
    for family in (tools.PYTHON_RUNNERS, _PYTHON_FORMATTERS):
        if inferred.tool in family:
            return command.tool in family and (
                command.kind != "test" or _finds_tests_in(choice, command, inferred.folder)
            )
    return command.tool == inferred.tool


def _finds_tests_in(choice: Choice, run: Command, folder: str) -> bool:
    """pytest at the top of a workspace finds a member's tests, unless it is told where to look."""
    return run.folder == folder or any(file.startswith(f"{folder}/") for file in choice.test_files(run))


def add_format_checks(choice: Choice) -> None:
    """For each formatter or linter that only ever rewrites, a task that has it check."""
    checked = {tool for task in choice.wanted for tool in choice.read(task).tools}
    for task in [each for each in choice.tasks if each.runner not in ("ci", *INSTALLING_RUNNERS)]:
        for command in choice.read(task).of_kind("fix"):
            words = tools.as_check(command)
            if words and command.tool not in checked and not any("$" in word for word in words):
                checked.add(command.tool)
                start = environments.launch(choice.survey.folder(command.folder), words[0])
                run = f"{start} {shlex.join(words[1:])}"
                name = "format-check" if command.tool in tools.FORMATTERS else f"{words[0]}-check"
                check = Task("config", name, run, (run,), command.folder, "Check without rewriting")
                choice.decide(check, _why_not_today(choice, check))


def _why_not_today(choice: Choice, task: Task) -> str:
    """A check that nothing has enforced must not turn a green project red, so it is tried."""
    program = choice.read(task).commands[0].tool.split()[0]
    script = environments.without_manager(task.run)  # which would install packages
    folder = choice.survey.folder(task.folder)
    status = folder.run(["bash", "-o", "pipefail", "-c", script], _NO_CACHES).returncode
    if status == NOT_FOUND:
        return f"nothing ran it before, and it could not be tried: {program} is not installed"
    return "nothing ran it before, and it fails today" if status else ""
