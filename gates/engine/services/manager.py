"""Start services when something needs them, watch them, and stop them."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from gates.engine import invocation, processes
from gates.engine.commands import launch
from gates.engine.plan import Step
from gates.engine.processes import Process, Supervisor, scratch
from gates.engine.services import instances, probes
from gates.engine.services.instances import Instance
from gates.engine.services.ports import free_port
from gates.engine.workspace import Stopped, Workspace
from gates.findings import Result
from gates.repo.digests import differing_keys, digest
from gates.storage import state

_OWN = "own"  # in place of a digest, for a file that a warm service wrote while it started


class Services:
    """A service is private to this run, shared by the runs of one Nox or Invoke call, or kept warm by `up`."""

    def __init__(self, workspace: Workspace, *, keep: bool = False) -> None:
        self._workspace, self._keep = workspace, keep
        self._warm = instances.warm_registry(workspace.catalog.root)
        self.running: dict[str, Instance] = {}
        self.results: dict[str, Result] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._children: dict[str, Process] = {}
        self._users: dict[Process, list[str]] = {}
        self._guards: list[Supervisor] = []
        self._closing = threading.Event()
        self._dying = threading.Lock()

    def values_for(self, step: Step, steps: Mapping[str, Step]) -> dict[str, str]:
        """Have every service that the step needs ready, and return their placeholders."""
        values = {}
        for name in self._workspace.catalog.services_of(step.name):
            if not (instance := self.require(steps[name], steps)):
                raise Stopped(step.name, "inconclusive", "service:down", f"not run: {name} is not up")
            values.update(instance.values)
        return values

    def require(self, step: Step, steps: Mapping[str, Step]) -> Instance | None:
        with self._locks.setdefault(step.name, threading.Lock()):
            if step.name not in self.results:
                began, clock = time.time(), time.monotonic()
                self._workspace.progress.started(step.name, None)
                try:
                    instance, how = self._obtain(step, steps)
                    context = {"url": instance.url, "port": instance.port, "tmp": instance.tmp}
                    note = f"{how} at {instance.url}" if step.entry.ready and step.entry.ready.url else how
                    result = Result(step.name, "passed", note=note, log=instance.log, context=context)
                    self.running[step.name] = instance
                except Stopped as stop:
                    result = stop.result
                self._settle(replace(result, started=began, seconds=time.monotonic() - clock))
                if step.name in self.running:
                    threading.Thread(target=self._watch, args=[step.name], daemon=True).start()
        return self.instance(step.name)

    def instance(self, name: str) -> Instance | None:
        """For as long as it is up."""
        return self.running.get(name) if self.is_up(name) else None

    def is_warm(self, name: str) -> bool:
        """Whether this run would use one that `gates up` has started."""
        return self._workspace.request.warm and (self._warm / f"{name}.json").exists()

    def is_up(self, name: str) -> bool:
        with self._dying:
            instance = self.running.get(name)
            if not instance or self._closing.is_set():
                return False
            if instance.is_running:
                return True
            del self.running[name]
            died = self._died(name, Path(instance.log), "died").result
            self._settle(replace(died, started=self.results[name].started))
        for process, needed in list(self._users.items()):
            if name in needed:
                process.abort(f"{name} died")
        return False

    @contextlib.contextmanager
    def in_use_by(self, process: Process, names: list[str]) -> Iterator[None]:
        """The process is ended at once if one of these services dies."""
        self._users[process] = names
        try:
            for name in names:
                if not self.is_up(name):
                    process.abort(f"{name} died")
            yield
        finally:
            del self._users[process]

    def close(self) -> None:
        self._closing.set()
        for guard in self._guards:
            guard.close()
        for instance in reversed(list(self.running.values())):
            if instance.token == self._workspace.supervisor.token:
                instance.stop()
                self.running.pop(instance.name, None)
                self._workspace.secrets.hide_in(Path(instance.log))

    def _settle(self, result: Result) -> None:
        if result.log and result.verdict != "passed":  # it is about to be shown
            self._workspace.secrets.hide_in(Path(result.log))
        self.results[result.name] = result
        self._workspace.progress.finished(result)

    def _watch(self, name: str) -> None:
        while not self._closing.wait(0.05) and self.is_up(name):
            pass

    def _obtain(self, step: Step, steps: Mapping[str, Step]) -> tuple[Instance, str]:
        workspace, request = self._workspace, self._workspace.request
        needs = self.values_for(step, steps)
        workspace.build_python_env(step)
        if self._keep or self.is_warm(step.name):
            state.folder(workspace.catalog.root)
            with workspace.holding(self._warm / f"{step.name}.lock"):
                if found := self._obtain_warm(step, needs):
                    return found
        if not request.invocation:
            tmp, log = workspace.supervisor.scratch(), workspace.new_log(step.name)
            return self._start(step, needs, tmp, log, workspace.supervisor.start), "ready"
        return self._obtain_shared(step, needs, request.invocation), "ready"

    def _obtain_shared(self, step: Step, needs: Mapping[str, str], token: str) -> Instance:
        workspace = self._workspace
        registry = workspace.folder / "services" / invocation.parameters(workspace, step)
        with workspace.holding(registry / f"{step.name}.lock"):
            instance = instances.recorded(registry, step.name)
            if not instance or not instance.is_running:
                start = functools.partial(processes.start_for, invocation.owner(token), token, step.name)
                instance = self._start(step, needs, scratch.make(token), workspace.new_log(step.name), start)
                instance.write(registry)
            return instance

    def _obtain_warm(self, step: Step, needs: Mapping[str, str]) -> tuple[Instance, str] | None:
        """A warm service that runs yesterday's code would vouch for it, so it is restarted when stale."""
        old = instances.recorded(self._warm, step.name)
        if old and not old.is_running:
            instances.take_down(self._warm, old)
            old = None
        if not old and not self._keep:
            return None
        used = {name: step.values.get(name) for name in sorted(step.used)}
        definition = digest((step.entry, used, needs, self._workspace.request.env))
        if not old:
            return self._start_warm(step, needs, definition, None), "up"
        now = self._source_digests(step)
        changed = [path for path in differing_keys(old.files, now) if old.files.get(path) != _OWN]
        if old.definition == definition and not changed:
            return old, "warm"
        with self._workspace.view.changing():
            old.stop()
        cause = changed[0] if changed else "its definition"
        return self._start_warm(step, needs, definition, old), f"restarted ({cause} changed)"

    def _start_warm(
        self, step: Step, needs: Mapping[str, str], definition: str, old: Instance | None
    ) -> Instance:
        """In the place of `old`, it keeps that one's port and `{tmp}`."""
        files = self._source_digests(step)
        log = self._warm / f"{step.name}.log"
        log.write_bytes(b"")
        # Until `gates down` can find it in the registry, it ends with this run.
        with Supervisor(old.token if old else None) as guard:
            self._guards.append(guard)
            tmp = Path(old.tmp) if old else guard.scratch()
            instance = self._start(step, needs, tmp, log, guard.start, old.port if old else None)
            if step.entry.inputs is None:  # what the service itself writes is not its source
                files |= dict.fromkeys(differing_keys(files, self._source_digests(step)), _OWN)
            instance = replace(instance, definition=definition, files=files)
            instance.write(self._warm)
            guard.close(release=True)
        return instance

    def _source_digests(self, step: Step) -> dict[str, str]:
        """Of the files that the service is started from."""
        view, inputs = self._workspace.view, step.entry.inputs
        if inputs == ():
            return {}
        with view.steady():
            ignored = view.current_digests(view.ignored(inputs or ()))
            return {**view.digests(inputs), **view.config_digests(step.entry.cwd), **ignored}

    def _start(
        self,
        step: Step,
        needs: Mapping[str, str],
        tmp: Path,
        log: Path,
        start_process: Callable[..., Process],
        port: int | None = None,
    ) -> Instance:
        assert step.entry.ready and step.entry.run
        workspace, name = self._workspace, step.name
        values = {**step.values, **needs, "tmp": str(tmp), "port": str(port or free_port())}
        how = workspace.launch(step, values)
        workspace.secrets_in(how.env)
        # A warm service would take notes for ever, and no run that uses one is cached.
        env = how.env if log.parent == self._warm else workspace.watched(step, how.env, log)
        try:
            probe = probes.Probe(step.entry.ready, values)
            if probe.is_taken():
                message = f"{name} was not started: something else already answers on port {probe.port}"
                raise Stopped(
                    name, "inconclusive", "service:port-taken", f"{message}; stop it, or use {{port}}"
                )
            process = start_process(launch.argv(step.entry.run, values), env, log, cwd=how.cwd)
            self._children[name] = process
            instance = instances.of(process, name, probe.url, probe.port, tmp, log)
            with workspace.view.changing():
                self._await(step, instance, probe, how)
        except (FileNotFoundError, PermissionError, ValueError) as error:
            raise Stopped(name, "inconclusive", "command:not-run", f"{name} cannot start: {error}") from None
        return replace(instance, url=probe.answering_url())

    def _await(self, step: Step, instance: Instance, probe: probes.Probe, how: launch.Launch) -> None:
        assert step.entry.ready
        supervisor, log, timeout = self._workspace.supervisor, Path(instance.log), step.entry.ready.timeout
        deadline, pause = time.monotonic() + timeout, 0.005
        try:
            while True:
                lacking = probe.lacks(log, supervisor, how, deadline)
                supervisor.check()
                if not instance.is_running:
                    raise self._died(step.name, log, "ended before it was ready")
                if not lacking:
                    return
                if time.monotonic() > deadline:
                    message = f"{step.name} was not ready within {timeout:g}s: {lacking}"
                    raise Stopped(step.name, "failed", "service:not-ready", message, log)
                time.sleep(pause := min(pause * 1.2, 0.25))
        except BaseException:
            instance.stop()
            raise

    def _died(self, name: str, log: Path, how: str) -> Stopped:
        status = self._children[name].popen.wait() if name in self._children else None
        message = f"{name} {how}" + ("" if status is None else f", with exit status {status}")
        hint = "; a service has to stay in the foreground" if status == 0 else ""
        return Stopped(
            name, "inconclusive" if status == 127 else "failed", "service:died", message + hint, log
        )
