"""Take a GitHub job's steps one by one. Each expression is evaluated when its step is reached, as on GitHub."""

from __future__ import annotations

import functools
import posixpath
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gates.findings import Finding

from ...steps import device
from ...sync import artifacts, box_files
from ..model import SCRIPT_FILE, Image, NotRun, Script, left_out, words
from ..stage import STEP_TIMED_OUT, Stage
from . import files, plan, tools
from .expressions import LATER
from .plan import Step
from .scope import Scope, triggers, variable_for

_ARCHITECTURES = {"x86_64": "X64", "amd64": "X64", "aarch64": "ARM64", "arm64": "ARM64", "i686": "X86"}
# By the first word of a runner's label.
_SYSTEMS = {"ubuntu": "Linux", "linux": "Linux", "macos": "macOS", "windows": "Windows"}
_STEP_FILES = ("env", "path", "output", "step_summary")
_ANIMATIONS = ("window_animation_scale", "transition_animation_scale", "animator_duration_scale")
_PLAIN_SH = f"sh {SCRIPT_FILE}"
_SDK_TOOLS = '"${ANDROID_HOME:+$ANDROID_HOME/platform-tools:}"'  # the emulator's action puts adb on PATH


@dataclass(frozen=True)
class Ended:
    status: int = 0
    outputs: Mapping[str, str] = field(default_factory=dict)


def play(planned: Scope, owners: Sequence[Any], steps: Sequence[Step], stage: Stage) -> int:
    """`owners` are the container, the workflow and the job, each of which may have an `env`."""
    scope = replace(planned, known=_on_the_box(planned, stage), env=dict(planned.source.given), steps={})
    scope.has_failed, scope.hash_files = False, functools.partial(files.hash_files, stage.link)
    for owner in owners:
        scope.env |= scope.variables(owner)
    if image := image_of(scope, owners[0]):
        stage.enter(image)
    stage.findings += _other_system(scope, owners[-1])
    job = _Job(stage, scope.env, is_contained=bool(image))
    status = job.take(steps, scope, {})
    if job.lacking:
        raise NotRun(*job.lacking)
    if not status and not job.has_judged:
        raise NotRun(Finding("ci:not-run", "run: every step that could fail was skipped"))
    return status


def image_of(scope: Scope, container: Any) -> Image | None:
    """An image that comes out empty means no container, as on GitHub."""
    try:
        options = shlex.split(scope.text(container, "options"))
    except ValueError as error:
        scope.reject(container, "options", f"`options` cannot be split: {error}")
        options = []
    volumes = container.get("volumes") or []
    for volume in volumes if isinstance(volumes, list) else [volumes]:
        options.append(f"--volume={scope.text({'volumes': volume}, 'volumes')}")
    name = container["image"] if scope.value(container, "image") is LATER else scope.text(container, "image")
    return Image(name, options=tuple(options), is_kept=True) if name else None


def lines_of(script: str) -> list[str]:
    """The emulator's action gives each line of its script a shell of its own."""
    return [line for line in map(str.strip, script.splitlines()) if line and not line.startswith("#")]


def _other_system(scope: Scope, job: Any) -> list[Finding]:
    """`runs-on` only schedules the job, so what it reads need not be known."""
    lenient = replace(scope, source=replace(scope.source, refusals={}))
    written, system = job.get("runs-on"), scope.known["runner"]["os"]
    findings = []
    for each in written if isinstance(written, list) else [written]:
        label = lenient.text({"runs-on": each}, "runs-on")
        if _SYSTEMS.get(label.lower().partition("-")[0], system) != system:
            findings.append(left_out(f"`runs-on: {label}`, because the box runs {system}", "medium"))
    return findings


