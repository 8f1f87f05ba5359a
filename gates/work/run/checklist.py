"""Where a run stands, for people and for programs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gates.errors import shown_path
from gates.findings import Verdict
from gates.reports import wording
from gates.work.run import journal
from gates.work.run.journal import Journal, State

_BOXES = {"passed": "[x]", "skipped": "[-]", "current": "[>]", "pending": "[ ]"}
_VERDICTS: dict[str, Verdict] = {"done": "passed", "exhausted": "failed"}


def summary(root: Path, run: State) -> dict[str, Any]:
    task = None if run.is_over or not run.agenda else run.agenda[0]
    order = journal.folder_of(root, run.folder) / run.order if task and run.order else None
    return {
        "workflow": run.workflow,
        "goal": run.goal,
        "status": "paused" if task and task.step.get("by") == "person" else run.status,
        "step": task and task.path,
        "attempts": task.turns if task else 0,
        "passed": run.passed,
        "allowed": run.allowed,
        "order": order and str(order),
        "failure": run.failure,
        "hand_off": run.notes.get("hand-off"),
    }


def document(root: Path, run: State, opened: Journal, last: int) -> dict[str, Any]:
    steps = [{"name": r["step"], "state": r["event"], "note": r["detail"]} for r in opened.ended(run, last)]
    for index, task in enumerate(run.agenda):
        note = "if needed" if index and task.is_conditional and not task.turns else ""
        note = f"{len(task.items)} more" if task.items else note
        steps.append(
            {"name": task.path, "state": "pending" if index or run.is_over else "current", "note": note}
        )
    return {"verdict": _VERDICTS.get(run.status, "inconclusive"), **summary(root, run), "steps": steps}


def lines(status: dict[str, Any]) -> Iterator[str]:
    yield wording.printable(f"{status['workflow']} ({status['status']}): {status['goal']}".removesuffix(": "))
    if hidden := status["passed"] - sum(step["state"] == "passed" for step in status["steps"]):
        yield f"[x] {hidden} earlier steps; --all lists them"
    for step in status["steps"]:
        failed = f"{status['attempts']} failed" if step["state"] == "current" and status["attempts"] else ""
        yield wording.printable(f"{_BOXES[step['state']]} {step['name']}  {failed or step['note']}".rstrip())
    for lane in status.get("lanes", ()):
        yield wording.printable(f"\n{lane['step'] or lane['name']} ({lane['status']}) in {lane['worktree']}")
    if status["allowed"]:
        yield wording.printable(f"\nAllowed to change: {', '.join(status['allowed'])}")
    if status["failure"]:
        yield f"\nThe last failure:\n{status['failure']}"
    if status["hand_off"]:
        yield f"\n{wording.printable(status['hand_off'])}"
    if status["order"]:
        yield f"\nThe work order is {shown_path(status['order'])}"


def events(status: dict[str, Any]) -> Iterator[str]:
    for row in status["journal"]:
        when = time.strftime("%F %T", time.localtime(row["at"]))
        line = f"{when} {row['event']:<9} {row['step']}  {row['detail']}"
        yield wording.printable(line.partition("\n")[0].rstrip())
