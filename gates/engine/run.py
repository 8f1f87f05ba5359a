"""The way into the engine: run catalog entries and get a report."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from gates.catalog.model import Catalog
from gates.engine import history, plan
from gates.engine.observe.model import Reads
from gates.engine.plan import Step
from gates.engine.request import Request
from gates.engine.schedule import Schedule
from gates.engine.step_run import StepRun
from gates.engine.workspace import Workspace
from gates.findings import Report, Result
from gates.reports.progress import Progress
from gates.storage import state

if TYPE_CHECKING:
    from gates.engine.services.instances import Instance
    from gates.engine.services.manager import Services


def run_entries(
    catalog: Catalog, names: Sequence[str], request: Request | None = None, progress: Progress | None = None
) -> Report:
    with Run(catalog, request, progress) as run:
        return run.entries(names)


def _with_needs(result: Result, step: Step) -> Result:
    needs = list(step.entry.needs)
    return replace(result, context={**result.context, "needs": needs}) if needs else result


class Run:
    """Use it in a `with` block. Within it a prerequisite runs once, and services stay up until it ends.

    With `keep_services` they stay up afterwards too, until `gates down`. With `may_fork`, a built-in gate runs in a
    copy of this process, which is only safe if the process is ours.
    """

    def __init__(
        self,
        catalog: Catalog,
        request: Request | None = None,
        progress: Progress | None = None,
        *,
        keep_services: bool = False,
        may_fork: bool = False,
    ) -> None:
        self._catalog, self._request, self._progress = catalog, request or Request(), progress or Progress()
        self._workspace = Workspace(catalog, self._request, self._progress)
        self._keep_services, self._may_fork = keep_services, may_fork
        self.reads: dict[str, Reads] = {}  # by entry, what it was seen to depend on
        self._services: Services | None = None
        self._passed: dict[str, Result] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.stop_services()
        finally:
            self._workspace.close()

    def stop_services(self) -> None:
        """End them before the block does. Their `tmp` folders stay until it ends."""
        if self._services:
            self._services.close()

    def entries(self, names: Sequence[str], *, params: Mapping[str, str] | None = None) -> Report:
        """Run the named entries, again if they ran before, after whatever they need. Threads may share it."""
        request = self._request if params is None else replace(self._request, params=params)
        view = self._workspace.view
        with view.changing():  # files may have been written since the last call
            pass
        steps = plan.plan(self._catalog, names, request, view)
        if not request.confirmed and any(step.entry.confirm for step in steps.values()):
            with view.changing():
                plan.confirm(steps)
        self._stand_by(steps)
        began, clock = time.time(), time.monotonic()
        if any(step.entry.is_service and step.needed for step in steps.values()):
            self._prepare_services()
        with contextlib.ExitStack() as stack:
            connection, earlier = self._open_history(stack, steps)
            results = self._schedule(steps, earlier)
            shown = [
                self._with_rerun(_with_needs(self._final(results[name]), step), step, request)
                for name, step in steps.items()
                if not step.entry.is_group
            ]
            report = Report(" ".join(names), tuple(shown), time.monotonic() - clock)
            if connection:
                try:
                    history.record(connection, report, began, steps)
                    stack.close()
                except (sqlite3.Error, state.StateError) as error:
                    self._progress.warn(f"this run is not in the history: {error}")
        return report

    def service(self, name: str) -> Instance | None:
        """A service that `entries` has started, for as long as it is up."""
        return self._services.instance(name) if self._services else None

    def _prepare_services(self) -> None:
        from gates.engine.services.manager import Services

        with self._lock:
            self._services = self._services or Services(self._workspace, keep=self._keep_services)

    def _open_history(
        self, stack: contextlib.ExitStack, steps: Mapping[str, Step]
    ) -> tuple[sqlite3.Connection | None, dict[str, list[float]]]:
        """A history that cannot be used costs the order and the slowness check, and never the verdict."""
        if self._request.history:
            try:
                connection = stack.enter_context(history.database(self._catalog.root))
                return connection, history.recent_passes(connection, steps.values())
            except (sqlite3.Error, state.StateError) as error:
                self._progress.warn(f"this run is not in the history: {error}")
        return None, {}

    def _schedule(self, steps: Mapping[str, Step], earlier: Mapping[str, list[float]]) -> dict[str, Result]:
        failures: list[str] = []

        def perform(step: Step) -> Result:
            if step.entry.is_service:
                return self._service_step(step, steps)
            if step.name in self._passed and not step.named:
                return replace(self._passed[step.name], started=None)
            result = self._command_step(step, steps)
            result = history.with_slowness(result, earlier.get(step.name, ()))
            self._progress.finished(result)
            if result.verdict == "passed":
                self._passed[step.name] = result
            elif result.verdict == "failed":
                failures.append(step.name)
            return result

        def stop_after() -> str | None:
            services = list(self._services.results.values()) if self._services else []
            failed = failures + [s.name for s in services if s.verdict == "failed" and s.name in steps]
            return failed[0] if failed and not self._request.keep_going else None

        durations = {name: history.median(seconds) for name, seconds in earlier.items()}
        jobs = self._request.jobs or max(os.cpu_count() or 2, 2)
        return Schedule(steps, durations, perform, self._progress.finished).run(jobs, stop_after)

    def _service_step(self, step: Step, steps: Mapping[str, Step]) -> Result:
        """Unless it was asked for, a service starts only when a command is about to use it."""
        assert self._services
        if step.named:
            self._services.require(step, steps)
        return self._services.results.get(step.name) or Result(step.name, "passed", needed=False)

    def _with_rerun(self, result: Result, step: Step, request: Request) -> Result:
        if result.verdict == "passed":
            return result
        from gates.engine import rerun

        command = self._workspace.secrets_in(os.environ).hide(rerun.command(self._catalog, step, request))
        return replace(result, context={**result.context, "rerun": command})

    def _final(self, result: Result) -> Result:
        if self._services and result.name in self._services.results:
            self._services.is_up(result.name)
            return self._services.results[result.name]
        return result

    def _command_step(self, step: Step, steps: Mapping[str, Step]) -> Result:
        step_run = StepRun(self._workspace, step, steps, self._services)
        if self._request.invocation:
            from gates.engine import invocation

            result = invocation.once(self._workspace, step, step_run.run)
        else:
            result = step_run.run()
        if step_run.reads:
            self.reads[step.name] = step_run.reads
        return result

    def _stand_by(self, steps: Mapping[str, Step]) -> None:
        gates = [step for step in steps.values() if step.entry.uses and step.needed]
        if not gates or not self._may_fork or self._request.env:
            return
        from gates.engine import standby
        from gates.engine.processes import forks

        able = [step.name for step in gates if standby.can_run(self._catalog, step)]
        for name in able[: standby.MOST]:
            if forks.is_safe() and name not in self._workspace.standbys:
                self._workspace.standbys[name] = standby.Standby()
