"""What every gate produces: findings, results and the report that holds them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Verdict = Literal["passed", "failed", "inconclusive"]
Severity = Literal["critical", "high", "medium", "low"]

SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")
EXIT_STATUS: Mapping[Verdict, int] = {"passed": 0, "failed": 1, "inconclusive": 3}


def finding_id(*identity: object) -> str:
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. `path` is relative to the project's root.

    The id defaults to a digest of rule, path and message; pass `finding_id(...)` where the message varies.
    """

    rule: str
    message: str
    severity: Severity = "high"
    path: str | None = None
    line: int | None = None
    context: Mapping[str, Any] = field(default_factory=dict)
    id: str = ""

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", finding_id(self.rule, self.path, self.message))

    @property
    def is_known(self) -> bool:
        """A baseline has accepted it."""
        return self.context.get("status") == "known"


@dataclass(frozen=True)
class Result:
    """The verdict on one entry, flow, pin, test, remote step, rule or scenario."""

    name: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    seconds: float = 0.0
    cached: bool = False
    needed: bool = True  # False: the change touched nothing in its scope, so it did not run
    note: str = ""
    started: float | None = None  # seconds since the epoch
    exit_status: int | None = None
    log: str | None = None  # the file that holds its output
    reports: tuple[str, ...] = ()  # the paths that `{report}` stood for
    parts: tuple[Result, ...] = ()  # a gate's own results, when it ran as one entry
    context: Mapping[str, Any] = field(default_factory=dict)

    @property
    def own_findings(self) -> list[Finding]:
        """Without those that it repeats from its parts."""
        of_parts = {finding.id for part in self.parts for finding in part.findings}
        return [finding for finding in self.findings if finding.id not in of_parts]

    def with_note(self, more: str) -> Result:
        return replace(self, note=f"{self.note}; {more}" if self.note else more)


@dataclass(frozen=True)
class Report:
    title: str
    results: tuple[Result, ...]
    seconds: float = 0.0
    context: Mapping[str, Any] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        return worst(result.verdict for result in self.results)

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.verdict]


def judged(name: str, findings: Iterable[Finding], note: str = "") -> Result:
    """Any finding fails it."""
    found = tuple(findings)
    return Result(name, "failed" if found else "passed", found, note=note)


def unjudged(name: str, rule: str, message: str) -> Result:
    return Result(name, "inconclusive", (Finding(rule, message),))


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Failed outranks inconclusive, and nothing judged is not a pass."""
    seen = set(verdicts)
    if "failed" in seen:
        return "failed"
    return "passed" if seen == {"passed"} else "inconclusive"


def result_from(data: Mapping[str, Any]) -> Result:
    """The inverse of `dataclasses.asdict` on a result."""
    nested = {
        "findings": tuple(Finding(**finding) for finding in data.get("findings", ())),
        "parts": tuple(map(result_from, data.get("parts", ()))),
        "reports": tuple(data.get("reports", ())),
    }
    return Result(**{**data, **nested})
