"""Take a GitHub job's steps one by one. Each expression is evaluated when its step is reached, as on GitHub."""

from __future__ import annotations

import functools
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gates.findings import Finding

from ...model import CUT_SHORT
from ...steps import device
from ...sync import artifacts, box_files
from ..model import PLAIN_SH, NotRun, Script, ignored, left_out
from ..stage import STEP_TIMED_OUT, Stage
from . import files, plan
from .environment import Environment, on_the_box, other_system
from .plan import Step
from .scope import STEP_FILES, Scope
from .setup import Setups

_ANIMATIONS = ("window_animation_scale", "transition_animation_scale", "animator_duration_scale")
_SDK_TOOLS = '"${ANDROID_HOME:+$ANDROID_HOME/platform-tools:}"'  # the emulator's action puts adb on PATH


@dataclass(frozen=True)
class Ended:
    status: int = 0
    outputs: Mapping[str, str] = field(default_factory=dict)


def play(planned: Scope, owners: Sequence[Any], steps: Sequence[Step], stage: Stage) -> int:
    """`owners` are the container, the workflow and the job, each of which may have an `env`."""
    scope = replace(planned, known=on_the_box(planned, stage), env=dict(planned.source.given), steps={})
    scope.has_failed, scope.hash_files = False, functools.partial(files.hash_files, stage.link)
    for owner in owners:
        scope.env |= scope.variables(owner)
    if image := plan.image_of(scope, owners[0]):
        stage.enter(image)
    stage.findings += other_system(scope, owners[-1])
    job = _Job(stage, scope.env, is_contained=bool(image))
    status = job.take(steps, scope, {})
    if job.setups.lacking:
        raise NotRun(*job.setups.lacking)
    if not status and not job.has_judged:
        raise NotRun(Finding("ci:not-run", "run: every step that could fail was skipped"))
    return status


class _Job:
    def __init__(self, stage: Stage, env: dict[str, str], *, is_contained: bool) -> None:
        self._stage, self._is_contained = stage, is_contained
        self._environment = Environment(env)
        self.setups = Setups(stage, self._environment)
        self.has_judged = False  # a script has run whose failure would have counted

    def take(self, steps: Sequence[Step], scope: Scope, around: Mapping[str, str]) -> int:
        """The status of the first step whose failure counts. `around` is the `env` of a composite's step."""
        status = 0
        for step in steps:
            scope.env = {**self._environment.variables, **around}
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
        if step.kind == "skipped" or (self.setups.lacking and step.kind not in ("setup", "composite")):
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
            self._note_cut_short(step, f"timed out after {limit.seconds:g}s")
        elif ended.status >= CUT_SHORT and step.kind != "composite":
            self._note_cut_short(
                step, f"ended with status {ended.status}, as after a signal or a missing program"
            )
        self.has_judged = (self.has_judged or step.kind in ("run", "emulator")) if counts else had_judged
        if ended.status and not counts:
            message = f"`{step.title}` exited with status {ended.status}, which `continue-on-error` allows"
            self._stage.findings.append(Finding("ci:allowed", message, "low"))
        return ended, counts

    def _note_cut_short(self, step: Step, how: str) -> None:
        self._stage.cut_short.append(Finding("ci:cut-short", f"`{step.title}` {how}", "medium"))

    def _script(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        text, shell, cwd = (scope.text(step.written, key) for key in ("run", "shell", "working-directory"))
        try:
            script = Script(
                text, plan.shell_words(shell, self._is_contained), self._environment.words_for(scope), cwd
            )
        except ValueError as error:
            raise NotRun(Finding("ci:not-run", f"run: {error}")) from None
        return self._run(scope, script, step.written["run"].strip())

    def _emulator(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        stage, source = self._stage, scope.source
        if stage.link.runner.device:
            what = f"the emulator of `{step.title}`, for which the warm device stands in"
        else:
            what = f"the emulator of `{step.title}`, although the runner has no `device`"
        stage.findings.append(left_out(what + step.and_unused_inputs, "medium"))
        env = self._environment.words_for(scope, _SDK_TOOLS)
        if (warm := stage.link.runner.device) and warm.android:
            self._prepare_android(inputs, "api-level" in source.ignore)
            env["EMULATOR_PORT"] = str(warm.port)
        outputs: dict[str, str] = {}
        for line in [line for key in plan.EMULATOR_SCRIPTS for line in plan.lines_of(inputs[key])]:
            if line in source.ignore:
                stage.findings.append(ignored(line))
                continue
            ended = self._run(scope, Script(line, PLAIN_SH, env, inputs["working-directory"]), line)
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
        return Ended(0, self.setups.check(step, scope, inputs))

    def _upload(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> Ended:
        stage, written = self._stage, plan.lines_of(inputs["path"])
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
        own = {
            name: value for name, value in scope.env.items() if self._environment.variables.get(name) != value
        }
        status = self.take(action.steps, inner, own)
        return Ended(status, plan.outputs_of(inner, action.written))

    def _run(self, scope: Scope, script: Script, shown: str) -> Ended:
        stage, paths = self._stage, [scope.known["github"][name] for name in STEP_FILES]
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
        self._environment.path[:0] = reversed([folder for folder in folders.splitlines() if folder])
        try:
            self._environment.variables |= files.assignments(env)
            return Ended(status, outputs | files.assignments(output))
        except ValueError as error:
            stage.echo.say(f"in $GITHUB_ENV or $GITHUB_OUTPUT, {error}")
            return Ended(status or 1)


def _require_evaluated(scope: Scope) -> None:
    """Planning has tried every expression, but some go wrong only with the values of a run."""
    if errors := scope.source.refusals.values():
        raise NotRun(*(Finding("ci:not-run", f"run: {error}") for error in errors))
