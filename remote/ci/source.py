"""A CI file as it is being read: what the catalog gives, what is refused, and what is left out."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gates.errors import InputError
from gates.findings import Finding
from gates.formats.yamlfile import Document
from gates.repo import git

from .model import ignored, left_out


class Refusals(InputError):
    """Several reasons, each on a line with its own place."""

    def __init__(self, first: InputError, *others: InputError) -> None:
        super().__init__(first.path, first.line, first.column, "\n".join([first.message, *map(str, others)]))


class Origin(NamedTuple):
    host: str
    path: str  # such as `group/app`


@dataclass
class Source:
    document: Document
    top: Path
    job: str
    given: Mapping[str, str]  # from `env` and `pass_env`
    ignore: Collection[str]
    matrix: Mapping[str, str]
    refusals: dict[str, InputError] = field(default_factory=dict)  # by what each says
    secrets: set[str] = field(default_factory=set)
    omitted: dict[str, Finding] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)  # names that cannot change what the job does

    def refuse(
        self, name: str, node: Any, key: str, why: str, path: Path | None = None, *, only_if: str = ""
    ) -> None:
        """`node[key]` is what cannot be honoured, and `name` is what the user can list under `ignore`."""
        if not self.ignores(name):
            fix = f"if {only_if or 'the job can do without it'}, add `{name}` to `ignore` under `ci`"
            self.reject(node, key, f"`{name}` cannot be honoured on a box: {why}; {fix}", path)

    def reject(self, node: Any, key: str, message: str, path: Path | None = None) -> None:
        """Reading goes on, so that the user hears every reason at once."""
        self.refusals.setdefault(message, self.error(node, key, message, path))

    def ignores(self, name: str) -> bool:
        """Ask only about what the job has: a yes is shown with the result."""
        if name in self.ignore:
            self.omitted[name] = ignored(name)
        return name in self.ignore

    def findings(self) -> tuple[Finding, ...]:
        names = ", ".join(f"`{name}`" for name in dict.fromkeys(self.passed_over))
        return *self.omitted.values(), *([left_out(f"{names}, which a box does not need")] if names else ())

    def error(self, node: Any, key: str, message: str, path: Path | None = None) -> InputError:
        marks = getattr(node, "marks", {})
        line, column = marks[key][0] if key in marks else (1, 1)
        return InputError(path or self.document.path, line, column, message)

    @functools.cached_property
    def commit(self) -> tuple[str, str]:
        """HEAD and its branch, or empty texts in a repository without a commit."""
        try:
            sha, branch = git.text(self.top, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split()
        except git.GitError:
            return "", ""
        return sha, branch

    @functools.cached_property
    def origin(self) -> Origin | None:
        """Without the user and password that its address may hold."""
        address = git.text(self.top, "config", "--default", "", "remote.origin.url")
        match = re.fullmatch(
            r"(?:\w+://)?(?:[^/]*@)?([^/:]+)(?::[0-9]+)?[:/](\w.*/[^/]+?)(?:\.git)?/?", address
        )
        return Origin(*match.groups()) if match else None
