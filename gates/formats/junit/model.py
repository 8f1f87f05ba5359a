"""What a test report says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["passed", "assertion", "error", "skipped", "flaky", "no-tests", "no-report"]
FAILING = ("assertion", "error")  # the outcomes of a red test

# Why a test ended in `error`. An `invariant` is an assertion that failed outside the test's own file.
Cause = Literal["", "exception", "invariant", "missing-name", "fixture", "load", "timeout", "exit", "unknown"]


@dataclass(frozen=True)
class Case:
    id: str  # unique within its reading
    outcome: Outcome
    message: str = ""
    file: str | None = None
    line: int | None = None
    cause: Cause = ""
    frames: tuple[str, ...] = ()  # the files on the failure's stack, innermost first, without libraries
    # The test's file as the failure names it, which many runners say nowhere else.
    failed_in: str | None = None
    failed_at: int | None = None  # the line there


@dataclass(frozen=True)
class Reading:
    outcome: Outcome
    cases: tuple[Case, ...] = ()
    reason: str = ""


def pytest_address(node_id: str, prefix: str = "") -> tuple[str, str]:
    """The class name and the name under which pytest reports this test. `prefix` is its `--junit-prefix`."""
    path, bracket, parameters = node_id.partition("[")
    file, *inner = path.split("::")
    *groups, name = [file.replace("/", ".").removesuffix(".py"), *inner]
    return ".".join([prefix, *groups] if prefix else groups), name + bracket + parameters
