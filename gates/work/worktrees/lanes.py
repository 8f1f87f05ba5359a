"""Run the lanes of a group side by side. Each is a run of its own, in its own worktree and process."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import NamedTuple

from gates.engine.processes import Supervisor
from gates.findings import Result, result_from, unjudged
from gates.repo import git
from gates.work.definition import model
from gates.work.guards import bystanders
from gates.work.run import agenda, journal, runs
from gates.work.run.context import StepContext, Stop
from gates.work.run.engine import Engine, Permits
from gates.work.run.journal import State, Task
from gates.work.worktrees.agents import copy_references
from gates.work.worktrees.worktree import Worktree

_PROCESS = (sys.executable, "-P", "-m", "gates.work.worktrees.lane_process")


class Lane(NamedTuple):
    path: str
    worktree: Worktree

    def state(self) -> State | None:
        """None until it has been laid out."""
        if not self.worktree.exists:
            return None
        with journal.opened(self.worktree.root) as opened:
            return opened.latest()

    def summary(self) -> dict[str, str | None]:
        state = self.state()
        step = state.agenda[0].path if state and state.agenda else None
        root = str(self.worktree.root) if state else None
        return {
            "name": self.path,
            "status": state.status if state else "working",
            "step": step,
            "worktree": root,
        }


def can_run_together(context: StepContext) -> bool:
    """A person answers one question at a time, and one lane has nothing to wait for."""
    if context.step.lanes is None or context.task.items is not None:
        return False
    asks_a_person = any(step.by == "person" for step in model.walk(context.step.steps))
    return not asks_a_person and len(agenda.items_of(context)) > 1


def of(state: State) -> list[Lane]:
    """Those that are under way."""
    return [Lane(path, Worktree(state, f"lane-{state.passed}-{n}")) for n, path in enumerate(state.lanes, 1)]


def run(engine: Engine, permits: Permits) -> list[Lane]:
    """Returns once every lane is done. If one is not, the others still get as far as they can."""
    context, state = engine.here, engine.state
    steps = [agenda.steps_for(context, item) for item in agenda.items_of(context)]
    if not state.lanes:
        state.lanes = [tasks[0].path.removesuffix(f"/{tasks[0].step['name']}") for tasks in steps]
        engine.record(context.task.path, "forked", ", ".join(state.lanes))
    lanes = of(state)
    if fresh := [(lane, tasks) for lane, tasks in zip(lanes, steps, strict=True) if lane.state() is None]:
        files, ignored = bystanders.notice(context)
        with ThreadPoolExecutor() as pool:
            started = [pool.submit(_lay_out, context, lane, tasks, files, ignored) for lane, tasks in fresh]
            for future in started:
                future.result()

    request = json.dumps({**asdict(permits), "allow": state.allowed})
    with ThreadPoolExecutor(context.settings.parallel) as pool, Supervisor() as supervisor:
        stops = list(pool.map(lambda lane: _work(engine, supervisor, lane, request), lanes))
    if stopped := [(lane, stop) for lane, stop in zip(lanes, stops, strict=True) if stop]:
        failed = [(lane, stop) for lane, stop in stopped if stop.verdict == "failed"]
        lane, stop = (failed or stopped)[0]
        finding = stop.findings[0]
        state.failure = f"in the worktree {lane.worktree.root}: {finding.message}"
        raise Stop(finding.rule, state.failure, stop.verdict, **finding.context)
    state.failure = ""
    return lanes


def _lay_out(
    context: StepContext, lane: Lane, tasks: list[Task], files: journal.Snapshot, ignored: journal.Snapshot
) -> None:
    worktree = lane.worktree
    worktree.give(context.catalog, files, ignored, lane.path)
    folder = journal.folder_of(worktree.root, context.state.folder)
    shutil.copytree(context.folder / "store", folder / "store", dirs_exist_ok=True)
    copy_references(context.folder, folder)
    facts = json.dumps(context.state.facts).replace(_escaped(context.folder), _escaped(folder))
    own = journal.state_from(journal.as_text(context.state), id=0, agenda=tasks, facts=json.loads(facts))
    own.is_lane, own.lanes, own.left, own.last_gate, own.proven = True, [], None, {}, {}
    own.values["push"] = None  # the join pushes
    own.ignored = worktree.scan()[1]
    with runs.holding(worktree.root) as opened:
        opened.record(own, lane.path, "began")


def _escaped(folder: os.PathLike[str]) -> str:
    return json.dumps(os.fspath(folder))[1:-1]


def _work(engine: Engine, supervisor: Supervisor, lane: Lane, request: str) -> Result | None:
    """Returns why the lane stopped, or None if it is done. Its process prints each result as a line of JSON."""
    if (state := lane.state()) and state.is_over:
        return None
    place, log = lane.worktree.place, lane.worktree.folder / "lane.log"
    settings = json.dumps([engine.catalog.path.name, place.planted, place.variables])
    env = git.without_hook_variables(os.environ)
    last = None
    with log.open("wb") as errors:
        process = supervisor.start(
            [*_PROCESS, settings, request], env, cwd=place.root, stdout=subprocess.PIPE, stderr=errors
        )
    engine.progress.started(lane.path, None)
    with process.popen.stdout as lines:  # type: ignore[attr-defined]
        for line in lines:
            last = result_from(json.loads(line))
            if last.name != engine.state.workflow:
                engine.show(last)
    status = supervisor.wait(process).status
    supervisor.check()
    if (state := lane.state()) and state.is_over:
        engine.show(Result(lane.path, "passed", note="ready to join"))
        return None
    if status == 0 and last and last.findings:
        return last
    cause = log.read_text(errors="replace").strip()[-2000:] or f"it exited with status {status}"
    return unjudged(lane.path, "work:lane-lost", f"`{lane.path}` ended early: {cause}")
