"""A job of .gitlab-ci.yml."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gates.formats.yamlfile import Map
from gates.schema import seconds

from . import matrix
from .gitlab_merge import Pipeline, as_list, is_off
from .gitlab_variables import Variables
from .model import BASH_OR_SH, SCRIPT_FILE, WORKSPACE, CiJob, Image, NotRun, Script, left_out
from .source import Source
from .stage import Stage

_SCRIPTS = ("before_script", "script", "after_script")
_READ = (*_SCRIPTS, "image", "variables", "extends", "inherit", "timeout", "artifacts", "parallel")
# These say when and where GitLab runs a job, and what it keeps. None changes what the script does.
_SCHEDULING = (
    *("stage", "rules", "only", "except", "when", "start_in", "tags", "interruptible", "resource_group"),
    *("retry", "allow_failure", "cache", "coverage", "manual_confirmation"),
)
_REASONS = {
    "services": "no service container is started",
    "needs": "the artifacts of other jobs are not there",
    "dependencies": "the artifacts of other jobs are not there",
}
# GitLab's runner starts each script so. With its feature flag, it also checks the status after every line.
_PREAMBLE = "if set -o | grep pipefail >/dev/null; then set -o pipefail; fi; set -e +C"
_CHECK_FLAG = "FF_ENABLE_BASH_EXIT_CODE_CHECK"
_CHECK = 'gates_code=$?; if [ "$gates_code" -ne 0 ]; then exit "$gates_code"; fi'


class _Artifacts(NamedTuple):
    paths: list[str]
    when: str
    reports: list[str]  # these are kept after any ending


@dataclass(frozen=True)
class _Program:
    image: Image | None
    env: Mapping[str, str]
    script: str
    after_script: str | None
    artifacts: _Artifacts

    def play(self, stage: Stage) -> int:
        if self.image:
            stage.enter(self.image)
        status = 1
        try:
            status = self._run(stage, self.script, "running")
            if self.after_script:
                with contextlib.suppress(NotRun):  # it cannot change the verdict
                    self._run(stage, self.after_script, "failed" if status else "success")
            return status
        finally:
            paths, when, reports = self.artifacts
            if paths and when in ("always", "on_failure" if status else "on_success"):
                stage.declare(paths)
            if reports:
                stage.declare(reports)

    def _run(self, stage: Stage, text: str, job_status: str) -> int:
        env = {**self.env, "CI_JOB_STATUS": job_status}
        return stage.run(Script(text, f"{BASH_OR_SH} {SCRIPT_FILE}", env))


def read(source: Source) -> CiJob:
    pipeline = Pipeline(source)
    job = pipeline.job()
    _refuse_the_rest(pipeline, job)
    variables = Variables(pipeline, job, _cell(pipeline, job))
    lines = {key: _lines(pipeline, job, key) for key in _SCRIPTS}
    if not lines["script"]:
        raise pipeline.error(
            pipeline.data, source.job, f"`{source.job}` has no `script`; name a job that has one"
        )
    env = variables.words()
    for key, text in lines.items():
        variables.require("\n".join(text), job, key, but="\n".join(lines["before_script"] + text))
    checks_each_line = env.get(_CHECK_FLAG, "").lower() in ("true", "1")
    script = _script(lines["before_script"] + lines["script"], checks_each_line)
    after = _script(lines["after_script"], checks_each_line) if lines["after_script"] else None
    image, artifacts = _image(pipeline, job, variables), _artifacts(pipeline, job, variables)
    junit = pipeline.mapping(pipeline.mapping(job, "artifacts"), "reports").get("junit")
    return CiJob(
        source.job,
        _Program(image, env, script, after, artifacts).play,
        shown=tuple(line for key in _SCRIPTS for line in lines[key]),
        timeout=_timeout(pipeline, job),
        image=image.name if image else None,
        reports=tuple(_paths(junit, job, variables)),
        artifacts=(*artifacts.paths, *artifacts.reports),
    )


def _refuse_the_rest(pipeline: Pipeline, job: Map) -> None:
    for key, value in job.items():
        harmless = key == "needs" and all(
            isinstance(n, dict) and is_off(n.get("artifacts")) for n in as_list(value)
        )
        if key not in (*_READ, *_SCHEDULING) and value and not harmless:
            pipeline.refuse(job, key, _REASONS.get(key, "only GitLab can act on it"))
    pipeline.source.passed_over += [key for key in _SCHEDULING if job.get(key)]
    for owner in (job, pipeline.section("workflow")):
        for rule in as_list(owner.get("rules")):
            if isinstance(rule, dict) and rule.get("variables"):
                pipeline.refuse(
                    rule, "variables", "which rule applies depends on the pipeline", "rules:variables"
                )


def _cell(pipeline: Pipeline, job: Map) -> dict[str, str]:
    """The variables that `parallel` adds."""
    source, parallel = pipeline.source, job.get("parallel")
    if not parallel and source.matrix:
        pipeline.reject(
            pipeline.data, source.job, f"`{source.job}` has no matrix; remove `matrix` under `ci`"
        )
    if not parallel or source.ignores("parallel"):
        return {}
    groups = as_list(parallel.get("matrix")) if isinstance(parallel, dict) else []
    if not groups or not all(isinstance(group, dict) for group in groups):
        pipeline.refuse(job, "parallel", "the job would run once, and not in shares")
        return {}
    cells = [cell for group in groups for cell in matrix.product({key: as_list(group[key]) for key in group})]
    try:
        cell = matrix.choose(cells, source.matrix)
    except ValueError as error:
        pipeline.reject(job, "parallel", str(error))
        cell = cells[0] if cells else {}
    return {
        **{name: str(value) for name, value in cell.items()},
        "CI_JOB_NAME": f"{source.job}: [{', '.join(map(str, cell.values()))}]",
        "CI_NODE_INDEX": str(cells.index(dict(cell)) + 1 if cells else 1),
        "CI_NODE_TOTAL": str(len(cells)),
    }


def _lines(pipeline: Pipeline, job: Map, key: str) -> list[str]:
    lines = as_list(job.get(key))
    if not all(isinstance(line, str) for line in lines):
        pipeline.reject(job, key, f"a line of `{key}` is not text; put quotes around a line that holds `: `")
    texts = [str(line).strip() for line in lines]
    return [text for text in texts if not pipeline.source.ignores(text)]


def _script(lines: list[str], checks_each_line: bool) -> str:
    """As GitLab's runner writes it: one script, so an `if` may span lines, and `set -e` decides what ends it."""
    text = [_PREAMBLE]
    for line in lines:
        text += [f"printf '$ %s\\n' {shlex.quote(line)}", line, *([_CHECK] if checks_each_line else [])]
    return "\n".join(text) + "\n"


