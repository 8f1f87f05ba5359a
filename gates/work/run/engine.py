"""The engine: open a step, order the work, run the gate, record the verdict."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gates.catalog.model import Catalog
from gates.errors import GatesError
from gates.findings import Finding, Result
from gates.reports import wording
from gates.reports.progress import Progress
from gates.storage.files import write_atomically
from gates.work.guards import bystanders
from gates.work.run import agenda, judge, orders
from gates.work.run.changes import Scan
from gates.work.run.context import StepContext, Stop
from gates.work.run.journal import Journal, State
from gates.work.run.orders import Order


@dataclass(frozen=True)
class Permits:
    """What a person has granted on the command line."""

    allow: Sequence[str] = ()
    amend: Sequence[str] = ()
    extend: int = 0


class Engine:
    def __init__(self, catalog: Catalog, state: State, journal: Journal, progress: Progress) -> None:
        self.catalog, self.state, self.journal, self.progress = catalog, state, journal, progress
        self.results: dict[str, Result] = {}  # the latest for each step
        self.fork: Callable[[StepContext], bool] | None = None  # may do a whole group of lanes

    def advance(self, scan: Scan | None = None) -> Order | None:
        """Go on until there is work to order. None if the run is over, or has stopped.

        `scan` is of the work that was handed in, if the caller has begun it already.
        """
        try:
            while context := self._next_step():
                if self.state.phase == "new":
                    scan = None
                    judge.prepare(context)
                    self.state.phase = (
                        "open" if context.step.has_worker and not context.step.check_first else "worked"
                    )
                    self.record(context.task.path, "opened")
                if self.state.phase != "worked":
                    return self.order()
                self.conclude(context, self._judge(context, scan))
        except Stop as stop:
            self.stopped(stop)
        return None

    def order(self) -> Order:
        return orders.write(self.here)

    def by_hand(self) -> None:
        """The worker shares the user's checkout, so from now on a change there may be anyone's."""
        state = self.state
        if state.lanes or state.arriving or state.joined is not None:
            raise GatesError(
                f"this run has work in other worktrees; go on with `gates work run {state.workflow}`"
            )
        state.is_driven, state.left = False, None

    def sort_out(self, add: Sequence[str], leave: Sequence[str]) -> None:
        """Say which changes are the run's, and which are the user's."""
        if leave:
            bystanders.leave(self.here, leave)
            self.record(self.here.task.path, "left", ", ".join(leave))
        if add:
            bystanders.add(self.here, add)
            self.record(self.here.task.path, "added", ", ".join(add))

    def deliver(self, order: Order) -> None:
        self.state.phase, self.state.order = "ordered", order.file.name
        self.state.orders += 1
        self.record(order.step, "ordered", order.receipt)

    def hand_in(self, answer: str | None) -> None:
        """Work counts only for a step whose order was delivered."""
        if self.state.status == "working" and self.state.phase in ("ordered", "worked"):
            if answer is not None:
                write_atomically(self.here.answer_file, os.fsencode(f"{answer}\n"))
            self.state.phase = "worked"

    @property
    def is_paused(self) -> bool:
        return bool(self.state.agenda) and self.here.step.by == "person"

    def resume(self, attempts: int) -> None:
        """More attempts, of which the first is the work that was done since the budget ran out."""
        self.extend(attempts)
        if attempts and self.state.phase == "open" and self.state.order:
            self.state.phase = "ordered"

    def is_answered(self, answer: str | None) -> bool:
        return self.is_paused and (answer is not None or self.here.answer_file.exists())

    def extend(self, attempts: int) -> None:
        if attempts and self.state.status == "exhausted":
            self.state.status = "working"
            self.state.agenda[0].granted += attempts
            self.record(self.here.task.path, "extended", f"by {attempts}")

    def allow(self, patterns: Sequence[str]) -> None:
        """A person lets the run change files that decide its gates."""
        if fresh := [pattern for pattern in patterns if pattern not in self.state.allowed]:
            self.state.allowed += fresh
            self.record(self.state.workflow, "allowed", ", ".join(fresh))

    def amend(self, paths: Sequence[str]) -> None:
        """A person accepts an edit to pinned tests. It holds for their content now, and for no later edit."""
        if not self.state.lanes and (paths := [os.path.normpath(path) for path in paths]):
            from gates.work.guards import pinning

            pinning.amend(self.here, paths)
            self.record(self.state.workflow, "amended", ", ".join(paths))
            self.allow(paths)

    def _next_step(self) -> StepContext | None:
        state = self.state
        while state.agenda and state.status == "working":
            context = self.here
            if not agenda.is_wanted(context):
                del state.agenda[0]
                state.facts.pop(context.step.name, None)
                state.values.setdefault(context.step.name, "")  # a later prompt may quote its answer
                self.record(context.task.path, "skipped")
            elif not context.step.steps:
                return context
            elif agenda.is_out_of_rounds(context):
                state.status, state.failure = "exhausted", orders.still_open(context)
                self.record(context.task.path, "exhausted", state.failure)
            elif not (self.fork and self.fork(context)):
                agenda.unfold(context)
        if state.status == "exhausted":
            raise self._exhausted(self.here)
        self._finish()
        return None

    def _finish(self) -> None:
        state = self.state
        state.status = "done" if state.passed else "aborted"
        self.record(state.workflow, state.status)
        if state.worktrees and not state.is_lane:
            from gates.work.worktrees import worktree

            for kept in worktree.clear_up(state):
                self.progress.warn(f"an agent's work that never reached your checkout is in {kept}")
        if state.passed:
            return self.show(Result(state.workflow, "passed", note=f"done in {state.passed} steps"))
        nothing = Finding("work:no-gate", "every step was skipped, so nothing was judged")
        return self.show(Result(state.workflow, "inconclusive", (nothing,)))

    def _judge(self, context: StepContext, scan: Scan | None) -> Result:
        clock = time.monotonic()
        self.progress.started(context.task.path, None)
        return replace(judge.judge(context, scan), seconds=time.monotonic() - clock)

    def conclude(self, context: StepContext, result: Result) -> None:
        state, task = self.state, context.task
        if result.verdict == "passed":
            del state.agenda[0]
            state.phase, state.order, state.failure, state.passed = "new", "", "", state.passed + 1
            self.record(context.task.path, "passed", result.note)
            return self.show(result)
        state.failure = orders.failure(result)
        if not context.step.has_worker:
            raise Stop(
                "work:stopped", f"nobody works on this step; put this right:\n{state.failure}", result.verdict
            )
        task.turns += bool(state.order)  # a gate that ran before any work is no attempt
        state.phase = "open"
        state.status = "exhausted" if task.turns >= context.budget else "working"
        self.record(context.task.path, result.verdict, state.failure)
        return self.show(replace(result, note=f"{task.turns} of {context.budget} {context.counted} used"))

    def _exhausted(self, context: StepContext) -> Stop:
        message = (
            f"`{context.task.path}` has used its {context.task.turns} {context.counted}. "
            "Allow more with --extend N, or end the run with `gates work abort`. "
            f"The last failure:\n{self.state.failure}"
        )
        facts: dict[str, Any] = {
            "step": context.task.path,
            "attempts": context.task.turns,
            "counted": context.counted,
        }
        return Stop("budget:exhausted", message, "failed", **facts)

    def stopped(self, stop: Stop) -> None:
        step = self.state.agenda[0].path if self.state.agenda else self.state.workflow
        self.record(step, "stopped", wording.describe(stop.finding))
        self.show(Result(step, stop.verdict, (stop.finding,)))

    @property
    def here(self) -> StepContext:
        return StepContext(self.catalog, self.state, self.state.agenda[0])

    def record(self, step: str, event: str, detail: str = "") -> None:
        self.journal.record(self.state, step, event, detail)

    def show(self, result: Result) -> None:
        self.results[result.name] = result
        self.progress.finished(result)
