"""Unfold groups, one item or round at a time, until a step that can be done is first."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from gates.errors import GatesError, suggestion
from gates.repo import globs
from gates.work.definition import model, values
from gates.work.definition.model import WorkflowStep
from gates.work.run.context import StepContext, Stop
from gates.work.run.journal import State, Task


def is_wanted(context: StepContext) -> bool:
    if context.task.turns or context.state.phase != "new":
        return True
    changed = not context.step.when_changed or globs.select(
        context.texts(context.step.when_changed), context.state.touched
    )
    return bool(changed) and values.holds(context.step.when, context.values)


def is_out_of_rounds(context: StepContext) -> bool:
    return (
        bool(context.step.until)
        and context.task.turns >= context.budget
        and not values.holds(context.step.until, context.values)
    )


def unfold(context: StepContext) -> None:
    """The group stays behind its steps for as long as it may have another item or round."""
    step, task = context.step, context.task
    following: list[Task] = []
    if step.for_each is not None or step.lanes is not None:
        items = items_of(context) if task.items is None else task.items
        now, later = (items, []) if step.together else (items[:1], items[1:])
        for item in now:
            following += steps_for(context, item)
        if step.together and step.steps[0].answer == "checklist":
            # The items of these answers add up, and those of an earlier round do not.
            context.state.facts.pop(step.steps[0].answer_name, None)
        if later:
            following.append(replace(task, items=later, turns=task.turns + 1))
    elif not step.until:
        following = _steps_of(task)
    elif not (task.turns and values.holds(step.until, context.values)):
        # A round's passes add up, and rounds do not.
        for review in (inner for inner in model.walk(step.steps) if inner.answer == "review"):
            context.state.facts.pop(review.answer_name, None)
        this_round = replace(task, path=f"{task.path}[{task.turns + 1}]")
        following = [*_steps_of(this_round), replace(task, turns=task.turns + 1)]
    context.state.agenda = [*following, *context.state.agenda[1:]]


def steps_for(context: StepContext, item: Any) -> list[Task]:
    """The steps of a group, for one of its items."""
    step, task = context.step, context.task
    group = replace(task, path=f"{task.path}[{_label(item)}]", values={**task.values, step.item: item})
    if step.lanes is not None:
        group.lane = _paths(context, item)
    return [replace(inner, together=step.together) for inner in _steps_of(group)]


def insert(state: State, step: WorkflowStep, before: str, first: int, is_planned: bool) -> None:
    """Add a step of this run's own, no earlier than at `first`."""
    names = [task.step["name"] for task in state.agenda]
    if before not in names[first:]:
        raise GatesError(f"no step `{before}` is still to come; {suggestion(before, names[first:])}")
    if step.name in {*names, *state.facts, *state.values} or not re.fullmatch(model.NAME, step.name):
        raise GatesError(f"`{step.name}` is taken, or is not a plain word; give the step another name")
    place = names.index(before, first)
    certain = (task.step for task in state.agenda[place:] if not task.is_conditional)
    if state.suites and not any("green" in step for step in certain):
        raise GatesError(f"no test would run after `{step.name}`; put it before an earlier step")
    later = state.agenda[place]
    task = Task(later.path.removesuffix(before) + step.name, model.as_data(step), later.values, later.lane)
    task.is_planned = is_planned
    state.agenda = [*state.agenda[:place], task, *state.agenda[place:]]


def items_of(context: StepContext) -> list[Any]:
    items = values.items(context.step.for_each or context.step.lanes or (), context.values)
    if items and context.step.batch and values.holds(context.step.batch, context.values):
        return [{"name": f"batch of {len(items)}", "text": values.shown(items), "size": len(items)}]
    return items


def _steps_of(group: Task) -> list[Task]:
    return [
        Task(f"{group.path}/{step['name']}", step, group.values, group.lane) for step in group.step["steps"]
    ]


def _paths(context: StepContext, lane: Any) -> list[str]:
    if not isinstance(lane, dict) or not lane.get("paths"):
        raise Stop("work:no-lane", f"each lane of `{context.task.path}` needs a `name` and `paths`")
    return context.texts([lane["paths"]] if isinstance(lane["paths"], str) else lane["paths"])


def _label(item: Any) -> str:
    words = " ".join(values.shown(item.get("name", item) if isinstance(item, dict) else item).split())
    return words if len(words) <= 40 else words[:37] + "..."
