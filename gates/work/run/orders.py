"""A work order: one file with all that a step is told."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gates.findings import Result
from gates.reports import wording
from gates.storage.files import write_atomically
from gates.work.definition import values
from gates.work.definition.model import Agent
from gates.work.guards import scope
from gates.work.run.context import StepContext, Stop

FORMS = Path(__file__).with_name("forms")
_OUTPUT_BYTES, _LISTED_FINDINGS, _NOTE_CHARACTERS = 3000, 20, 4000
_LISTED_FILES = 200


@dataclass(frozen=True, eq=False, repr=False)
class Order:
    step: str
    file: Path
    text: str
    digest: str
    answer_file: Path | None
    agent: Agent | None  # None if the step is a person's, or there is no roster
    for_person: bool

    @property
    def receipt(self) -> str:
        """What the journal keeps of it."""
        return f"{self.file.name} sha256:{self.digest}"


def write(context: StepContext, name: str = "") -> Order:
    """`name` is for an order that is given ahead of its turn."""
    roster, for_person = context.settings.agents, context.step.by == "person"
    tier = context.settings.policy.get(context.kind, context.step.tier)
    agent = None if for_person else roster.get(tier, roster.get("default"))
    facts = [
        f"Workflow: {context.state.workflow}",
        f"Kind: {context.kind}",
        f"Attempt: {context.task.turns + 1} of {context.budget}",
    ]
    if agent and agent.model:
        facts.append(f"Model: {agent.model} (tier {tier if tier in roster else 'default'})")
    sections = [f"## {title}\n\n{body.strip()}" for title, body in _sections(context) if body.strip()]
    text = "\n\n".join([f"# Work order: {context.task.path}", values.shown(facts), *sections]) + "\n"
    file = context.folder / f"order-{name or context.state.orders + 1}.md"
    content = text.encode(errors="backslashreplace")
    write_atomically(file, content)
    answer = context.answer_file if context.form else None
    return Order(
        context.task.path, file, text, hashlib.sha256(content).hexdigest(), answer, agent, for_person
    )


def failure(result: Result) -> str:
    """The findings, and the end of the output."""
    lines = [wording.describe(finding)[:1000] for finding in result.findings[:_LISTED_FINDINGS]]
    if len(result.findings) > _LISTED_FINDINGS:
        lines.append(f"and {len(result.findings) - _LISTED_FINDINGS} more")
    return "\n".join([*lines, output(result)]).strip()


def output(result: Result) -> str:
    logs = [
        wording.log_tail(part, _OUTPUT_BYTES).strip() for part in result.parts if part.verdict != "passed"
    ]
    return "\n".join(list(filter(None, logs))[:3])


def still_open(context: StepContext) -> str:
    """Why a group's `until` does not hold."""
    names = [
        values.name_in(condition)
        for condition in context.step.until
        if not values.holds([condition], context.values)
    ]
    return "\n".join(
        f"`{name}`:\n{values.shown(values.look_up(name, context.values)) or 'not set'}" for name in names
    )


def _sections(context: StepContext) -> Iterator[tuple[str, str]]:
    state, settings = context.state, context.settings
    yield "Goal", state.goal
    yield "Task", _prompt(context)
    yield "Instructions for this run", _instructions(context)
    for name, note in state.notes.items():
        # A review is independent of the worker's own account. A person's answers are part of the goal.
        if not context.is_review or state.facts.get(name, {}).get("by") == "person":
            is_long = len(note) > _NOTE_CHARACTERS
            yield f"From `{name}`", f"{note[:_NOTE_CHARACTERS]}\n[...]" if is_long else note
    if context.is_review or context.kind == "refactor":
        yield "Changed by this run", values.shown(state.touched[:_LISTED_FILES])
    reads = (
        context.texts(settings.contexts.get(context.kind, context.step.reads))
        or context.task.lane
        or context.catalog.layout.values()
    )
    yield "Read", values.shown(list(reads))
    if example := state.values["example"]:
        files = [os.path.join(example, path) for path in settings.exemplars.get(context.kind, ())]
        yield "Exemplars", f"Study these, and produce the same shape:\n\n{values.shown(files or [example])}"
    yield "Scope", _scope(context)
    yield "Gate", values.shown(list(_gate(context)))
    if context.form:
        form = (FORMS / f"{context.form}.md").read_text(encoding="utf-8")
        yield "Answer", f"Write it to {context.answer_file}\n\n{form}"
    if state.failure:
        yield "Last gate output", "The gate printed this:\n\n    " + state.failure.replace("\n", "\n    ")


def _instructions(context: StepContext) -> str:
    """Quoted, so that they cannot pass for a section of the order. A review gets only the catalog's."""
    text = context.state.catalog_instructions if context.is_review else context.state.instructions
    if not text.strip():
        return ""
    quoted = "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())
    return f"{quoted}\n\n{(FORMS / 'instructions.md').read_text(encoding='utf-8')}"


def _prompt(context: StepContext) -> str:
    prompts = context.store.load(context.state.prompts) if context.step.kind else {}
    if not context.step.prompt and context.kind not in prompts:
        raise Stop(
            "work:no-prompt",
            f"there is no prompt `{context.kind}`; add {context.kind}.md to the `prompts` folder",
        )
    return context.text(
        "\n\n".join(filter(None, (prompts.get(context.kind, "").strip(), context.step.prompt)))
    )


def _scope(context: StepContext) -> str:
    writes, step, state = scope.allowed(context), context.step, context.state
    if writes == []:
        return " ".join(["Change no file of the project.", *_whose_changes(context)])
    lines = []
    if writes:
        lines.append(f"Change only {', '.join(writes)}.")
    if step.red is not None and step.writes is None:
        lines.append("Elsewhere, add nothing but stubs: the names and parameters that the test uses.")
    if context.task.lane:
        lines.append(f"Stay within {', '.join(context.task.lane)}.")
    if context.written_suite:
        lines.append("Change an old test only to turn it red.")
    elif state.pins:
        lines.append("The tests are pinned: do not edit them.")
    lines.append(f"Leave {context.catalog.path.name}, the tools' settings and ignored files as they are.")
    if state.allowed:
        lines.append(f"A person has allowed changes to {', '.join(state.allowed)}.")
    lines.append("Do not commit.")
    return " ".join([*lines, *_whose_changes(context)])


def _whose_changes(context: StepContext) -> Iterator[str]:
    """In a checkout that the worker shares with the user, only the worker knows."""
    state = context.state
    if state.is_driven or context.step.by == "person":
        return
    if scope.allowed(context) != []:
        yield "\n\nName each new file but a test, or no commit will hold it: `gates work next --add FILE`."
    if state.unclaimed:
        yield f"These new files are left out so far: {wording.some(state.unclaimed, 10)}."
    yield "Never undo a change that you did not make. It is the user's: `gates work next --leave FILE`."


def _gate(context: StepContext) -> Iterator[str]:
    step, suite = context.step, context.written_suite
    if context.form:
        yield "The answer has the form below."
    if step.marks:
        yield f"The new test carries `{context.text(step.marks)}`."
    if step.rules:
        yield "The rules gate passes."
    if entries := context.texts(step.gate):
        yield f"`gates run {' '.join(entries)}` passes."
    if step.commit:
        yield "The catalog's pre-commit and commit-msg entries accept the commit."
    if suite:
        how = "fails an assertion" if step.red else "runs up to its assertions" if step.dry_run else "exists"
        yield f"A new test in `{suite.name}` (`gates run {suite.command}`) {how}."
    for green in context.suites(step.green):
        yield f"In `{green.name}` (`gates run {green.command}`) the new tests pass, and none is broken or gone."
