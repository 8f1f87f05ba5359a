"""Read and validate what a step answers. Later steps know it by the step's name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from gates.errors import GatesError, InputError, shown_path
from gates.findings import Finding, Result, judged
from gates.formats import textfile, validation, yamlfile
from gates.repo import globs
from gates.schema import Shape, Texts, key
from gates.work.definition import values
from gates.work.definition.model import WorkflowStep
from gates.work.run import agenda
from gates.work.run.context import StepContext

T = TypeVar("T")
MOST_ITEMS = 200


@dataclass(frozen=True)
class Insertion(Shape):
    name: str = key("The new step.")
    before: str = key("The step that follows it.")
    prompt: str = key("What to do.")
    gate: Texts = key("Entries that must pass.")
    writes: Texts | None = key("Globs of what it may change.", None)


@dataclass(frozen=True)
class Plan(Shape):
    plan: Texts = key("What will be done, in order.")
    insert: tuple[Insertion, ...] = key("Steps that this run needs besides.", ())


@dataclass(frozen=True)
class Questions(Shape):
    questions: Texts = key("What only a person can decide.")


@dataclass(frozen=True)
class Classification(Shape):
    user_visible: bool = key("A user can trigger or see the change.")
    new_ui: bool = key("It adds something to the interface.", False)
    files: Texts = key("The product's files that will change.", ())


@dataclass(frozen=True)
class Checklist(Shape):
    items: Texts = key("One thing to do each.")


@dataclass(frozen=True)
class Tests(Shape):
    tests: Texts = key("The ids of the new tests.")


def check(context: StepContext, changed: Sequence[str]) -> Iterator[Sequence[Result]]:
    yield _take(context)


def _take(context: StepContext) -> Sequence[Result]:
    file = context.answer_file
    try:
        if not file.is_file() or not _written(context).strip():
            fix = f"write it to {shown_path(file)}, or pass --answer TEXT"
            return [
                judged("answer", [Finding("answer:missing", f"`{context.step.name}` needs an answer; {fix}")])
            ]
        if context.form == "review":
            from gates.work.checks import domain

            return domain.take_review(context)
        context.state.facts[context.step.answer_name] = _FORMS[context.form or ""](context)
    except InputError as error:
        return [judged("answer", [Finding("answer:invalid", str(error))])]
    return [Result("answer", "passed")]


def read(context: StepContext, shape: type[T]) -> tuple[T, yamlfile.Document]:
    # The order shows the form in a fence, which gets copied. Its lines stay, so that errors are placed.
    content = re.sub(r"(?m)^```\w*[ \t]*$", "", _written(context)).encode()
    document = yamlfile.parse(content, context.answer_file)
    return validation.validate(shape, document.data, document), document


def inserted(context: StepContext, wanted: Insertion, first: int, *, is_planned: bool = False) -> None:
    if not wanted.gate or not wanted.prompt.strip():
        raise GatesError(f"`{wanted.name}` needs a prompt, and an entry as its gate")
    for name in context.catalog.closure(wanted.gate):
        entry = context.catalog.entries[name]
        if (
            entry.confirm
            or entry.interactive
            or any(param.default is None for param in entry.params.values())
        ):
            raise GatesError(
                f"`{name}` needs a person or a parameter, so it cannot be an inserted step's gate"
            )
    if context.catalog.path.name in (wanted.writes or ()):
        raise GatesError("an inserted step cannot change the catalog")
    step = WorkflowStep(wanted.name, wanted.prompt, gate=wanted.gate, writes=wanted.writes)
    agenda.insert(context.state, step, wanted.before, first, is_planned)


def _written(context: StepContext) -> str:
    return textfile.load(context.answer_file)


def _text(context: StepContext) -> dict[str, Any]:
    text = _written(context).strip()
    asked = f"{context.text(context.step.prompt)}\n\n" if context.step.by == "person" else ""
    context.state.notes[context.step.name] = asked + text
    return {"text": text, "by": context.step.by}


def _plan(context: StepContext) -> dict[str, Any]:
    plan, document = read(context, Plan)
    if not any(plan.plan):
        raise document.error(("plan",), "the plan is empty; say what will be done")
    for index, wanted in enumerate(plan.insert):
        try:
            inserted(context, wanted, 1, is_planned=True)
        except GatesError as error:
            raise document.error(("insert", index), str(error)) from None
    context.state.notes[context.step.name] = values.shown(plan.plan)
    return {"plan": plan.plan}


def _classification(context: StepContext) -> dict[str, Any]:
    """Whatever it claims, a change to a template is one that users see."""
    said = read(context, Classification)[0]
    seen = globs.select(context.texts(["{templates}"]), [path.removeprefix("./") for path in said.files])
    required = [pattern for suite in context.suites(["{e2e}"]) for pattern in suite.required_for]
    visible = said.user_visible or said.new_ui or bool(seen or globs.select(required, said.files))
    return {**asdict(said), "user_visible": visible}


def _checklist(context: StepContext) -> dict[str, Any]:
    checklist, document = read(context, Checklist)
    if len(checklist.items) > MOST_ITEMS:
        raise document.error(("items",), f"a checklist has at most {MOST_ITEMS} items; split the work")
    so_far = context.state.facts.get(context.step.answer_name, {})
    items = [*so_far.get("items", ()), *checklist.items] if context.task.together else checklist.items
    return {"items": list(dict.fromkeys(filter(None, items)))}


def _tests(context: StepContext) -> dict[str, Any]:
    said, document = read(context, Tests)
    size = max(
        (item.get("size", 1) for item in context.task.values.values() if isinstance(item, dict)), default=1
    )
    if len(set(said.tests)) < size:
        raise document.error(("tests",), f"name a new test for each item; there are {size}")
    return {"tests": list(dict.fromkeys(said.tests))}


def _slices(context: StepContext) -> dict[str, Any]:
    from gates.work.definition import slices

    return {"items": slices.resolve(context, *read(context, slices.Slices))}


_FORMS: dict[str, Callable[[StepContext], dict[str, Any]]] = {
    "text": _text,
    "plan": _plan,
    "questions": lambda context: asdict(read(context, Questions)[0]),
    "classification": _classification,
    "checklist": _checklist,
    "tests": _tests,
    "slices": _slices,
}
