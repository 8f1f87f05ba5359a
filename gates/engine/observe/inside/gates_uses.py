"""Runs inside pytest: what the tests depend on, and for which of them a call or a read counts at this moment."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gates.engine.observe.inside.gates_calls import Function


class Use:
    """What a test, the tests of a file, or all tests depend on."""

    def __init__(self) -> None:
        self.functions: set[Function] = set()
        self.files: set[str] = set()
        self.unseen = ""  # why it may depend on anything

    def add(self, other: Use) -> None:
        self.functions |= other.functions
        self.files |= other.files
        self.unseen = self.unseen or other.unseen


class Uses:
    def __init__(self) -> None:
        self.by_all = Use()
        self.by_file = defaultdict[str, Use](Use)
        self.current = self.by_all  # a test's own while it runs, or that of the users of a wider fixture
        self.file = ""  # of the test that is running