def _on_the_box(scope: Scope, stage: Stage) -> dict[str, Any]:
    link, folder = stage.link, stage.folder
    github = {"workspace": link.tree, "event_path": f"{folder}/event.json", "action": "", "action_path": ""}
    github |= {name: f"{folder}/{name}" for name in _STEP_FILES}
    runner = {
        "os": "macOS" if link.system == "Darwin" else link.system,
        "arch": _ARCHITECTURES.get(link.machine, link.machine.upper()),
        "name": link.name,
        "temp": f"{folder}/temp",
        "tool_cache": f"{folder}/tools",
        "environment": "self-hosted",
        "debug": scope.source.given.get("RUNNER_DEBUG", ""),
    }
    link.tell("mkdir", runner["temp"])
    link.tell("mkdir", runner["tool_cache"])
    link.tell("write", github["event_path"], "{}")
    return {**scope.known, "github": scope.known["github"] | github, "runner": runner}


class _Job:
    def __init__(self, stage: Stage, env: dict[str, str], *, is_contained: bool) -> None:
        self._stage, self._env, self._is_contained = stage, env, is_contained
        self._path: list[str] = []  # what steps have put first on PATH
        self.has_judged = False  # a script has run whose failure would have counted
        self.lacking: list[Finding] = []

    def take(self, steps: Sequence[Step], scope: Scope, around: Mapping[str, str]) -> int:
        """The status of the first step whose failure counts. `around` is the `env` of a composite's step."""
        status = 0
        for step in steps:
            scope.env = {**self._env, **around}
            outcome, conclusion, ended = "skipped", "skipped", Ended()
            if self._is_due(step, scope):
                ended, counts = self._take(step, scope)
                outcome = "failure" if ended.status else "success"
                conclusion = outcome if counts else "success"
            if conclusion == "failure":
                status, scope.has_failed = status or ended.status, True
            if name := step.written.get("id"):
                scope.steps[name] = {"outcome": outcome, "conclusion": conclusion, "outputs": ended.outputs}
        return status

    def _is_due(self, step: Step, scope: Scope) -> bool:
        # Once a tool is lacking, only the other tools are looked for, so that all are named at once.
        if step.kind == "skipped" or (self.lacking and step.kind not in ("setup", "composite")):
            return False
        if step.kind == "passed over":
            return not scope.has_failed
        own = scope.variables(step.written)
        scope.env |= own
        holds = scope.holds(step.written)
        _require_evaluated(scope)
        is_for_failures = replace(scope, has_failed=True).holds(step.written)
        if not holds and not scope.has_failed and not is_for_failures:
            self._stage.findings.append(left_out(f"`{step.title}`, because `{step.written['if']}` is false"))
        return bool(holds)

    def _take(self, step: Step, scope: Scope) -> tuple[Ended, bool]:
        """How it ended, and whether a failure counts."""
        written = step.written
        counts = scope.text(written, "continue-on-error").lower() != "true"
        inputs = {key: scope.text(scope.mapping(written, "with"), key) for key in step.inputs}
        seconds = scope.time_limit(written)
        _require_evaluated(scope)
        scope.known["github"]["action"] = str(written.get("id") or "__run")
        take = {
            "run": self._script,
            "emulator": self._emulator,
            "setup": self._setup,
            "upload": self._upload,
            "composite": self._composite,
        }
        had_judged = self.has_judged
        with self._stage.limited(seconds) as limit:
            ended = take[step.kind](step, scope, inputs) if step.kind in take else Ended()
        if limit and limit.is_spent:  # a composite's own step may have allowed it
            ended = replace(ended, status=STEP_TIMED_OUT)
        self.has_judged = (self.has_judged or step.kind in ("run", "emulator")) if counts else had_judged
        if ended.status and not counts:
            message = f"`{step.title}` exited with status {ended.status}, which `continue-on-error` allows"
            self._stage.findings.append(Finding("ci:allowed", message, "low"))
        return ended, counts

    def _script(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        text, shell, cwd = (scope.text(step.written, key) for key in ("run", "shell", "working-directory"))
        try:
            script = Script(text, plan.shell_words(shell, self._is_contained), self._variables(scope), cwd)
        except ValueError as error:
            raise NotRun(Finding("ci:not-run", f"run: {error}")) from None
        return self._run(scope, script, step.written["run"].strip())

    def _emulator(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        stage, source = self._stage, scope.source
        if stage.link.runner.device:
            what = f"the emulator of `{step.title}`, for which the warm device stands in"
        else:
            what = f"the emulator of `{step.title}`, although the runner has no `device`"
        stage.findings.append(left_out(what + _unused_inputs(step), "medium"))
        env = self._variables(scope, _SDK_TOOLS)
        if (warm := stage.link.runner.device) and warm.android:
            self._prepare_android(inputs, "api-level" in source.ignore)
            env["EMULATOR_PORT"] = str(warm.port)
        outputs: dict[str, str] = {}
        for line in [line for key in plan.EMULATOR_SCRIPTS for line in lines_of(inputs[key])]:
            if line in source.ignore:
                stage.findings.append(left_out(f"`{line}`, which is in `ignore`", "medium"))
                continue
            ended = self._run(scope, Script(line, _PLAIN_SH, env, inputs["working-directory"]), line)
            outputs |= ended.outputs
            if ended.status:
                return Ended(ended.status, outputs)
        return Ended(0, outputs)

    def _prepare_android(self, inputs: Mapping[str, str], any_level_will_do: bool) -> None:
        link, wanted = self._stage.link, inputs["api-level"]

        def ask(*role: str) -> str:
            return link.quietly(replace(device.preset(link, *role), timeout=30), spare=True)[1]

        level = ask("api-level")
        if level.isdigit() and wanted.isdigit() and level != wanted:
            fault = f"the job asks for API level {wanted}, and the device has {level}"
            if not any_level_will_do:
                fix = "choose another `matrix` cell or runner, or add `api-level` to `ignore` under `ci`"
                raise NotRun(Finding("ci:lacking", f"{fault}; {fix}"))
            self._stage.findings.append(left_out(f"`api-level`: {fault}", "medium"))
        ask("unlock", *(() if inputs["disable-animations"] == "false" else _ANIMATIONS))

    def _setup(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        own_tool, top = tools.tool_of(step.action) or "", scope.source.top
        ask = functools.partial(self._ask, scope)
        versions = {}
        for tool, given in tools.wants(own_tool, inputs, top).items():
            try:
                found = tools.find(tool, given, top, ask)
            except tools.Lacking as error:
                self._lack(step, str(error))
                continue
            if found:
                versions[tool] = found.version
            if found and tool == "python":
                self._alias_python(ask(f"command -v {found.program}")[1])
        if self.lacking:
            return Ended()
        if own_tool == "uv":
            self._set_up_uv(step, scope, inputs)
        has = " and ".join(f"{tool} {version}" for tool, version in versions.items())
        because = f"the box has {has}" if has else "it installs no tool"
        self._stage.findings.append(left_out(f"`{step.action}`, because {because}{_unused_inputs(step)}"))
        return Ended(0, {f"{tool}-version": version for tool, version in versions.items()})

    def _set_up_uv(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> None:
        if python := inputs["python-version"]:
            self._env["UV_PYTHON"] = scope.env["UV_PYTHON"] = python
        if inputs["activate-environment"].lower() == "true":
            folder = f"{self._stage.link.tree}/.venv"
            # In CI it is always new. Every version of uv knows this variable or replaces the folder anyway.
            status, said = self._ask(scope, f"UV_VENV_CLEAR=1 uv venv {shlex.quote(folder)}")
            if status:
                self._lack(step, f"uv made no environment with the job's Python: {' '.join(said.split())}")
            self._env["VIRTUAL_ENV"] = folder
            self._path.insert(0, f"{folder}/bin")

    def _ask(self, scope: Scope, script: str) -> tuple[int, str]:
        return self._stage.output_of(Script(script, _PLAIN_SH, self._variables(scope)))

    def _lack(self, step: Step, fault: str) -> None:
        name = step.written["uses"].partition("@")[0]
        fix = f"install it and add its folder to the runner's `path`, or add `{name}` to `ignore` under `ci`"
        self.lacking.append(Finding("ci:lacking", f"{fault}; {fix}"))

    def _alias_python(self, interpreter: str) -> None:
        """The action makes `python` and `pip` mean the version that was asked for."""
        link, folder = self._stage.link, f"{self._stage.folder}/python-{len(self._path)}"
        link.tell("mkdir", folder)
        for name in ("python", "python3", "pip", "pip3"):
            command = shlex.join([interpreter, *(("-m", "pip") if name.startswith("pip") else ())])
            link.tell("land", f"{folder}/{name}", str(0o755), f'#!/bin/sh\nexec {command} "$@"\n')
        self._path.insert(0, folder)

    def _upload(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        stage, written = self._stage, lines_of(inputs["path"])
        patterns = stage.declare(written)
        is_required = inputs["if-no-files-found"] == "error" and len(patterns) == len(written)
        if is_required and not box_files.survey(stage.link, artifacts.with_contents(patterns)):
            stage.echo.say(f"{step.title}: no file matches {', '.join(written)}")
            return Ended(1)
        return Ended()

    def _composite(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        assert step.composite
        action = step.composite
        inner = plan.scope_within(scope, step.written, action.path, action.written)
        inner.steps, inner.has_failed, inner.not_run = {}, False, action.not_run
        folder = posixpath.normpath(f"{self._stage.link.tree}/{step.action}")
        inner.known["github"] = {**scope.known["github"], "action_path": folder}
        own = {name: value for name, value in scope.env.items() if self._env.get(name) != value}
        status = self.take(action.steps, inner, own)
        return Ended(status, plan.outputs_of(inner, action.written))

    def _run(self, scope: Scope, script: Script, shown: str) -> Ended:
        stage, paths = self._stage, [scope.known["github"][name] for name in _STEP_FILES]
        _require_evaluated(scope)
        for path in paths:
            stage.link.tell("write", path, "")
        stage.echo.say(f"$ {shown}")
        outputs = stage.echo.outputs = {}
        try:
            status = stage.run(script)
        finally:
            stage.echo.outputs = None
        env, folders, output = stage.read(*paths[:3])
        self._path[:0] = reversed([folder for folder in folders.splitlines() if folder])
        try:
            self._env |= files.assignments(env)
            return Ended(status, outputs | files.assignments(output))
        except ValueError as error:
            stage.echo.say(f"in $GITHUB_ENV or $GITHUB_OUTPUT, {error}")
            return Ended(status or 1)

    def _variables(self, scope: Scope, more_path: str = "") -> dict[str, str]:
        """As shell words. GitHub lets no `env` overwrite its own variables, but for CI."""
        events = triggers(scope.source.document.data)
        usual = {"CI": "true", "GITHUB_EVENT_NAME": "push" if "push" in events else events[0]}
        own = {"GITHUB_ACTIONS": "true"}
        for context in ("github", "runner"):
            own |= {
                variable_for(context, name): value for name, value in scope.known[context].items() if value
            }
        env = words({**usual, **scope.env, **own})
        first = "".join(shlex.quote(f"{folder}:") for folder in self._path)
        return {**env, "PATH": more_path + first + env.get("PATH", '"$PATH"')}


def _unused_inputs(step: Step) -> str:
    names = ", ".join(f"`{key}`" for key in step.written.get("with") or () if key not in step.inputs)
    return f"; and with it {names}" if names else ""


def _require_evaluated(scope: Scope) -> None:
    """Planning has tried every expression, but some go wrong only with the values of a run."""
    if errors := scope.source.refusals.values():
        raise NotRun(*(Finding("ci:not-run", f"run: {error}") for error in errors))
