"""`gates work next --stop-hook`: an agent tool keeps its agent working when a hook exits with 2."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from gates.engine.commands.environment import AGENT_TASK
from gates.errors import GatesError
from gates.findings import Result
from gates.repo import catalog_file
from gates.reports import wording
from gates.reports.progress import Progress
from gates.reports.terminal import Terminal
from gates.storage import state
from gates.work.run import runs
from gates.work.run.engine import Engine
from gates.work.run.orders import Order


class Turn(NamedTuple):
    order: Order | None  # None if the run has stopped
    failure: Result | None  # of the current step
    message: str  # for the person, unless there is an order for the worker


def remind() -> None:
    """The agent may stop when no run is under way, `run` is driving it, or a person is needed."""
    try:
        with contextlib.suppress(runs.Busy):
            _remind()
    except GatesError as error:  # its exit status, 2, would keep the agent at work with nothing to do
        _tell(f"The workflow could not be judged: {error}")


def _remind() -> None:
    path = catalog_file.find()
    if path is None or os.getenv(AGENT_TASK) or not state.has_database(path.parent):
        return
    with Terminal(sys.stderr) as terminal:
        turn = hand_in(path, terminal)
    if turn and turn.order and not turn.order.for_person:
        print(wording.printable(turn.order.text), file=sys.stderr, flush=True)
        raise SystemExit(2)
    if turn:
        _tell(turn.message)


def hand_in(catalog_path: Path, progress: Progress) -> Turn | None:
    """Judge the current step, as `next` does. None if no run is under way afterwards."""
    with runs.holding(catalog_path.parent) as opened:
        current = opened.latest()
        if current is None or current.is_over:
            return None
        engine = Engine(runs.catalog_of(current, catalog_path), current, opened, progress)
        engine.by_hand()
        if not engine.is_paused or engine.is_answered(None):
            engine.hand_in(None)
        order = engine.advance()
        if current.is_over:
            return None
        failure = engine.results.get(current.agenda[0].path)
        if order:
            engine.deliver(order)
            return Turn(
                order,
                failure,
                f"The workflow waits for you: `gates work next --answer TEXT`.\n\n{order.text}",
            )
        assert failure
        return Turn(None, failure, f"The workflow is not done. {wording.describe(failure.findings[0])}")


def _tell(message: str) -> None:
    """After exit status 0 the tool shows its user this field, and nothing else."""
    print(json.dumps({"systemMessage": wording.printable(message)}), flush=True)
