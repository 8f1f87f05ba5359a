"""The pytest plugin behind `cache: tests`. It leaves out the tests that are reused, and records what the rest use.

`gates.engine.reuse.sessions` reads what it writes. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import inspect
import marshal
import os
import sys
from array import array
from collections import defaultdict
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from gates.engine.observe.inside import (
        gates_calls,
        gates_file_reads,
        gates_leftovers,
        gates_observer,
        gates_uses,
    )
else:  # `gates_observer` has loaded them
    import gates_calls
    import gates_file_reads
    import gates_leftovers
    import gates_observer
    import gates_uses

_OBSERVER = gates_observer.observer
_WIDE_OPTIONS = (
    *("lf", "stepwise", "stepwise_skip"),
    *("collectonly", "setuponly", "setupplan"),
    *("usepdb", "trace"),
)


class Recorder:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        with open(os.path.join(folder, "plan"), "rb") as file:
            skipped_files, reused = marshal.load(file)
        self._skipped_files, self._reused = set(skipped_files), set(reused)
        self._refusal = ""  # why this session can neither reuse tests nor be recorded
        self._uses = gates_uses.Uses()
        self._outer: list[gates_uses.Use] = []  # what is current again when a wider fixture's code ends
        self._reads = gates_file_reads.FileReads(self._uses)
        self._leftovers = gates_leftovers.Leftovers(self._uses, self._reads)
        self._numbers: dict[gates_calls.Function, int] = {}
        self._collected: dict[str, str] = {}  # each test's file
        self._outcomes: dict[str, str] = {}
        self._seconds: dict[str, float] = defaultdict(float)
        self._records: dict[str, tuple[bytes, list[str], str]] = {}
        self._test_files: set[str] = set()
        self._root = ""  # pytest's
        self._calls: list[gates_calls.Calls] = []  # those of the running test so far
        for module in list(sys.modules.values()):  # nothing saw what these ran
            if (path := getattr(module, "__dict__", {}).get("__file__")) and _OBSERVER.is_project(path):
                self._uses.by_all.files.add(path)
        self._reads.start()
        self._tracer = gates_calls.start(_OBSERVER.is_project)
        _OBSERVER.handlers["sys.setprofile"] = self._tracer.replaced

    # Choosing

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        coverage = sys.modules.get("coverage")
        wide_options = [name for name in _WIDE_OPTIONS if getattr(session.config.option, name, None)]
        if coverage and coverage.Coverage.current():
            self._refusal = "coverage is measured"
        elif wide_options:
            self._refusal = f"pytest's `{wide_options[0]}` option is set"
        if self._refusal:
            self._skipped_files, self._reused = set(), set()
            self._tracer.stop()
        if not session.config.pluginmanager.has_plugin("dsession"):  # xdist's workers have yet to start
            os.environ.pop(gates_observer.TESTS, None)

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return True if str(collection_path) in self._skipped_files else None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._refusal = "a file could not be collected"
        elif report.skipped:
            self._collected[report.nodeid] = os.path.join(self._root, report.nodeid.partition("::")[0])
            self._outcomes[report.nodeid], self._records[report.nodeid] = "skipped", (b"", [], "")

    def pytest_configure(self, config: Any) -> None:
        self._root = str(config.rootpath)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Generator[None, None, None]:
        """After the user's own filters, and any plugin that changes ids."""
        yield
        self._collected.update((item.nodeid, str(item.path)) for item in items)
        # Any module can hold a doctest, or be checked by a linter's plugin. That makes it no test file.
        self._test_files = {str(item.path) for item in items if isinstance(item, pytest.Function)}
        if reused := [item for item in items if item.nodeid in self._reused]:
            items[:] = [item for item in items if item.nodeid not in self._reused]
            config.hook.pytest_deselected(items=reused)

    # Recording

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, None, None]:
        if self._refusal:
            yield
            return
        self._cut(self._uses.by_all)
        self._leftovers.before_test(str(item.path), self._test_files)
        self._uses.file, self._uses.current, self._calls = str(item.path), gates_uses.Use(), []
        self._tracer.resume()
        yield
        use, self._uses.current = self._uses.current, self._uses.by_all
        self._calls.append(self._cut(use))
        self._leftovers.after_test(use, self._calls)
        use.unseen = use.unseen or self._why_unseen(item, use)
        self._records[item.nodeid] = self._packed(use)
        self._tracer.resume()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        """Only the first test that asks for a wider fixture sets it up, and any test may tear it down."""
        if fixturedef.scope == "function" or self._refusal:
            yield
            return
        is_for_file = fixturedef.scope in ("class", "module") and self._uses.current is not self._uses.by_all
        users = self._uses.by_file[self._uses.file] if is_for_file else self._uses.by_all

        def tearing_down() -> None:
            self._leftovers.forget_fixture(fixturedef)
            self._enter(users)

        fixturedef.addfinalizer(self._leave)  # finalizers run in reverse order
        self._enter(users)
        yield
        is_projects = bool(self._leave().codes)
        fixturedef.addfinalizer(tearing_down)
        if is_projects and fixturedef.cached_result:
            value, file = fixturedef.cached_result[0], self._uses.file if is_for_file else ""
            self._leftovers.watch_fixture(fixturedef, fixturedef.argname, value, file)

    def pytest_runtest_logreport(self, report: Any) -> None:
        so_far = self._outcomes.get(report.nodeid, "passed")
        self._seconds[report.nodeid] += report.duration
        if report.failed or so_far == "failed":
            self._outcomes[report.nodeid] = "failed"
        elif report.outcome == "rerun" or so_far == "flaky":
            self._outcomes[report.nodeid] = "flaky"
        else:
            is_skip = report.skipped and not hasattr(report, "context")  # a subtest has a context
            self._outcomes[report.nodeid] = "skipped" if is_skip else so_far

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        self._leftovers.finish()
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._has_reused(session):
            session.exitstatus = pytest.ExitCode.OK
        if session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            self._refusal = self._refusal or "pytest did not finish"

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self, config: Any) -> None:
        self._cut(self._uses.by_all)
        self._tracer.stop()
        self._reads.stop()
        report = getattr(config.option, "xmlpath", None)
        session = {
            "is_worker": hasattr(config, "workerinput"),
            "refusal": self._refusal,
            "report": report and os.path.join(config.invocation_params.dir, os.path.expanduser(report)),
            "prefix": getattr(config.option, "junitprefix", None) or "",
            "collected": self._collected,
            "outcomes": self._outcomes,
            "seconds": dict(self._seconds),
            "tests": self._records,
            "by_file": {file: self._packed(use) for file, use in self._uses.by_file.items()},
            "by_all": self._packed(self._uses.by_all),
            "functions": list(self._numbers),
            "test_files": self._test_files,
            "makers": self._leftovers.makers,
        }
        path = os.path.join(self._folder, f"session-{os.getpid()}")
        with open(path + ".part", "wb") as file:
            marshal.dump(session, file, 4)
        os.rename(path + ".part", path)

    def _has_reused(self, session: Any) -> bool:
        is_controller = session.config.pluginmanager.has_plugin("dsession")
        return bool(
            self._skipped_files or (self._reused if is_controller else self._reused & self._collected.keys())
        )

    def _enter(self, use: gates_uses.Use) -> None:
        self._calls.append(self._cut(self._uses.current))
        self._outer.append(self._uses.current)
        self._uses.current = use
        self._tracer.resume()

    def _leave(self) -> gates_calls.Calls:
        calls, outer = self._cut(self._uses.current), self._outer.pop()
        self._calls.append(calls)
        outer.files |= self._uses.current.files  # the fixture may have left their content for later tests
        self._uses.current = outer
        self._tracer.resume()
        return calls

    def _cut(self, use: gates_uses.Use) -> gates_calls.Calls:
        calls = self._tracer.cut()
        use.functions.update(calls.codes)
        self._uses.by_all.functions |= calls.from_old_threads
        if not calls.is_whole and not self._refusal:
            use.unseen = "another profiler ran"
        return calls

    def _packed(self, use: gates_uses.Use) -> tuple[bytes, list[str], str]:
        numbers = array("I", [self._numbers.setdefault(each, len(self._numbers)) for each in use.functions])
        return numbers.tobytes(), list(use.files), use.unseen

    def _why_unseen(self, item: Any, use: gates_uses.Use) -> str:
        if self._outcomes.get(item.nodeid) == "skipped" or isinstance(item, pytest.DoctestItem):
            return ""
        if isinstance(item, pytest.Function):
            function = getattr(item, "function", None)
        else:  # the project's own kind of test, which its file describes
            function = type(item).runtest
            use.files.add(str(item.path))
        code = getattr(function and inspect.unwrap(function), "__code__", None)
        return "" if code and gates_calls.named(code) in use.functions else "its own code was not seen to run"


_RECORDER = Recorder(os.environ[gates_observer.TESTS])


def pytest_addoption(pluginmanager: Any) -> None:
    pluginmanager.register(_RECORDER, "gates-tests")
