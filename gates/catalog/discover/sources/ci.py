"""The commands that a project's CI runs for each change."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gates.catalog.discover.model import Row, Task
from gates.catalog.discover.project import Folder, listed, mapping
from gates.catalog.discover.sources import configured
from gates.errors import GatesError
from gates.formats import yamlfile

MAY_FAIL = "CI lets it fail"
_ELSEWHERE = "CI runs it in another repository"
_NEEDS_SERVICES = "it needs the services of its CI job"
_ON_A_CHANGE = {"pull_request", "merge_group", "workflow_call"}
_PREPARING_ACTION = r"^actions/|setup|cache|install|upload|download|toolchain|alls-green"
_SHARED_WORKFLOW = r"(?P<repository>.+)/\.github/workflows/(?P<file>.+)@.+"
_HOOK_ACTION = r"pre-commit/action|prek-action|pre-commit-uv"
_COMPOUND = r"(?m)^\s*(if|for|while|case|cd|export|source|\w+=\S*$|\w+=\$\()\b|<<"
_TASK_FROM_MATRIX = r"([^$]*)\$\{\{ *matrix\.([\w-]+) *\}\}"
_FLAKE8_CALL = r"(?:^|(?<=-m )|(?<=run ))flake8(?= |$)"
_EXPRESSION = r"\$\{\{.*?\}\}"


@dataclass(frozen=True)
class Step:
    job: str
    task: Task


def steps(root: Folder) -> Iterator[Step | Row]:
    workflows = [file for file in root.files if re.fullmatch(r"\.github/workflows/[^/]+\.ya?ml", file)]
    for file in (*workflows, *filter(root.has, [".gitlab-ci.yml"])):
        try:
            data = mapping(yamlfile.load(root.path / file, tags=["!reference"]).data)
        except GatesError as error:
            yield Row(file, "left out", f"it could not be read: {error}")
            continue
        for found in _github(file, data) if file in workflows else _gitlab(data):
            yield (
                replace(found, task=_for_a_used_checkout(root, found.task))
                if isinstance(found, Step)
                else found
            )


def _for_a_used_checkout(root: Folder, task: Task) -> Task:
    """CI's checkout is fresh. A developer's holds virtual environments."""
    if "flake8" not in task.run or "--extend-exclude" in task.run:
        return task
    option = configured.flake8_exclusion(root.below(task.folder))
    return replace(task, run=re.sub(_FLAKE8_CALL, lambda call: f"{call[0]} {option}", task.run))


def _github(file: str, workflow: dict[str, Any]) -> Iterator[Step | Row]:
    on = workflow.get("on")
    events = set(map(str, on if isinstance(on, dict) else listed(on)))
    push = mapping(on, "push")
    is_for_tags = "tags" in push and "branches" not in push
    if not events & _ON_A_CHANGE and ("push" not in events or is_for_tags):
        return
    for name, job in mapping(workflow, "jobs").items():
        job = mapping(job)
        if "environment" in job or re.search(
            r"refs/tags|'tag'|'release'|'schedule'|\.labels", str(job.get("if"))
        ):
            continue
        if shared := re.fullmatch(_SHARED_WORKFLOW, str(job.get("uses"))):
            what = f"ci {shared['repository']} {shared['file']}"
            yield Row(what, "left out", "a workflow of another repository; only CI runs it")
        default = mapping(job, "defaults", "run") or mapping(workflow, "defaults", "run")
        aside = _NEEDS_SERVICES if "services" in job else ""
        for step in map(mapping, listed(job.get("steps"))):
            action = str(step.get("uses") or "").partition("@")[0]
            checkout = mapping(step, "with") if action == "actions/checkout" else {}
            if _is_of_another_repository(checkout) and "path" not in checkout:
                aside = _ELSEWHERE
            script = "pre-commit run" if re.search(_HOOK_ACTION, action) else str(step.get("run") or "")
            if action and not script and not re.search(_PREPARING_ACTION, action):
                yield Row(
                    f"ci {'/'.join(action.split('/')[:2])}", "left out", "a GitHub action; only CI runs it"
                )
            folder = str(step.get("working-directory") or default.get("working-directory") or ".")
            env = {**mapping(workflow, "env"), **mapping(job, "env"), **mapping(step, "env")}
            may_fail = "true" in (job.get("continue-on-error"), step.get("continue-on-error"))
            for task in _tasks(script, folder, env, MAY_FAIL if may_fail else aside):
                if aside == _ELSEWHERE:
                    yield Row(task.label, "left out", _ELSEWHERE)
                    continue
                for_each_cell = _filled(task.run, mapping(job, "strategy", "matrix"))
                yield Step(f"{file}: {name}", replace(task, script=(*for_each_cell, *task.script)))


def _is_of_another_repository(checkout: dict[str, Any]) -> bool:
    """An expression such as `github.event.pull_request.head.repo.full_name` names this one, or its fork."""
    repository = str(checkout.get("repository", ""))
    return bool(repository) and not re.match(r"\$\{\{ *github\.", repository)


def _filled(line: str, matrix: dict[str, Any]) -> list[str]:
    """A line such as `npm run ${{ matrix.task }}`, once for each task that it stands for."""
    named = re.fullmatch(_TASK_FROM_MATRIX, line)
    if not named:
        return []
    included = [mapping(cell).get(named[2]) for cell in listed(matrix.get("include"))]
    values = [value for value in (*listed(matrix.get(named[2])), *included) if isinstance(value, str)]
    return [named[1] + value for value in dict.fromkeys(values)]


def _gitlab(pipeline: dict[str, Any]) -> Iterator[Step]:
    for name, job in pipeline.items():
        job = mapping(job)
        if "environment" in job or job.get("when") == "manual" or "tags" in listed(job.get("only")):
            continue
        aside = _NEEDS_SERVICES if "services" in job else ""
        env = {**mapping(pipeline, "variables"), **mapping(job, "variables")}
        lines = [line for item in listed(job.get("script")) for line in listed(item) if isinstance(line, str)]
        for task in _tasks(
            "\n".join(lines), ".", env, MAY_FAIL if job.get("allow_failure") == "true" else aside
        ):
            yield Step(name, task)


def _tasks(script: str, folder: str, variables: dict[str, Any], aside: str) -> Iterator[Task]:
    """One for each line, unless the lines depend on each other."""
    script = re.sub(r"[ \t]*\\\n\s*", " ", script).strip()
    plain = {
        name: str(value) for name, value in variables.items() if isinstance(value, str) and "$" not in value
    }
    env = {name: value for name, value in plain.items() if "COLOR" not in name}
    for text in [script] if re.search(_COMPOUND, script) else script.splitlines():
        text = text.strip()
        if not text or text.startswith("#"):
            continue
        why = aside or ("it uses CI's own variables" if "$" in text + folder else "")
        name = text.splitlines()[0] + (" ..." if "\n" in text else "")
        readable = re.sub(_EXPRESSION, "$CI", text)
        yield Task("ci", name, text, (readable,), os.path.normpath(folder), env=env, aside=why)
