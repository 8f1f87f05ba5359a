"""Run a graph in parallel, the longest chain first."""

from __future__ import annotations

import heapq
import queue
import threading
from collections.abc import Callable, Mapping

from gates.engine.plan import Step
from gates.findings import Result, worst


class Schedule:
    """`steps` has prerequisites first. `perform` runs in a thread; `settled` hears of every other result."""

    def __init__(
        self,
        steps: Mapping[str, Step],
        durations: Mapping[str, float],
        perform: Callable[[Step], Result],
        settled: Callable[[Result], None],
    ) -> None:
        self._steps, self._perform, self._settled = steps, perform, settled
        self._dependants: dict[str, list[str]] = {name: [] for name in steps}
        self._waiting = {name: set(step.entry.needs) for name, step in steps.items()}
        for name, needs in self._waiting.items():
            for need in needs:
                self._dependants[need].append(name)
        self._rank = _ranks(steps, durations, self._dependants)
        self._ready: list[tuple[tuple[bool, float, int], str]] = []
        self._running: dict[str, Step] = {}
        self._done: queue.SimpleQueue[tuple[str, Result | BaseException]] = queue.SimpleQueue()
        self.results: dict[str, Result] = {}

    def run(self, jobs: int, stop_after: Callable[[], str | None]) -> dict[str, Result]:
        """`stop_after` names a failure once nothing new should start."""
        self._release([name for name, needs in self._waiting.items() if not needs])
        while self._ready or self._running:
            while self._ready and (failure := stop_after()):
                name = heapq.heappop(self._ready)[1]
                skipped = _not_run(name, failure, f"{failure} failed; see --keep-going")
                self._settled(skipped)
                self._release(self._record(skipped))
            self._start(jobs)
            if self._running:
                self._release(self._record(self._next_result()))
        return self.results

    def _release(self, names: list[str]) -> None:
        """These steps have no prerequisite left to wait for."""
        for name in names:
            if result := self._without_running(self._steps[name]):
                if not self._steps[name].entry.is_group:
                    self._settled(result)
                names += self._record(result)
            else:
                heapq.heappush(self._ready, (self._rank[name], name))

    def _without_running(self, step: Step) -> Result | None:
        needs = [self.results[need] for need in step.entry.needs]
        if step.entry.is_group:
            return Result(step.name, worst(need.verdict for need in needs), needed=step.needed)
        if not step.needed:
            return Result(step.name, "passed", needed=False)
        if blocker := next((need for need in needs if need.verdict != "passed"), None):
            return _not_run(step.name, blocker.name, f"it needs {blocker.name}, which did not pass")
        return None

    def _record(self, result: Result) -> list[str]:
        self.results[result.name] = result
        for name in self._dependants[result.name]:
            self._waiting[name].discard(result.name)
        return [name for name in self._dependants[result.name] if not self._waiting[name]]

    def _start(self, jobs: int) -> None:
        passed_over = []
        while self._ready and len(self._running) < jobs and not any(map(_runs_alone, self._running.values())):
            step = self._steps[self._ready[0][1]]
            if _runs_alone(step) and self._running:
                break
            item = heapq.heappop(self._ready)
            if any(set(step.entry.locks) & set(other.entry.locks) for other in self._running.values()):
                passed_over.append(item)
            else:
                self._running[step.name] = step
                threading.Thread(target=self._work, args=[step], daemon=True).start()
        for item in passed_over:
            heapq.heappush(self._ready, item)

    def _work(self, step: Step) -> None:
        try:
            self._done.put((step.name, self._perform(step)))
        except BaseException as error:
            self._done.put((step.name, error))

    def _next_result(self) -> Result:
        while True:
            try:
                # A signal that lands on another thread is handled only when this one wakes.
                name, outcome = self._done.get(timeout=0.2)
                break
            except queue.Empty:
                pass
            except KeyboardInterrupt as interrupt:
                # Ctrl-C belongs to a REPL while it has the terminal.
                in_repl = any(step.entry.interactive for step in self._running.values())
                if not in_repl or type(interrupt) is not KeyboardInterrupt:
                    raise
        del self._running[name]
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


def _not_run(name: str, blocker: str, why: str) -> Result:
    return Result(name, "inconclusive", note=f"not run: {why}", context={"stopped_by": blocker})


def _runs_alone(step: Step) -> bool:
    return step.entry.fixes or step.entry.interactive


def _guess(step: Step) -> float:
    """Seconds, for an entry with no history: suites are slow, and tools that take files are quick."""
    if step.entry.is_group:
        return 0
    if "report" in step.used or step.entry.uses:
        return 10
    return 0.5 if "files" in step.used else 2


def _ranks(
    steps: Mapping[str, Step], durations: Mapping[str, float], dependants: Mapping[str, list[str]]
) -> dict[str, tuple[bool, float, int]]:
    """Lowest first: fixers in the catalog's order, then whatever has the most work after it."""
    chain: dict[str, float] = {}
    for name, step in reversed(list(steps.items())):
        chain[name] = durations.get(name, _guess(step)) + max(
            (chain[other] for other in dependants[name]), default=0
        )
    return {
        name: (not step.entry.fixes, 0 if step.entry.fixes else -chain[name], index)
        for index, (name, step) in enumerate(steps.items())
    }
