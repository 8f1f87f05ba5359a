"""A flow's result, typed.

`verdict` makes it, the baseline and the history add to it, and `document` writes it out.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gates.findings import Finding, Result, Severity, Verdict, worst

from .records import Box, Cell, Look, Rows, Surroundings

Status = Literal["new", "worse", "expired", "known"]
TIME_ZONE_RULE = "timezone:differs"


@dataclass(frozen=True)
class Spot:
    """Where an element at fault is, in one cell's screenshot."""

    cell: str
    mark: str
    screenshot: str
    box: Box


@dataclass(frozen=True)
class Sighting:
    """How often and on what a finding was seen. Each is by cell."""

    counts: Mapping[str, int] = field(default_factory=dict)
    elements: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # how many bear each mark
    rows: Mapping[str, Mapping[str, Rows]] = field(default_factory=dict)  # by mark
    surroundings: Mapping[str, Mapping[str, Surroundings]] = field(default_factory=dict)  # by mark


@dataclass(frozen=True)
class Problem:
    """One observation, however many of a flow's cells made it."""

    id: str
    rule: str
    severity: Severity
    title: str
    message: str  # the title and all that a reader needs besides
    detail: str = ""
    path: str | None = None
    line: int | None = None
    cells: tuple[str, ...] = ()
    occurrences: int = 1  # the most in any one cell
    screenshot: str | None = None
    box: Box | None = None  # in that screenshot
    spots: tuple[Spot, ...] = ()
    trace: str | None = None
    details: Mapping[str, str] = field(default_factory=dict)  # by mark, of its elements alone


@dataclass(frozen=True)
class Age:
    """What the history knows of a finding."""

    first_seen: float
    last_seen: float
    runs_seen_in: int
    flaky: bool
    shown_severity: Severity


@dataclass(frozen=True)
class AppFinding(Problem):
    """A problem in the app itself, which a baseline can accept."""

    sighting: Sighting = field(default_factory=Sighting)
    stops: bool = False  # it ended the flow, and is never excused
    intermittent: bool = False  # a cell that ran again did not show it
    # From the baseline. Until then it has no status, and blocks.
    status: Status | None = None
    blocks: bool = True
    why: str = ""
    is_moved: bool = False  # it is worse only in being on other elements
    # From the history.
    age: Age | None = None
    appeared: bool = False  # since the run before


@dataclass(frozen=True)
class Fixed:
    """A finding of the baseline or of an earlier run that this run would have shown, and did not."""

    id: str
    rule: str
    severity: Severity
    title: str
    path: str | None = None
    line: int | None = None
    age: Age | None = None
    went: bool = False  # since the run before


@dataclass(frozen=True)
class ShownStep:
    text: str
    verdict: Verdict
    screenshot: str | None
    path: str | None = None
    line: int | None = None
    expected: str = ""  # what it looked for, with its variables filled in
    found: str = ""  # in place of that, if it did not pass
    findings: Sequence[str] = ()  # the ids of what was seen at this step


@dataclass(frozen=True)
class ShownLook:
    """A `looks` step in one cell. Its pictures have whole paths."""

    id: str  # of its finding, if it has one
    cell: Cell
    look: Look


@dataclass(frozen=True)
class CellResult:
    """One flow in one viewport and time zone."""

    cell: str
    viewport: str
    zone: str
    command: str  # runs it again
    steps: tuple[ShownStep, ...]

    @property
    def has_failed_step(self) -> bool:
        return any(step.verdict == "failed" for step in self.steps)


@dataclass(frozen=True)
class FlowResult:
    name: str
    file: str | None
    requires: tuple[str, ...]
    cells: tuple[CellResult, ...]
    findings: tuple[AppFinding, ...]
    unjudged: tuple[Problem, ...]  # why some of it could not be judged
    notices: tuple[Problem, ...]  # axe violations below the impact that counts
    completed: tuple[str, ...]  # the cells that reached the flow's end
    compared: tuple[str, ...]  # those of them that the sweep compared with another time zone
    audits: int
    attachments: tuple[str, ...]
    started: float | None
    seconds: float
    exceeded: tuple[Finding, ...] = ()  # the caps of its `expected` that it broke
    fixed: tuple[Fixed, ...] | None = None  # None until the baseline has been applied
    dropped: int = 0  # how many of the baseline's findings are among the fixed
    proves_nothing: bool = False  # it failed in a way that it may on any code
    a11y_disable: tuple[str, ...] = ()  # the rules that axe did not run
    a11y_exclude: tuple[str, ...] = ()  # the selectors of what it left out
    pages: tuple[str, ...] = ()  # those that were audited
    looks: tuple[ShownLook, ...] = ()
    targets: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by cell, with --targets

    @property
    def verdict(self) -> Verdict:
        is_blocked = any(finding.blocks for finding in self.findings)
        if is_blocked or self.exceeded or self.has_failed_step:
            return "failed"
        return "inconclusive" if self.unjudged else "passed"

    @property
    def has_failed_step(self) -> bool:
        return any(cell.has_failed_step for cell in self.cells)

    @property
    def stopped_by(self) -> set[str]:
        """The ids of what ended it early in some cell: a failed step, or one that could not be judged."""
        halted = [step for cell in self.cells for step in cell.steps if step.verdict == "inconclusive"]
        unjudged = {name for step in halted for name in step.findings} & {each.id for each in self.unjudged}
        return unjudged | {finding.id for finding in self.findings if finding.stops}

    def unjudged_among(self, cells: Iterable[str], rule: str) -> list[str]:
        """Those of `cells` where this run could not have found `rule`, so its absence says nothing."""
        if rule.removeprefix("a11y:") in self.a11y_disable:
            return list(cells)
        judged = self.compared if rule == TIME_ZONE_RULE else self.completed
        return [cell for cell in cells if cell not in judged]


@dataclass(frozen=True)
class TrendPoint:
    """One run, and the findings that were open after it."""

    ended: float
    verdict: Verdict
    critical: int
    high: int
    medium: int
    low: int


@dataclass(frozen=True)
class RunResult:
    title: str
    flows: tuple[FlowResult, ...]
    seconds: float = 0.0
    others: tuple[Result, ...] = ()  # about the run itself, such as a missing shard
    trend: tuple[TrendPoint, ...] | None = None

    @property
    def verdict(self) -> Verdict:
        return worst([*(flow.verdict for flow in self.flows), *(other.verdict for other in self.others)])
