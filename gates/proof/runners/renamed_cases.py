"""A parameter case is named by its position or by its values, so an edit to its table can change its id."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from gates.formats.junit import FAILING
from gates.proof.verdicts import red
from gates.proof.verdicts.compare import Cases, Evidence

_POSITION = re.compile(r"(?<=[A-Za-z_])\d+(?=[-\]])")  # as in pytest's `style18-bold`


def renumbered(evidence: Evidence) -> Evidence:
    """Give a shifted case its new id on the old tests' sides. Only one whose old version still passes moves."""
    spare = defaultdict(list)
    for test, case in evidence.candidate.items():
        if test not in evidence.before and case.outcome == "passed":
            spare[_unnumbered(test)].append(test)
    moves = {}
    for test, old in evidence.old.items():
        is_gone = test not in evidence.candidate and test not in evidence.base
        if is_gone and old.outcome == "passed" and spare[_unnumbered(test)]:
            moves[test] = spare[_unnumbered(test)].pop()
    return _with_new_ids(evidence, moves)


def with_new_values(evidence: Evidence) -> Evidence:
    """A case that is gone, and would now fail, becomes one of the same test that went from red to green.

    It is then a changed expectation, as it would be if its values were in the test's body.
    """
    spare = defaultdict(list)
    for test, case in evidence.candidate.items():
        was_red = test in evidence.base and evidence.base[test].outcome in FAILING
        if was_red and test not in evidence.old and case.outcome == "passed":
            spare[red.family(test)].append(test)
    moves = {}
    for test, old in evidence.old.items():
        if test not in evidence.candidate and old.outcome in FAILING and spare[red.family(test)]:
            moves[test] = spare[red.family(test)].pop(0)
    return _with_new_ids(evidence, moves)


def _with_new_ids(evidence: Evidence, moves: dict[str, str]) -> Evidence:
    def moved(cases: Cases) -> Cases:
        return {moves.get(test, test): case for test, case in cases.items()}

    return replace(evidence, before=moved(evidence.before), old=moved(evidence.old)) if moves else evidence


def _unnumbered(test: str) -> str:
    name, bracket, case = test.partition("[")
    return name + bracket + _POSITION.sub("", case)
