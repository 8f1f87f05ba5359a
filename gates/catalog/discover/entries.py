"""Write the chosen tasks as entries, and say what became of each."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from gates.catalog import placeholders
from gates.catalog.discover import suites, tools
from gates.catalog.discover.choosing.choice import INSTALLING_RUNNERS, Choice
from gates.catalog.discover.model import Proposal, Row, Task
from gates.catalog.discover.reading import Reading

# The project's own noxfile may register the entries beside its sessions.
_PREFIXED = ("tox", "nox", "pre-commit")
_REPORT_ADVICE = {
    "go test": "run it as `gotestsum --junitfile {report}`",
    "cargo test": "cargo-nextest can write one",
}


def propose(choice: Choice) -> Proposal:
    names = _names(choice)
    proposal = Proposal(tools={tool for task in choice.tasks for tool in choice.read(task).tools})
    if any(suites.enforces_coverage(choice.survey.root, choice.read(task).work) for task in choice.tasks):
        proposal.tools.add("coverage")  # also where pytest-cov starts it
    for task in (task for task in choice.tasks if task in names):
        keys = proposal.entries[names[task]] = _keys(choice, task, names)
        if task in choice.check and "report" not in keys and "{report}" not in keys["run"]:
            proposal.notes += _no_report(task, choice.read(task), names[task])
    if choice.check:
        needs = [names[task] for task in choice.check]
        proposal.entries["check"] = {"description": "Everything that a change must pass", "needs": needs}
    _add_suites(proposal, choice, names)
    if "check-manifest" in proposal.tools:
        proposal.notes.append("check-manifest will name the new files; exclude them in MANIFEST.in")
    proposal.rows = list(dict.fromkeys([*_rows(choice, names), *choice.survey.rows]))
    return proposal


def _no_report(task: Task, reading: Reading, name: str) -> Iterator[str]:
    if reading.of_kind("test") or ("test" in task.name and reading.kinds != {"check"}):
        advice = [_REPORT_ADVICE[tool] for tool in reading.tools & _REPORT_ADVICE.keys()]
        remedy = advice[0] if advice else "have it write JUnit XML to {report}"
        yield f"`{name}` gives no test report, so it would pass with no tests; {remedy}"


def _names(choice: Choice) -> dict[Task, str]:
    """For the tasks that become entries. A name that is taken gets its runner in front."""
    needed = [need for needs in choice.needs.values() for need in needs]
    used = [*choice.check, *choice.suites.values(), *choice.hooks, *needed]
    offered = [task for task in choice.tasks if task.folder == "." and task.runner != "ci"]
    names: dict[Task, str] = {}
    taken = {"check"}
    for task in dict.fromkeys([*choice.main_tests, *offered, *used]):
        name = re.sub(r"[^\w.:+-]+", "-", _wished_name(choice, task)).lstrip(".:+-")[:80]
        numbered = (f"{task.runner}-{name}-{number}" for number in range(2, len(choice.tasks) + 3))
        options = (name, f"{task.runner}-{name}", *numbered)
        names[task] = next(each for each in options if each and _as_task(each) not in taken)
        taken.add(_as_task(names[task]))
    return names


def _wished_name(choice: Choice, task: Task) -> str:
    name = task.name
    if task in choice.main_tests and task.runner in ("ci", *_PREFIXED):
        name = "test"
    elif task.runner == "ci":
        name = choice.read(task).of_kind("test", "check", "build")[0].tool.removesuffix(" check")
    elif task.runner in _PREFIXED:
        name = "pre-commit" if task.labels else f"{task.runner}:{name}"
    return name if task.folder == "." else f"{os.path.basename(task.folder)}:{name}"


def _as_task(name: str) -> str:
    return re.sub(r"[._]", "-", name)  # as Invoke spells it


def _keys(choice: Choice, task: Task, names: dict[Task, str]) -> dict[str, Any]:
    reading = choice.read(task)
    runners = {command.tool for command in reading.of_kind("test")}
    is_plain_pytest = task.runner == "config" and " -m pytest" in task.run
    is_judging = task in (*choice.wanted, *choice.suites.values(), *choice.covered_by)
    by_name = "unknown" if is_judging else tools.kind_of_name(task.name)
    is_destructive = "destructive" in (*reading.kinds, by_name)
    is_endless = "endless" in (*reading.kinds, by_name) and not is_destructive
    # Most of pre-commit's hooks can rewrite.
    fixes = "fix" in (*reading.kinds, by_name) or choice.involves(task, "pre-commit")
    installs = choice.involves(task, *INSTALLING_RUNNERS)
    is_reported = runners.intersection(tools.REPORTING) and not (is_endless or is_plain_pytest)
    by_test = runners == {"pytest"} and not installs and not fixes
    keys = {
        "description": " ".join(task.description.split())[:100],
        "run": _literal(task.run) + " --junitxml={report}" * is_plain_pytest + " {args}" * task.takes_args,
        "cwd": task.folder != "." and task.folder,
        "env": {name: _literal(value) for name, value in task.env.items()},
        "needs": [names[need] for need in choice.needs.get(task, ())],
        "report": is_reported and "auto",
        "cache": is_judging and _is_repeatable(reading) and ("tests" if by_test else True),
        "fixes": fixes,
        "locks": installs and ["packaging"],  # two builds of one package share its `build` folder
        "confirm": is_destructive,
        "interactive": is_endless,
        "hooks": task in choice.hooks and [choice.hooks[task]],
    }
    return {key: value for key, value in keys.items() if value}


def _literal(text: str) -> str:
    """Another tool's text, in which braces are no placeholders."""
    return placeholders.PLACEHOLDER.sub(lambda match: f"{{{match[0]}}}" if match["name"] else match[0], text)


