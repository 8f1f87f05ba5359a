"""Propose entries from what a repository has."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from gates.catalog.discover import builders, node, python

Named = dict[str, dict[str, Any]]

_SOURCES = (python.proposals, node.proposals, builders.go, builders.cargo, builders.make)


def entries_and_suites(root: Path) -> tuple[Named, Named]:
    """A name that is taken gets its source in front. `check` gathers what judges the code."""
    found: Named = {}
    suites: Named = {}
    checks: list[str] = []
    for proposal in (p for source in _SOURCES for p in source(root)):
        name = re.sub(r"[^\w.:+-]+", "-", proposal.name).lstrip(".:+-")
        taken = name in found or name in ("check", "")
        name = f"{proposal.source}-{name}" if taken else name
        found.setdefault(name, proposal.keys)
        if proposal.tests:
            suites[name] = {"command": name, "tests": list(proposal.tests)}
        # A Makefile's `test` usually wraps the tests that were found already.
        if proposal.is_check and not (proposal.source == "make" and taken and checks):
            checks.append(name)
    if checks:
        found["check"] = {"description": "Everything that a change must pass", "needs": checks}
    return found, suites
