"""Run one step's command, once for each batch of files."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gates.catalog import placeholders
from gates.engine import gate, reporters
from gates.engine.commands import bytecode, judge, launch
from gates.engine.commands.logs import LogPipe
from gates.engine.plan import Step
from gates.engine.processes import Exit, Process
from gates.engine.services.ports import free_port
from gates.engine.workspace import Stopped, Workspace
from gates.findings import Finding, Result, unjudged
from gates.repo import globs
from gates.repo.tree import on_disk

if TYPE_CHECKING:
    from gates.engine.services.manager import Services
    from gates.engine.standby import Standby


class Execution:
    def __init__(
        self,
        workspace: Workspace,
        step: Step,
        services: Services | None,
        env: Mapping[str, str],
        before_verdict: Callable[[], None],
    ) -> None:
        """`env` holds variables of the engine's own, which are in no key."""
        self._workspace, self._step, self._services, self._more_env = workspace, step, services, env
        self._root = workspace.catalog.root
        self._before_verdict = before_verdict
        self._notices: list[Finding] = []

    def run(self, steps: Mapping[str, Step]) -> Result:
        workspace, step = self._workspace, self._step
        files = self._files()
        values = {**step.values, **(self._services.values_for(step, steps) if self._services else {})}
        if "tmp" in step.used or step.entry.uses:
            values["tmp"] = str(workspace.supervisor.scratch())
        if "port" in step.used:
            values["port"] = str(free_port())
        if step.entry.cache or "report" in step.used:
            bytecode.drop_stale(self._root, workspace.view.stamps())
        self._log = workspace.new_log(step.name)
        workspace.progress.started(step.name, self._log, interactive=step.entry.interactive)
        began, self._clock = time.time(), time.monotonic()
        with workspace.view.changing():
            result = self._gate(values, files) if step.entry.uses else self._command(values, files)
            seconds = time.monotonic() - self._clock
        result = replace(result, findings=(*result.findings, *self._notices))
        return replace(
            self._masked(self._with_outputs(result)), started=began, seconds=seconds, log=str(self._log)
        )

    def _files(self) -> list[str] | None:
        step = self._step
        if not step.entry.files:
            return None
        files = self._workspace.view.files(step.entry.files)
        if not files and (step.changed is None or "files" in step.used):
            message = f"{step.name} checked nothing: no file matches {', '.join(step.entry.files)}"
            raise Stopped(step.name, "inconclusive", "files:unmatched", message)
        for pattern in globs.unmatched(step.entry.files, self._workspace.view.paths(None)):
            self._notices.append(
                Finding("files:unmatched", f"`{pattern}` in `files` matches no file", "medium")
            )
        if step.changed is None:
            return files
        changed = sorted(set(files).intersection(step.changed))
        return files if "files" in step.used and not changed else changed

    def _command(self, values: dict[str, placeholders.Value], files: list[str] | None) -> Result:
        step, command = self._step, self._step.entry.run or ""
        batches: list[list[str]] = [[]]
        if "files" in step.used:
            cwd = self._workspace.launch(step, values).cwd
            batches = list(launch.batches(files or [], self._root, cwd, "".join(command).count("{files}")))
        results = []
        for number, batch in enumerate(batches, 1):
            given = dict(values)
            if batch:
                given["files"] = batch
            report = self._report(number) if "report" in step.used else None
            if report:
                given["report"] = str(report)
            result = self._process(launch.argv(command, given), given, report)
            results.append(result)
            if judge.was_cut_short(result):
                break
        return replace(judge.combined(results), context={"command": placeholders.shown(command, values)})

    def _gate(self, values: dict[str, placeholders.Value], files: list[str] | None) -> Result:
        step, request = self._step, self._workspace.request
        call = gate.GateCall(
            self._workspace.catalog,
            step.name,
            args=tuple(values["args"]),
            values=values,
            files=None if files is None else tuple(files),
            changed=step.changed,
            whole_change=request.changed,
            hook=request.hook,
            message_file=request.message_file,
            use_cache=request.cache == "use",
        )
        scratch, report = self._workspace.supervisor.scratch(), self._report(1)
        gate.hand_over(call, scratch)
        standby = self._workspace.standbys.pop(step.name, None)
        ran = self._process(gate.command(scratch, report), values, None, standby)
        return replace(gate.outcome(ran, scratch), reports=(str(report),))

    def _report(self, number: int) -> Path:
        return self._log.with_suffix(".xml" if number == 1 else f".{number}.xml")

    def _process(
        self,
        argv: list[str],
        values: Mapping[str, placeholders.Value],
        report: Path | None,
        standby: Standby | None = None,
    ) -> Result:
        """With `standby`, `argv` ends with its scratch folder and its report."""
        step, supervisor = self._step, self._workspace.supervisor
        how = self._workspace.launch(step, values)
        env = reporters.asking_for(report, how.env) if report and step.entry.report else how.env
        env = {**self._workspace.watched(step, env, self._log), **self._more_env}
        secrets = self._workspace.secrets_in(how.env)
        pipe = standby.log if standby else LogPipe()
        try:
            if step.entry.interactive:
                process = supervisor.start(argv, env, None, cwd=how.cwd, stdin=None, start_new_session=False)
            elif standby:
                scratch, gates_report = map(Path, argv[-2:])
                process = supervisor.start_with(
                    lambda env: standby.start(env, how.cwd, scratch, gates_report), env
                )
            else:
                process = supervisor.start(argv, env, None, cwd=how.cwd, stdout=pipe.inlet, stderr=pipe.inlet)
        except (OSError, IndexError) as error:
            pipe.finish()
            rule = "command:not-found" if isinstance(error, FileNotFoundError) else "command:not-run"
            raise Stopped(step.name, "inconclusive", rule, f"{step.name} cannot start: {error}") from None
        try:
            pipe.start(self._log, secrets)
            ended = self._wait(process)
        finally:
            lost = pipe.finish()
        supervisor.check()
        if lost:
            message = f"the output of {step.name} could not be written to its log: {lost.strerror}"
            return unjudged(step.name, "log:unwritten", message)
        finished = time.time()
        self._before_verdict()
        return judge.command(step, ended, report, finished, self._root)

    def _wait(self, process: Process) -> Exit:
        step, supervisor = self._step, self._workspace.supervisor
        left = None
        if step.entry.timeout:  # it is for all the batches together
            left = max(step.entry.timeout - (time.monotonic() - self._clock), 0.001)
        if not self._services:
            return supervisor.wait(process, left)
        with self._services.in_use_by(process, self._workspace.catalog.services_of(step.name)):
            return supervisor.wait(process, left)

    def _masked(self, result: Result) -> Result:
        secrets = self._workspace.secrets
        for report in map(Path, result.reports if secrets.values else ()):
            for file in report.rglob("*.xml") if report.is_dir() else [report]:
                with contextlib.suppress(FileNotFoundError):
                    secrets.hide_in_xml(file)
        return secrets.hide_in_result(result)

    def _with_outputs(self, result: Result) -> Result:
        patterns = self._step.entry.outputs
        if result.verdict == "passed" and (dead := globs.unmatched(patterns, on_disk(self._root, patterns))):
            missing = Finding("outputs:missing", f"{result.name} made no file that matches {', '.join(dead)}")
            return replace(result, verdict="inconclusive", findings=(*result.findings, missing))
        return result
