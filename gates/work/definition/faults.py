"""The faults that a workflow's steps can have, each with its place."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from gates.catalog import placeholders as braces
from gates.catalog.model import Catalog
from gates.errors import suggestion
from gates.formats.yamlfile import Where
from gates.work.definition import model, values
from gates.work.definition.model import WorkflowStep

# The values that every run has.
GIVEN = ("goal", "layout", "example", "push", "suites", "team", "rules_folder", "journey", "driven")
_SUITES = ("baseline", "red", "adds_tests", "green", "dry_run")
_GATES = (*_SUITES, "gate", "survey", "rules", "answer", "commit", "unmarks")
_OF_GROUPS = ("for_each", "lanes", "together", "item", "batch", "until", "steps")

Fault = tuple[Where, str]


def faults(
    catalog: Catalog, steps: Sequence[WorkflowStep], found: dict[str, Any], names: set[str]
) -> Iterator[Fault]:
    for index, step in enumerate(steps):
        own = [*_key_faults(step, steps[:index], found), *_reference_faults(catalog, step, found, names)]
        for place, message in (*own, *faults(catalog, step.steps, found, names)):
            yield ("steps", index, *place), message


def _key_faults(
    step: WorkflowStep, earlier: Sequence[WorkflowStep], taken: Collection[str]
) -> Iterator[Fault]:
    keys = model.as_data(step)
    if not re.fullmatch(model.NAME, step.name):
        yield ("name",), f"`{step.name}` is not one word; name the step with letters, digits, `-` and `_`"
    if any(step.name == other.name for other in earlier):
        yield ("name",), f"`{step.name}` is repeated; rename one"
    if (step.answer or step.survey) and step.answer_name in (*taken, *GIVEN):
        yield ("name",), f"the answer of `{step.name}` would hide the value of that name; rename the step"
    if step.budget is not None and step.budget < 1:
        yield ("budget",), "a budget is a number of attempts, from 1 up"
    if step.steps:
        for key in keys.keys() - {*_OF_GROUPS, "name", "when", "when_changed", "budget"}:
            yield (key,), f"`{key}` has no effect on a group; move it to one of its steps"
    elif stray := keys.keys() & set(_OF_GROUPS):
        yield (min(stray),), f"`{min(stray)}` repeats a group; add `steps`"
    elif not keys.keys() & set(_GATES):
        yield (), f"nothing would judge `{step.name}`; give it `gate`, `red`, `green` or `answer`"
    elif not step.has_worker and (step.answer or step.written_suite):
        yield (), f"nobody is told to do `{step.name}`; give it `prompt` or `kind`"
    if step.together and step.steps and not _can_be_together(step):
        yield (
            ("together",),
            "`together` needs `for_each` and one step that only answers; to write, use `lanes`",
        )
    for one in (("for_each", "lanes", "until"), ("red", "adds_tests", "dry_run"), ("red", "green")):
        if len(both := [key for key in one if key in keys]) > 1:
            yield (both[1],), f"a step has `{both[0]}` or `{both[1]}`, not both; make two steps"


def _can_be_together(group: WorkflowStep) -> bool:
    step, *others = group.steps
    keys = model.as_data(step).keys()
    only_answers = keys & set(_GATES) == {"answer"} and not step.writes and not keys & {"by", "when"}
    return group.for_each is not None and not others and only_answers


def _reference_faults(
    catalog: Catalog, step: WorkflowStep, found: dict[str, Any], names: set[str]
) -> Iterator[Fault]:
    """What depends on an item or an answer is checked when its step opens."""
    for key, written in model.as_data(step).items():
        if key in ("steps", "prompt", "commit", "marks") or not isinstance(written, str | tuple):
            continue
        for template in [written] if isinstance(written, str) else written:
            is_condition = key in ("when", "until", "batch", "needs")
            used = [values.name_in(template)] if is_condition else braces.names_in(template)
            for name in used:
                first, _, rest = name.partition(".")
                if first not in names or (first == "layout" and rest not in catalog.layout):
                    known = [*filter(None, names), *braces.layout_values(catalog.layout)]
                    yield (key,), f"unknown value `{name}`; {suggestion(name, known)}"
            if any(name.partition(".")[0] not in found for name in used):
                continue
            if key == "needs" and not values.holds([template], found):
                yield (key,), f"`{step.name}` needs `{template}`, which is empty; set it under `with`"
            if key in _SUITES:
                for name in (n for n in values.texts([template], found) if n not in found["suites"]):
                    fix = suggestion(name, found["suites"])
                    yield (key,), f"there is no suite `{name}` under `prove.suites`; {fix}"
            elif key in ("gate", "survey"):
                for name in (n for n in values.texts([template], found) if n not in catalog.entries):
                    yield (key,), f"unknown entry `{name}`; {suggestion(name, catalog.entries)}"
