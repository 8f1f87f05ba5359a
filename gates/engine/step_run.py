"""One entry that is not a service: take its locks, ask the cache, run it, and store a pass."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gates.engine.cache.lookup import Hit, Miss
from gates.engine.commands.environment import HELD_LOCKS
from gates.engine.observe.model import Reads
from gates.engine.plan import Step
from gates.engine.workspace import Stopped, Workspace
from gates.findings import Result
from gates.repo.digests import digest
from gates.storage import state

if TYPE_CHECKING:
    from gates.engine.services.manager import Services


class StepRun:
    def __init__(
        self, workspace: Workspace, step: Step, steps: Mapping[str, Step], services: Services | None
    ) -> None:
        self._workspace, self._step, self._steps = workspace, step, steps
        self._services = services
        self._locks = os.environ.get(
            HELD_LOCKS, ""
        ).splitlines()  # also those of the run that started this one
        self._began = 0.0
        self._miss: Miss | None = None
        self.reads: Reads | None = None  # what it was seen to depend on

    def run(self) -> Result:
        """A lock also holds against other runs in this checkout, but not against one that its holder starts."""
        with contextlib.ExitStack() as stack:
            for name in sorted(set(self._step.entry.locks)):
                lock = state.folder(self._workspace.catalog.root) / "locks" / digest(name)[:16]
                if str(lock) not in self._locks:
                    stack.enter_context(self._workspace.holding(lock))
                    self._locks.append(str(lock))
            try:
                return self._cached()
            except Stopped as stop:
                return stop.result

    def _cached(self) -> Result:
        workspace, step, steps = self._workspace, self._step, self._steps
        self._began, clock = time.time(), time.monotonic()
        workspace.build_python_env(step)
        found = workspace.cache.look_up(step, steps) if workspace.cache.applies(step) else None
        if isinstance(found, Hit):
            self.reads = found.reads
            return replace(found.result, started=self._began, seconds=time.monotonic() - clock)
        self._miss = found

        if found and step.entry.cache == "tests" and not self._uses_warm_service():
            from gates.engine.reuse.suite import SuiteRun

            result, self.reads = SuiteRun(workspace, step, steps, found, self._execute).run()
        else:
            result, self.reads = self._execute({}, lambda: None)
        if found and result.verdict != "passed":
            workspace.cache.overrule(step, steps, found)
        return self._kept(result, self.reads) if self.reads else result

    def _execute(
        self, env: Mapping[str, str], before_verdict: Callable[[], None]
    ) -> tuple[Result, Reads | None]:
        from gates.engine.commands.execute import Execution

        workspace, step = self._workspace, self._step
        held = {HELD_LOCKS: "\n".join(self._locks)} if self._locks else {}
        result = Execution(workspace, step, self._services, {**held, **env}, before_verdict).run(self._steps)
        wants_reads = workspace.is_watching(step) and (self._miss or workspace.request.hook)
        return result, self._reads_of(result) if wants_reads else None

    def _uses_warm_service(self) -> bool:
        names = self._workspace.catalog.services_of(self._step.name)
        return self._services is not None and any(map(self._services.is_warm, names))

    def _reads_of(self, result: Result) -> Reads | None:
        from gates.engine.cache import recording

        workspace = self._workspace
        if not result.log:
            return None
        logs = [Path(result.log)]
        services = workspace.catalog.services_of(self._step.name)
        for name in services:
            instance = self._services.instance(name) if self._services else None
            # A warm service holds data from earlier runs, and no key describes that.
            if not instance or instance.definition:
                return None
            logs.append(Path(instance.log))
        began_ns = int(self._began * 1e9)
        try:
            reads = recording.reads_of(self._step, logs, began_ns, workspace.cache.keys, workspace.view)
        except (OSError, ValueError):  # the entry has removed the notes, or the disk had no room for them
            return None
        return reads._replace(is_complete=False) if services else reads

    def _kept(self, result: Result, reads: Reads) -> Result:
        from gates.engine.cache import recording

        cache = self._workspace.cache
        notices = recording.notices(self._step, reads, cache.keys, self._workspace.view)
        result = replace(result, findings=(*result.findings, *notices))
        return cache.keep(self._step, self._steps, self._miss, result, reads) if self._miss else result
