"""The barrier: put the lanes' commits on the user's branch, and their other changes in the user's checkout.

It is all or nothing. After a clash the checkout is as it was, and each lane's work is where the message says.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gates.repo import git
from gates.repo.digests import differing_keys
from gates.reports.wording import some
from gates.work.definition import model
from gates.work.guards import bystanders
from gates.work.run import journal
from gates.work.run.branch import Branch
from gates.work.run.context import StepContext, Stop
from gates.work.run.engine import Engine
from gates.work.run.journal import State, Task
from gates.work.worktrees.agents import copy_references
from gates.work.worktrees.arrivals import Arrivals
from gates.work.worktrees.lanes import Lane


@dataclass(frozen=True)
class _Finished:
    lane: Lane
    state: State
    tip: str
    commits: list[str]  # oldest first; those that the user's HEAD lacks
    paths: list[str]  # the files that it changed, and that are still to be brought
    branch: str  # that holds it after a clash


def join(engine: Engine, lanes: Sequence[Lane]) -> None:
    """Afterwards the state has announced what `arrivals.land` is to write."""
    context, state = engine.here, engine.state
    finished = [_fetched(context, lane, number) for number, lane in enumerate(lanes, 1)]
    touched = {path for each in finished for path in each.state.touched}
    merged_by_hand = {path for each in finished for path in _committed(each) if not each.commits}
    bystanders.notice(context, expected=merged_by_hand)

    index = context.folder / "join-index"
    index.unlink(missing_ok=True)
    branch, arrivals = Branch(context.root, index), Arrivals(context)
    branch.require_calm()
    head = branch.head
    for each in finished:
        head = _replayed(context, branch, head, each, finished)
        if clashes := arrivals.add(each.lane.worktree, each.paths):
            raise _clash(context, each, clashes, finished)

    arrivals.announce()
    state.arriving_commit = [branch.head, head] if head != branch.head else []
    state.joined = sorted({*state.arriving, *merged_by_hand})
    _take_over(context, finished)
    state.touched, state.lanes = sorted({*state.touched, *touched}), []
    state.agenda[:1] = _barrier(context, finished, has_commits=head != branch.head)
    rows = sorted((row for lane in lanes for row in _rows(lane)), key=lambda row: row["at"])
    engine.journal.record(state, context.task.path, "joined", f"{len(lanes)} lanes", rows)


def _fetched(context: StepContext, lane: Lane, number: int) -> _Finished:
    worktree, state = lane.worktree, lane.state()
    assert state
    tip = git.commit_of(worktree.root, "HEAD")
    commits, paths = [], differing_keys(worktree.given, state.snapshot)
    if tip != worktree.head:
        fetch = (
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-recurse-submodules",
        )
        git.text(context.root, "-c", "protocol.file.allow=always", *fetch, str(worktree.place.top), "HEAD")
        commits = git.text(
            context.root, "rev-list", "--reverse", tip, f"^{worktree.head}", "^HEAD", "--"
        ).split()
        if not commits:  # the user has merged them after a clash
            committed = set(git.changed(worktree.root, worktree.head, tip)) - set(
                git.changed(worktree.root, tip)
            )
            paths = [path for path in paths if path not in committed]
    label = re.sub(r"\W+", "-", lane.path.rpartition("[")[2]).strip("-")
    name = f"gates/{context.state.folder}/{context.state.passed}-{number}-{label}"
    return _Finished(lane, state, tip, commits, [path for path in paths if path in state.touched], name)


def _committed(each: _Finished) -> list[str]:
    worktree = each.lane.worktree
    return git.changed(worktree.root, worktree.head, each.tip) if each.tip != worktree.head else []


def _replayed(
    context: StepContext, branch: Branch, head: str, each: _Finished, finished: Sequence[_Finished]
) -> str:
    """`head` with the lane's commits on top."""
    parent = each.commits and git.commit_of(context.root, f"{each.commits[0]}^")
    if parent == head:
        return each.tip
    for commit in each.commits:
        ours = {name: new for name, _, new in branch.between(f"{commit}^", head)}
        rows = {}
        for name, old, new in branch.between(f"{commit}^", commit):
            if (row := branch.merged(ours.get(name, old), old, new)) is None:
                raise _clash(context, each, [name.removeprefix(branch.prefix)], finished)
            rows[name] = row
        branch.start_from(head)
        branch.stage_rows(rows)
        message = git.Call(context.root, "cat-file", "commit", commit).output().partition(b"\n\n")[2]
        head = branch.commit(branch.tree(), head, message)
    return head


