"""Read each file once, and apply its checks."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gates.formats.rule_files import is_markdown
from gates.rules.checks import budget, matching
from gates.rules.checks.budget import Budget
from gates.rules.checks.literals import Literal, LiteralSearch
from gates.rules.checks.matching import Hit
from gates.rules.checks.patterns import Pattern
from gates.rules.checks.source import WAIVER_WORD, Source, Waiver
from gates.rules.model import Gate, is_sheet

_FILES_PER_WORKER = 150
_WAIVER = Literal(WAIVER_WORD)

Work = Sequence[tuple[str, Sequence[int]]]  # each file, with the indexes of its checks


class Scan(NamedTuple):
    hits: dict[int, list[Hit]]  # by the check's index
    waivers: dict[str, list[Waiver]]  # by path


def files(root: Path, gates: Sequence[Gate], work: Mapping[str, Sequence[int]]) -> Scan:
    items = list(work.items())
    triggers = [matching.triggers(gate) for gate in gates]
    literals = [literal for patterns in triggers for pattern in patterns for literal in pattern.literals]
    search = LiteralSearch([_WAIVER, *literals])
    count = max(1, min(os.cpu_count() or 1, 8, len(items) // _FILES_PER_WORKER))

    def job(number: int, allowance: Budget) -> Scan:
        return _scan(root, allowance, triggers, search, items[number::count])

    whole = Scan({}, {})
    for part in budget.share(gates, set[int]().union(*work.values()), job, count):
        whole.waivers.update(part.waivers)
        for index, found in part.hits.items():
            whole.hits.setdefault(index, []).extend(found)
    for found in whole.hits.values():
        found.sort(key=lambda hit: (hit.path, hit.line))
    return whole


def examples(gates: Sequence[Gate], texts: Sequence[tuple[int, str]]) -> list[list[Hit]]:
    def job(_: int, allowance: Budget) -> list[list[Hit]]:
        return [allowance.hits(index, Source("", text.encode())) for index, text in texts]

    return budget.share(gates, [index for index, _ in texts], job, 1)[0]


def _scan(
    root: Path, allowance: Budget, triggers: Sequence[list[Pattern]], search: LiteralSearch, work: Work
) -> Scan:
    scan = Scan({}, {})
    for path, indexes in work:
        try:
            source = Source.read(root, path)
        except OSError as error:
            for index in indexes:
                hit = Hit("unjudged", f"it cannot be read: {error.strerror}", path=path)
                scan.hits.setdefault(index, []).append(hit)
            continue
        if is_sheet(source.data) and is_markdown(path):
            continue  # it quotes every rule, and would satisfy each `verbatim`
        literals = search.found_in(source.data)
        if _WAIVER in literals and (waivers := source.waivers()):
            scan.waivers[path] = waivers
        for index in indexes:
            if _may_apply(triggers[index], literals) and (found := allowance.hits(index, source)):
                scan.hits.setdefault(index, []).extend(found)
    return scan


def _may_apply(triggers: list[Pattern], literals: set[Literal]) -> bool:
    for pattern in triggers:
        if pattern.is_possible(literals):
            return True
    return not triggers
