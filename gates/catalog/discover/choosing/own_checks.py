"""Tell the checks that a project holds each change to from its other tasks."""

from __future__ import annotations

from gates.catalog.discover import tools
from gates.catalog.discover.choosing.choice import INSTALLING_RUNNERS, OPTIONAL, Choice
from gates.catalog.discover.model import Task
from gates.catalog.discover.reading import Reading
from gates.catalog.discover.sources.ci import MAY_FAIL


def add(choice: Choice) -> None:
    read = choice.read
    steps: dict[tuple[str, str], Task] = {}
    for each in choice.survey.ci_steps:
        steps.setdefault((each.task.folder, each.task.run), each.task)
    run_by_ci = {task for step in steps.values() if step.aside != MAY_FAIL for task in read(step).own_calls}
    has_ci = any(read(step).of_kind("test", "check") for step in steps.values())

    for task in choice.survey.tasks:
        is_enforced = task.is_default or task in run_by_ci
        why_not = task.aside or _why_no_check(choice, task, is_enforced)
        choice.decide(task, why_not or ("" if is_enforced else _why_optional(choice, task, has_ci)))
    for step in steps.values():
        if _does_more_than_call(choice, step):
            choice.decide(step, step.aside or _why_only_ci(read(step)))
    for chain in list(choice.wanted):
        _add_parts(choice, chain)


def _why_no_check(choice: Choice, task: Task, is_enforced: bool) -> str:
    if task.runner == "pre-commit":
        return ""
    kinds, by_name = choice.read(task).kinds, tools.kind_of_name(task.name)
    if "destructive" in kinds or by_name == "destructive":
        return "it deletes or publishes"
    if "endless" in kinds or (by_name == "endless" and not (is_enforced and "test" in kinds)):
        return "it does not end by itself"
    is_enforced_check = is_enforced and by_name == "check"
    if ("fix" in kinds and not is_enforced_check) or (by_name == "fix" and kinds != {"check"}):
        return "it rewrites files"
    if kinds == {"coverage"}:
        return "it reads the coverage of an earlier run"
    if kinds & {"test", "check"} or by_name == "check":
        return ""
    if by_name == "unknown" and "unknown" in kinds and _is_chosen_default(choice, task):
        return ""
    # A build that CI runs is a check too: it has to succeed.
    return "" if is_enforced and (by_name == "build" or "build" in kinds) else "it is not a check"


def _is_chosen_default(choice: Choice, task: Task) -> bool:
    """Where a noxfile chooses none, all its sessions are defaults, also one that raises the version."""
    if task.runner == "nox" and task.is_default:
        sessions = [each for each in choice.survey.tasks if each.runner == "nox" and not each.aside]
        return not all(each.is_default for each in sessions)
    return task.runner == "tox" and task.is_default


def _why_optional(choice: Choice, task: Task, has_ci: bool) -> str:
    """For a check that neither CI nor its own runner starts. With no CI, every plain check is taken."""
    reading = choice.read(task)
    if not tools.is_usual_check(task.name) or task.runner in INSTALLING_RUNNERS:
        return OPTIONAL if has_ci or reading.kinds - {"check"} else ""
    if has_ci and reading.of_kind("setup"):
        return "it installs packages, and CI does not run it"
    at_top = {
        each.tool for other in choice.survey.tasks for each in choice.read(other).work if each.folder == "."
    }
    is_done_from_the_top = task.folder != "." and reading.tools and reading.tools <= at_top
    return OPTIONAL if has_ci and is_done_from_the_top else ""


def _does_more_than_call(choice: Choice, step: Task) -> bool:
    reading = choice.read(step)
    called = {command for task in reading.calls for command in choice.read(task).commands}
    return any(command not in called for command in reading.work)


def _why_only_ci(reading: Reading) -> str:
    is_harmless = not reading.of_kind("fix", "setup", "destructive", "endless")
    is_check = reading.kinds & {"test", "check"} or reading.tools.intersection(tools.DOCS_BUILDERS)
    return "" if is_check and is_harmless else "only CI runs it"


def _add_parts(choice: Choice, chain: Task) -> None:
    """The quick parts of a chain of checks can run before a commit. With a build in it, the order matters."""
    if choice.read(chain).kinds <= {"test", "check", "coverage"}:
        for part in choice.read(chain).calls:
            if choice.read(part).of_kind("test", "check") and not part.aside:
                choice.decide(part)