def _is_repeatable(reading: Reading) -> bool:
    """The cache cannot see the network, nor restore what a build or an unknown program makes."""
    kinds = {command.kind for command in reading.commands} - {"plumbing", "coverage"}
    is_online = any(map(tools.is_online, reading.tools))
    return bool(kinds) and kinds <= {"test", "check"} and not is_online


def _add_suites(proposal: Proposal, choice: Choice, names: dict[Task, str]) -> None:
    reasons = []
    runs = {main: choice.read(suite).of_kind("test")[0] for main, suite in choice.suites.items()}
    for main, run in runs.items():
        folders = [each.folder for each in runs.values()]
        tests = suites.test_globs(choice.survey.folder(run.folder), run.tool, folders)
        if run.tool not in tools.PROVABLE:
            reasons.append(f"{run.tool} gives no report that tells a failed assertion from a crash")
        elif not tests:
            reasons.append(f"no test files were found for `{names[main]}`")
        else:
            proposal.suites[names[main]] = {"command": names[choice.suites[main]], "tests": tests}
    if not choice.suites:
        reasons.append("no task runs a known test runner")
    lacking = "a suite is missing from `prove`" if proposal.suites else "there is no `prove` suite"
    proposal.notes += [f"{lacking}: {reason}" for reason in dict.fromkeys(reasons)]


def _rows(choice: Choice, names: dict[Task, str]) -> Iterator[Row]:
    for task in choice.tasks:
        label = task.run if task.runner == "config" else task.label
        if task in choice.check:
            for each in task.labels or [label]:
                yield Row(each, "in check", names[task])
        elif task in choice.covered_by:
            others = ", ".join(names[other] for other in choice.covered_by[task])
            for each in task.labels or [label]:
                yield Row(each, "covered", f"by {others}")
        elif task in names:
            yield Row(label, "entry only", f"{names[task]}: {choice.aside.get(task, 'it is not a check')}")
        else:
            yield Row(label, "left out", choice.aside.get(task, "it is not a check"))
