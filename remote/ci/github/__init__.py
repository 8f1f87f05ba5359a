"""A job of a GitHub workflow. `plan` reads its steps, and `run` takes them one by one on the box."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from gates.errors import suggestion

from ..model import CiJob
from ..source import Source
from . import plan, run, strategy
from .expressions import LATER
from .scope import ON_THE_BOX, Scope, github_context, inputs_context

_READ = ("steps", "env", "container", "defaults", "timeout-minutes", "strategy", "name", "runs-on")
# These say when GitHub runs a job, and what follows from it. None changes what its steps do.
_SCHEDULING = ("if", "needs", "permissions", "concurrency", "outputs", "continue-on-error")
_CONTAINER = ("image", "env", "options", "volumes")
_DEFAULT_SECONDS = 6 * 3600  # GitHub's limit for a job


def read(source: Source) -> CiJob:
    workflow = source.document.data
    job = _job(source)
    known = {"github": github_context(source), "runner": dict.fromkeys(ON_THE_BOX["runner"], LATER)}
    scope = Scope(source, source.document.path, {**known, "inputs": inputs_context(source)})
    scope.known |= strategy.contexts(scope, job)
    for key in job:
        if key not in (*_READ, *_SCHEDULING):
            scope.refuse(key, job, key, "only GitHub can act on it")
    source.passed_over += [key for key in _SCHEDULING if key in job]
    container = _container(scope, job)
    defaults: dict[str, Any] = {}
    for owner in (container, workflow, job):
        plan.check_variables(scope, owner)
        defaults |= scope.mapping(scope.mapping(owner, "defaults"), "run")
    steps = plan.steps_of(scope, job, defaults)
    every = list(plan.everything(steps))
    if not any(step.kind in ("run", "emulator") for step in every) and not source.refusals:
        scope.reject(
            job, "steps", f"`{source.job}` has no `run` step that could fail; name a job that has one"
        )
    image = plan.image_of(scope, container)
    uploads = [scope.mapping(step.written, "with").get("path") for step in every if step.kind == "upload"]
    return CiJob(
        source.job,
        functools.partial(run.play, scope, (container, workflow, job), steps),
        shown=tuple(line for step in every for line in _shown(step)),
        timeout=scope.time_limit(job) or _DEFAULT_SECONDS,
        image=image.name if image else None,
        artifacts=tuple(str(paths).strip() for paths in uploads),
    )


def _job(source: Source) -> Any:
    workflow = source.document.data
    job = workflow["jobs"].get(source.job)
    if not isinstance(job, dict):
        fix = suggestion(source.job, workflow["jobs"])
        raise source.error(workflow, "jobs", f"there is no job `{source.job}`; {fix}")
    if "uses" in job:
        fix = "name that file and one of its jobs under `ci`, and give each input as INPUTS_NAME in `env`"
        raise source.error(job, "uses", f"`{source.job}` calls the workflow {job['uses']}; {fix}")
    return job


def _container(scope: Scope, job: Any) -> Any:
    written = job.get("container")
    if not written or scope.source.ignores("container"):
        return {}
    container = {"image": written} if isinstance(written, str) else scope.mapping(job, "container")
    for key in container:
        if key not in _CONTAINER:
            scope.refuse(f"container:{key}", container, key, "only GitHub can act on it")
    return container


def _shown(step: plan.Step) -> Iterator[str]:
    when = f"  # if {step.written['if']}" if step.written.get("if") else ""
    if step.kind == "run":
        yield step.written["run"].strip() + when
    elif step.kind == "emulator":
        inputs = step.written.get("with")
        for key in plan.EMULATOR_SCRIPTS if isinstance(inputs, dict) else ():
            yield from (line + when for line in plan.lines_of(str(inputs.get(key) or "")))
    elif step.kind == "setup":
        yield f"# check that the box has what {step.action} installs"
