"""Ask for the answers of a `together` group at once. Each is then judged in its turn, as if it had just come."""

from __future__ import annotations

import contextlib
import itertools
import queue
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from gates.engine.processes import Terminated
from gates.work.guards import bystanders
from gates.work.run import agenda, orders
from gates.work.run.context import StepContext
from gates.work.run.engine import Engine
from gates.work.run.orders import Order
from gates.work.worktrees.agents import Attempt
from gates.work.worktrees.worktree import Worktree


def ask_together(engine: Engine) -> None:
    """An agent that fails here leaves no answer, and so gets its order again by itself."""
    first, state = engine.here, engine.state
    group = itertools.takewhile(lambda task: task.together and task.step == first.task.step, state.agenda)
    steps = [replace(first, task=task) for task in group]
    for number, context in enumerate(steps, 1):
        context.task.answer = context.task.answer or f"{state.passed + 1}-{number}"
    steps = [each for each in steps if not each.answer_file.exists() and agenda.is_wanted(each)]
    if len(steps) < 2:
        return

    files, ignored = bystanders.notice(first)
    free: queue.SimpleQueue[Worktree] = queue.SimpleQueue()
    seats = min(first.settings.parallel, len(steps))
    for number in range(seats):
        free.put(Worktree(state, f"review-{number + 1}"))
    attempts: list[Attempt] = []
    has_ended = False

    def review(context: StepContext, order: Order) -> None:
        worktree = free.get()
        try:
            worktree.give(context.catalog, files, ignored, order.file.name)
            worktree.hand_over()  # whatever a reviewer changes there is dropped
            with Attempt(context, order, worktree.place) as attempt:
                attempts.append(attempt)
                if has_ended:
                    raise Terminated
                if attempt.work().verdict == "passed":
                    attempt.fetch_answer()
        finally:
            free.put(worktree)

    written = [(context, orders.write(context, f"ahead-{context.task.answer}")) for context in steps]
    for _, order in written:
        engine.record(order.step, "ordered", order.receipt)
        engine.progress.started(order.step, None)
    with ThreadPoolExecutor(seats) as pool:
        try:
            for future in as_completed([pool.submit(review, *pair) for pair in written]):
                future.result()
        finally:
            has_ended = True
            pool.shutdown(wait=False, cancel_futures=True)
            for attempt in attempts:
                with contextlib.suppress(OSError):
                    attempt.__exit__()
