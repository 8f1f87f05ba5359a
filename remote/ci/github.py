"""A job of a GitHub workflow: its `run` steps and its container."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import Any, Literal

from gates.errors import suggestion

from .model import WORKSPACE, CiJob, Script, Source, is_variable, words

_JOB = ("steps", "env", "container", "defaults", "timeout-minutes")
# These say when and where GitHub runs a job. None changes what its steps do.
_SCHEDULING = ("name", "runs-on", "if", "needs", "permissions", "concurrency", "outputs", "continue-on-error")
_SETTINGS = ("shell", "working-directory", "continue-on-error")
_STEP = ("run", "name", "id", "env", "if", *_SETTINGS)
# Sync, the warm folder and fetch do the work of these.
_REPLACED = ("actions/checkout", "actions/cache", "actions/upload-artifact")
_WHEN: Mapping[str, Literal["success", "failure", "always"]] = {
    "success()": "success",
    "failure()": "failure",
    "always()": "always",
    "!cancelled()": "always",
    "success()||failure()": "always",
}
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)


def read(source: Source) -> CiJob:
    workflow = source.document.data
    job = workflow["jobs"].get(source.job)
    if not isinstance(job, dict):
        raise source.error(
            workflow, "jobs", f"there is no job `{source.job}`; {suggestion(source.job, workflow['jobs'])}"
        )
    _refuse_the_rest(source, job, (*_JOB, *_SCHEDULING))
    sha, branch = source.commit()
    github = {
        "workspace": WORKSPACE,
        "sha": sha,
        "ref_name": branch,
        "ref": f"refs/heads/{branch}",
        "job": source.job,
    }
    context = {f"github.{name}": value for name, value in github.items()}
    context |= {
        f"{kind}.{name}": value for name, value in source.given.items() for kind in ("secrets", "vars", "env")
    }
    env = {
        "CI": "true",
        **{f"GITHUB_{name.upper()}": value for name, value in github.items()},
        **source.given,
    }
    container = job.get("container") if "container" not in source.ignore else None
    container = {"image": container} if isinstance(container, str) else container or {}
    if not isinstance(container, dict):
        raise source.error(job, "container", "`container` takes an image, or a mapping with `image`")
    _refuse_the_rest(source, container, ("image", "env", "options", "volumes"), "container:")
    for owner in (container, workflow, job):
        env |= (own := _env(source, owner, context))
        context |= {f"env.{name}": value for name, value in own.items()}
    defaults: dict[str, Any] = {}
    for owner in (workflow, job):
        defaults |= _mapping(source, _mapping(source, owner, "defaults"), "run")
    steps = job.get("steps")
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise source.error(workflow["jobs"], source.job, f"`{source.job}` needs `steps`, a list of mappings")
    scripts = [
        script for step in steps if (script := _step(source, step, defaults, context, bool(container)))
    ]
    if not any(script.counts and script.when != "failure" for script in scripts):
        raise source.error(
            job, "steps", f"`{source.job}` has no `run` step that could fail; name a job that has one"
        )
    minutes = _text(source, job, "timeout-minutes", context) or "360"
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", minutes):
        raise source.error(job, "timeout-minutes", "`timeout-minutes` takes a number")
    image = _text(source, container, "image", context) or None
    options = _options(source, container, context)
    return CiJob(source.job, tuple(scripts), words(env), image, (), options, float(minutes) * 60)


def _step(
    source: Source, step: Any, defaults: Mapping[str, Any], context: Mapping[str, str], contained: bool
) -> Script | None:
    if "uses" in step:
        action = str(step["uses"]).partition("@")[0]
        elsewhere = {"path", "repository", "ref"} & set(step.get("with") or ())
        if action not in _REPLACED or (action == "actions/checkout" and elsewhere):
            source.refuse(action, step, "uses", "actions are not run")
        return None
    _refuse_the_rest(source, step, _STEP)
    if not isinstance(step.get("run"), str):
        raise source.error(step, next(iter(step), ""), "a step needs `run` or `uses`")
    condition = re.sub(r"\s|\$\{\{|\}\}", "", str(step.get("if") or "success()"))
    if condition not in _WHEN:
        source.refuse("if", step, "if", f"`{step['if']}` depends on the workflow's run")
    env = _env(source, step, context)
    context = {**context, **{f"env.{name}": value for name, value in env.items()}}
    settings = {key: _text(source, step if key in step else defaults, key, context) for key in _SETTINGS}
    if settings["shell"] not in ("", "bash", "sh", "python"):
        raise source.error(
            step, "shell", f"`shell: {settings['shell']}` cannot be honoured; use bash, sh or python"
        )
    return Script(
        _text(source, step, "run", context),
        (step["run"].strip(),),
        settings["shell"] or ("sh" if contained else "github"),
        _WHEN.get(condition, "success"),
        settings["continue-on-error"].lower() != "true",
        settings["working-directory"] or ".",
        words(env),
    )


def _refuse_the_rest(source: Source, node: Any, known: tuple[str, ...], prefix: str = "") -> None:
    for key in node:
        if key not in known:
            source.refuse(prefix + key, node, key, "only GitHub can act on it")


def _mapping(source: Source, owner: Any, key: str) -> Any:
    if not isinstance(value := owner.get(key) or {}, dict):
        raise source.error(owner, key, f"`{key}` takes a mapping of `key: value`")
    return value


def _env(source: Source, owner: Any, context: Mapping[str, str]) -> dict[str, str]:
    written = _mapping(source, owner, "env")
    for name in written:
        if not is_variable(name):
            raise source.error(written, name, f"a shell cannot hold the variable `{name}`; rename it")
    return {
        name: source.given[name] if name in source.given else _text(source, written, name, context)
        for name in written
    }


def _text(source: Source, owner: Any, key: str, context: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in context:
            given = match[1].startswith(("secrets.", "vars.", "env."))
            source.refuse(
                match[1], owner, key, "give it in `env` or `pass_env`" if given else "only GitHub knows it"
            )
        return context.get(match[1], "")

    if not isinstance(text := owner.get(key) or "", str):
        raise source.error(owner, key, f"`{key}` takes text")
    return _EXPRESSION.sub(value, text)


def _options(source: Source, container: Any, context: Mapping[str, str]) -> tuple[str, ...]:
    try:
        options = shlex.split(_text(source, container, "options", context))
    except ValueError as error:
        raise source.error(container, "options", f"`options` cannot be split: {error}") from None
    volumes = container.get("volumes") or []
    volumes = volumes if isinstance(volumes, list) else [volumes]
    return *options, *(
        f"--volume={_text(source, {'volumes': volume}, 'volumes', context)}" for volume in volumes
    )