def _image(pipeline: Pipeline, job: Map, variables: Variables) -> Image | None:
    image = job.get("image")
    if not image or pipeline.source.ignores("image"):
        return None
    details: Any = image if isinstance(image, dict) else {"name": image}
    for key in sorted(set(details) - {"name", "entrypoint", "pull_policy"}):
        pipeline.refuse(details, key, "put its flags under the runner's `container`", f"image:{key}")
    if not isinstance(details.get("name"), str):
        pipeline.reject(job, "image", "`image` needs a name")
        return None
    written = details.get("entrypoint")
    entrypoint = None if written is None else tuple(map(str, as_list(written)))
    return Image(variables.text(details["name"], job, "image"), entrypoint)


def _artifacts(pipeline: Pipeline, job: Map, variables: Variables) -> _Artifacts:
    written = pipeline.mapping(job, "artifacts")
    if written.get("untracked") and not is_off(written["untracked"]):
        pipeline.source.omitted["untracked"] = left_out("`artifacts:untracked`; name those files in `fetch`")
    paths = _paths(written.get("paths"), job, variables)
    paths += [f"!{path}" for path in _paths(written.get("exclude"), job, variables) if paths]
    reports = pipeline.mapping(written, "reports").values()
    files = [report.get("path") if isinstance(report, dict) else report for report in reports]
    return _Artifacts(paths, written.get("when") or "on_success", _paths(files, job, variables))


def _paths(written: Any, job: Map, variables: Variables) -> list[str]:
    texts = [variables.text(str(path), job, "artifacts", in_glob=True) for path in as_list(written)]
    return [text.replace(WORKSPACE, ".").removeprefix("./") for text in texts]


def _timeout(pipeline: Pipeline, job: Map) -> float:
    try:
        return seconds(re.sub(r"([smhd])[a-z]*,?", r"\1", str(job.get("timeout") or "1h").lower()))
    except ValueError:
        message = f"`{job['timeout']}` is not a length of time; write it like `1h 30m`"
        pipeline.reject(job, "timeout", message)
        return 0
