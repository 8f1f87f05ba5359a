"""What users write: the catalog's `work` section, and the steps of a workflow.

Every `next` loads these, so they go without the methods that it takes time to generate.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from gates.schema import Duration, Prose, Shape, Texts, key

NAME = r"\w[\w-]*"  # of a step

Form = Literal["text", "plan", "questions", "classification", "checklist", "slices", "review"]
RulesCheck = Literal["contract", "shared", "unblocked", "layer", "all", "added"]


@dataclass(frozen=True, eq=False, repr=False)
class WorkflowStep(Shape):
    """One step of a workflow, or a group of steps."""

    name: str = key("Shown in the checklist. Its answer is known to later steps by this name.")
    prompt: str = key("What to do. Without this or `kind`, nobody works and only the gate runs.", "")
    kind: str = key("The kind of work: it picks the prompt, the tier, the context and the exemplars.", "")
    tier: str = key("The tier of the roster, unless `policy` names another.", "default")
    by: Literal["worker", "person"] = key("`person` pauses a driven run for an answer.", "worker")
    check_first: bool = key("Run the gate first, and order work only if it fails.", False)
    budget: int | None = key("The most attempts, or with `until` the most rounds.", None)
    writes: Texts | None = key("Globs of what it may change. `[]` is nothing.", None)
    reads: Texts = key("The paths that it needs. The default is those of `layout`.", ())
    gate: Texts = key("Entries that must pass.", ())
    baseline: Texts = key("Suites whose present results later steps are compared with.", ())
    red: str | None = key("A suite in which a new test must fail, for the right reason.", None)
    adds_tests: str | None = key("A suite that must get a new test, which is not seen red.", None)
    green: Texts = key("Suites whose red and new tests must pass, with nothing broken or gone.", ())
    dry_run: str | None = key("A suite whose new tests must run as far as an assertion.", None)
    survey: str | None = key("An entry whose findings become this step's `items`.", None)
    rules: RulesCheck | None = key("A check of the rules of `{domain}`.", None)
    marks: str = key("Text that it must add to a file.", "")
    unmarks: bool = key("Take `@wip` off the tests that this run marked.", False)
    answer: Form | None = key("The form of the answer that it must give.", None)
    into: str = key("Another name for the answer.", "")
    needs: Texts = key("Values without which the step cannot be judged.", ())
    commit: str = key("Once the gate passes, commit the run's changes with this message.", "")
    when: Texts = key("Values that must all be set. `not NAME` turns one round.", ())
    when_changed: Texts = key("Globs. It is skipped unless the run changed such a file.", ())
    steps: tuple[WorkflowStep, ...] = key("Makes it a group.", ())
    for_each: Texts | None = key("Repeat the group for each item.", None)
    lanes: Texts | None = key("Like `for_each`, side by side. An item's `paths` bound its writes.", None)
    together: bool = key(
        "With `for_each` and one step that only answers: `run` does all items at once.", False
    )
    item: str = key("The name of the current item.", "item")
    batch: Texts = key("While these values are set, all items are taken as one.", ())
    until: Texts = key("Repeat the group until these values are set.", ())

    @property
    def has_worker(self) -> bool:
        return bool(self.prompt or self.kind)

    @property
    def answer_name(self) -> str:
        """By which later steps know its answer."""
        return self.into or self.name

    @property
    def written_suite(self) -> str | None:
        return next((s for s in (self.red, self.adds_tests, self.dry_run) if s is not None), None)


@dataclass(frozen=True, eq=False, repr=False)
class Workflow(Shape):
    """A built-in workflow with its values, or a list of steps."""

    description: Prose = key("One line, shown in lists.", "")
    uses: Literal["fix", "tdd", "feature", "source-first"] | None = key("A built-in workflow.", None)
    inputs: dict[str, Any] = key("Values for its steps, each used as `{name}`.", {}, name="with")
    steps: tuple[WorkflowStep, ...] = key("Its own steps, in place of `uses`.", ())
    instructions: str = key("Text for every work order.", "")
    push: str | None = key("An entry to run after each commit. Without it nothing is pushed.", None)


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Shape):
    """Who does the steps of one tier."""

    command: str = key("The entry that does a step. It gets `{prompt_file}` and `{model}`.")
    model: str = key("The value of `{model}`.", "")
    timeout: Duration = key("The longest attempt, unless the entry has a `timeout`.", 1800.0)


@dataclass(frozen=True, eq=False, repr=False)
class Budgets(Shape):
    """How often a step may be tried."""

    rewrites: int = key("Attempts at a step that writes tests.", 3)
    fixes: int = key("Attempts at a step that makes tests pass.", 5)
    remote: int = key("The most attempts at a step whose gate is remote.", 2)
    rounds: int = key("Rounds of a group with `until`.", 3)
    other: int = key("Attempts at any other step.", 3)


@dataclass(frozen=True, eq=False, repr=False)
class Settings(Shape):
    """Workflows, and the agents that follow them."""

    agents: dict[str, Agent] = key("The roster, by tier. A tier that is missing gets `default`.", {})
    worktrees: bool = key("Under `run`, agents and lanes work in worktrees of their own.", True)
    parallel: int = key("The most lanes or reviews that `run` has under way at once.", 4)
    policy: dict[str, str] = key("The tier for each kind of work.", {})
    prompts: str | None = key("A folder of KIND.md files, which replace or add prompts.", None)
    contexts: dict[str, Texts] = key("The paths to read, for each kind of work.", {})
    example: str | None = key("A project that shows the patterns, known to prompts as `{example}`.", None)
    exemplars: dict[str, Texts] = key("Files of the example project, for each kind of work.", {})
    budgets: Budgets = key("For steps without a `budget`.", Budgets())
    workflows: dict[str, Workflow] = key("The workflows, by name.", {})


def as_data(step: WorkflowStep) -> dict[str, Any]:
    """The keys that differ from their defaults, as JSON holds them."""
    data = {f.name: getattr(step, f.name) for f in fields(step) if getattr(step, f.name) != f.default}
    return {**data, "steps": list(map(as_data, step.steps))} if step.steps else data


def from_data(data: Mapping[str, Any]) -> WorkflowStep:
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in data.items()}
    values["steps"] = tuple(map(from_data, data.get("steps", ())))
    return WorkflowStep(**values)


def walk(steps: Iterable[WorkflowStep]) -> Iterator[WorkflowStep]:
    for step in steps:
        yield step
        yield from walk(step.steps)
