"""Run only some of the tests, without touching the suite's command.

It is a request. A runner that cannot follow it runs more, and callers judge by the cases that come back.
"""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gates.proof.runners import pytest, vitest

PRELOAD = "prove.cjs"
NOT_ASKED = "not in question"  # why pytest skips a test that is only listed
_REACH_LOG = "reach.log"


class TestRef(NamedTuple):
    """Who ran a line. Either part is empty where the runner does not say, or many tests share the result."""

    file: str
    test: str


@dataclass(frozen=True)
class Selection:
    left_out: frozenset[str] = frozenset()  # test files
    only: frozenset[TestRef] = frozenset()  # a file that is named here runs only these tests
    lists_the_rest: bool = False  # the tests that are left out are loaded, and reported as skipped
    stops_at_a_failure: bool = False
    scripts: frozenset[str] = frozenset()  # all the test files in JavaScript or TypeScript

    def __bool__(self) -> bool:
        return bool(self.left_out or self.only or self.stops_at_a_failure)


def plant(selection: Selection, root: Path, planted: Path) -> None:
    """`root` is a side's project, and `planted` its folder on PYTHONPATH."""
    pytest.plant(planted)
    shutil.copy(Path(__file__).with_name("planted") / PRELOAD, planted)
    only: dict[str, list[str]] = {}
    for file, test in selection.only:
        only.setdefault(file, []).append(test)
    request = {
        "root": str(root),
        "left_out": sorted(selection.left_out),
        "only": only,
        "lists_the_rest": selection.lists_the_rest,
        "reason": NOT_ASKED,
        "stops_at_a_failure": selection.stops_at_a_failure,
    }
    (planted / "selection.json").write_text(json.dumps(request))
    for path in selection.scripts if selection else ():
        file_in_side = root / path
        if not file_in_side.is_file() or file_in_side.is_symlink():
            continue
        if path in selection.left_out and not selection.lists_the_rest:
            file_in_side.unlink()
        else:
            file_in_side.write_bytes(file_in_side.read_bytes() + vitest.narrowing(path))


def take_reached(planted: Path) -> dict[int, frozenset[TestRef]]:
    """By probe, who has run it since the last call."""
    log = planted / _REACH_LOG
    reached: dict[int, set[TestRef]] = {}
    for line in log.read_bytes().split(b"\n")[:-1] if log.exists() else ():
        probe, file, test = json.loads(line)
        reached.setdefault(probe, set()).add(TestRef(file, test))
    log.unlink(missing_ok=True)
    return {probe: frozenset(tests) for probe, tests in reached.items()}
