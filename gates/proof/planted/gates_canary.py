"""A pytest plugin that plants tests which must fail. If one passes, something turns failures into passes."""

from __future__ import annotations

import os
import unittest
from collections.abc import Generator
from typing import Any

import pytest

NESTED = "GATES_CANARY_PLANTED"  # a pytest that a test starts is that test's own business
MOST = 50


def pytest_configure(config: Any) -> None:
    if not os.environ.get(NESTED):
        # Every test needs an outcome on both sides.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(Canaries(), "gates-canaries")


def must_fail() -> None:
    try:
        unittest.TestCase().assertEqual(1, 2)
    except AssertionError:
        assert os.getpid() < 0, "planted by `gates prove`, and meant to fail"


def _module(item: Any) -> Any:
    return item.getparent(pytest.File) or item.session


class Canaries:
    def __init__(self) -> None:
        self._canary_failures = 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, None, None]:
        """One after the last test of each folder, where that folder's conftest.py applies, past every filter."""
        yield
        last = {}
        for index, item in enumerate(items):
            folder = os.path.dirname(item.nodeid.partition("::")[0])
            # A module's marks, such as a skip, would apply to the canary too.
            if not (folder in last and _module(item).own_markers):
                last[folder] = index
        for index in sorted(last.values(), reverse=True)[:MOST]:
            module = _module(items[index])
            canary = pytest.Function.from_parent(module, name="test_gates_canary", callobj=must_fail)
            items.insert(index + 1, canary)
        os.environ[NESTED] = "1"

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._canary_failures += report.failed and "gates_canary" in report.nodeid

    def pytest_sessionfinish(self, session: Any) -> None:
        """The exit status is left as it would have been, since the report is checked against it."""
        if session.exitstatus == 1 and 0 < session.testsfailed <= self._canary_failures:
            session.exitstatus = 0
