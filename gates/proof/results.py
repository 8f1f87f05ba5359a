"""What a proof found. It becomes a plain report only for output."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gates.findings import Finding, Report, Result, Verdict

LOSSES = ("vanished", "skipped", "weakened", "edited")  # the statuses of a test that may be excused
NO_CHANGE = "proof:no-change"


@dataclass(frozen=True)
class TestVerdict:
    id: str
    suite: str
    file: str | None
    verdict: Verdict
    status: str  # one word or two, for programs and for ordering
    reason: str
    findings: tuple[Finding, ...]
    base: str  # how it ended on each side
    candidate: str

    @property
    def is_proven(self) -> bool:
        return self.status in ("proven", "changed")

    @property
    def needs_attention(self) -> bool:
        return self.status not in ("kept", "idle", "sibling", "replaced")

    @property
    def counted_as(self) -> str:
        """Only a test that passes on the candidate counts as passed."""
        others = {
            "still failing": "still failing",
            "idle": "skipped",
            "never ran": "skipped",
            "replaced": "replaced",
            "accepted": "excused",
        }
        return others.get(self.status, self.verdict)

    def result(self) -> Result:
        context = {
            "base": self.base,
            "candidate": self.candidate,
            "status": self.status,
            "proven": self.is_proven,
            "suite": self.suite,
            "file": self.file,
        }
        # JUnit XML then shows it as skipped, and not as passed.
        is_judged = self.verdict != "passed" or self.candidate == "passed"
        return Result(
            self.id, self.verdict, self.findings, needed=is_judged, note=self.reason, context=context
        )


@dataclass(frozen=True)
class Proof:
    base: str  # a commit
    candidate: str  # a commit, or the working tree
    trusted: str
    tests: Sequence[TestVerdict] = ()
    checks: Sequence[Result] = ()  # on the pins, the suites and the whole change
    waivers: Result | None = None
    runs: int = 0
    seconds: float = 0

    @property
    def is_unchanged(self) -> bool:
        """The two sides are the same, so nothing ran."""
        return any(finding.rule == NO_CHANGE for check in self.checks for finding in check.findings)

    def report(self) -> Report:
        """Waivers and changed expectations come first, so every format shows them first."""
        tests = sorted(self.tests, key=lambda test: test.status != "changed")
        results = (*filter(None, [self.waivers]), *(test.result() for test in tests), *self.checks)
        context = {"base": self.base, "candidate": self.candidate, "trusted": self.trusted, "runs": self.runs}
        return Report("prove", results, self.seconds, context)