def _clash(
    context: StepContext, each: _Finished, paths: Sequence[str], finished: Sequence[_Finished]
) -> Stop:
    rivals = [other for other in finished if other is not each and set(other.paths) & set(paths)]
    sides = []
    for side in (*rivals, each):
        sides.append(f"`{side.lane.path}` is in {side.lane.worktree.root}")
        if side.commits:
            git.text(context.root, "update-ref", f"refs/heads/{side.branch}", side.tip)
            sides[-1] += f", with its commits on the branch {side.branch}"
    message = (
        f"`{each.lane.path}` and {f'`{rivals[0].lane.path}`' if rivals else 'you'} changed the same lines of "
        f"{some(paths, 5)}. Nothing was joined, and both sides are kept: {'; '.join(sides)}. "
        "Merge each such branch with git, and make the sides of an uncommitted file the same. Then go on"
    )
    return Stop("work:clash", message)


def _take_over(context: StepContext, finished: Sequence[_Finished]) -> None:
    """What the lanes have learned and recorded."""
    state = context.state
    at_the_fork = journal.state_from(journal.as_text(state))
    for each in finished:
        own, folder = each.state, journal.folder_of(each.lane.worktree.root, state.folder)
        shutil.copytree(folder / "store", context.folder / "store", dirs_exist_ok=True)
        for name, record in own.suites.items():
            if record != at_the_fork.suites.get(name):
                other = state.suites.get(name)
                is_shared = other is not None and other != at_the_fork.suites.get(name)
                state.suites[name] = _both(context, other, record) if other and is_shared else record
        facts = {name: fact for name, fact in own.facts.items() if fact != at_the_fork.facts.get(name)}
        if "journey" in facts:
            copy_references(folder, context.folder)
            shots = facts["journey"]["screenshots"]
            facts["journey"] = {
                "screenshots": [each.replace(str(folder), str(context.folder)) for each in shots]
            }
        state.facts |= facts
        state.notes |= {name: note for name, note in own.notes.items() if note != at_the_fork.notes.get(name)}
        state.marked |= own.marked
        state.passed += own.passed - at_the_fork.passed
        state.pins = state.pins or own.pins
        # A commit has taken the run's share out of a file that also holds changes of the user's.
        state.earlier |= {path: own.earlier[path] for path in _committed(each) if path in own.earlier}


def _both(context: StepContext, one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Two lanes' records of one suite. A test that passed in either must pass from now on."""
    cases: dict[str, Any] = {}
    for record in (one, other):
        for case in context.store.load(record["base"]) if record.get("base") else ():
            if cases.get(case["id"], {}).get("outcome") != "passed":
                cases[case["id"]] = case
    base = context.store.dump(list(cases.values()))
    lists = {key: [*one.get(key, ()), *other.get(key, ())] for key in ("red", "files")}
    return {**one, **other, **lists, "base": base, "before": base, "seen": ""}


def _barrier(context: StepContext, finished: Sequence[_Finished], has_commits: bool) -> list[Task]:
    """Each lane passed without the others' work. This step judges the whole by what no later one will."""
    state, task = context.state, context.task
    later = [replace(context, task=each) for each in state.agenda[1:]]
    certain = [each for each in later if not each.task.is_conditional]
    next_one_pushes = bool(certain) and certain[0] is later[0] and bool(later[0].step.commit)
    pushes = has_commits and bool(state.values["push"]) and not next_one_pushes

    def unjudged(key: str) -> tuple[str, ...]:
        names = dict.fromkeys(name for each in finished for name in each.state.last_gate.get(key, ()))
        coming = {name for each in certain for name in each.texts(getattr(each.step, key))}
        return tuple(name for name in names if pushes or name not in coming)

    gate, green = unjudged("gate"), unjudged("green")
    if not (gate or green or pushes):
        return []
    step = model.WorkflowStep("join", gate=gate, green=green)
    return [Task(f"{task.path}/join", model.as_data(step), task.values, task.lane, pushes=pushes)]


def _rows(lane: Lane) -> list[Any]:
    with journal.opened(lane.worktree.root) as opened:
        state = opened.latest()
        rows = opened.rows(state) if state else []
    return [row for row in rows if row["event"] not in ("began", "done", "aborted")]
