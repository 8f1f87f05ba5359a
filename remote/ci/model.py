"""A CI job, whichever service it was written for."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gates.findings import Finding, Severity

if TYPE_CHECKING:
    from .stage import Stage

# Stands for the tree's place on the box, which is known only once we are there. YAML cannot hold a NUL.
WORKSPACE = "\0workspace\0"
# Shell words that scripts/step.sh gives a meaning.
SCRIPT_FILE = '"$gates_script"'
BASH_OR_SH = '"$gates_shell"'
PLAIN_SH = f"sh {SCRIPT_FILE}"


@dataclass(frozen=True)
class Script:
    """What one shell runs."""

    text: str
    shell: str  # shell words that run SCRIPT_FILE
    env: Mapping[str, str] = field(default_factory=dict)  # values are shell words
    cwd: str = "."


@dataclass(frozen=True)
class Image:
    name: str
    entrypoint: tuple[str, ...] | None = None
    options: tuple[str, ...] = ()  # for the container engine
    is_kept: bool = False  # one container serves every script, as on GitHub


@dataclass(frozen=True)
class CiJob:
    name: str
    play: Callable[[Stage], int]  # runs it, and returns its exit status
    shown: tuple[str, ...]  # its commands as they were written, so without secrets
    timeout: float
    image: str | None = None
    reports: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()  # as they were written
    left_out: tuple[Finding, ...] = ()
    secrets: tuple[str, ...] = ()


class NotRun(Exception):
    """The job cannot go on, for a reason that says nothing about the code."""

    def __init__(self, *findings: Finding) -> None:
        self.findings = findings


def left_out(what: str, severity: Severity = "low") -> Finding:
    return Finding("ci:left-out", f"left out: {what}", severity)


def ignored(name: str) -> Finding:
    return left_out(f"`{name}`, which is in `ignore`", "medium")


def words(values: Mapping[str, str]) -> dict[str, str]:
    return {name: shlex.quote(value) for name, value in values.items() if is_variable(name)}


def is_variable(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII))
