"""What the `effects` fixture gives a test."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gates.catalog import loading
from gates.effects.adapters import Unsupported
from gates.effects.adapters.records import Captured, Reply
from gates.effects.language import compiler
from gates.effects.model import At, Case, Footprint, Pattern, Scenario
from gates.effects.runtime import compare, scenario
from gates.effects.runtime.harness import Harness
from gates.effects.settings import settings_of
from gates.errors import GatesError, Inconclusive, suggestion
from gates.findings import Finding
from gates.repo import catalog_file

_NOWHERE = At(0, 0)


@functools.cache
def _about(module: Path) -> tuple[Path, bool]:
    """Its catalog, and whether it is a compiled spec."""
    return catalog_file.find(module.parent) or module.parent, compiler.is_ours(module)


def prepared(module: Path, started: dict[Path, Effects]) -> Effects:
    path, is_compiled = _about(module)
    if path not in started:
        catalog = loading.load(module.parent)
        started[path] = Effects(Harness(catalog, settings_of(catalog)), catalog.root)
    started[path].prepare(is_compiled=is_compiled)
    return started[path]


class Effects:
    def __init__(self, harness: Harness, root: Path) -> None:
        self._harness, self._root, self._current = harness, root, list[Mapping[str, str]]()

    @property
    def url(self) -> str:
        return self._harness.url

    @property
    def values(self) -> Mapping[str, str]:
        """Placeholders, such as `effects.tmp` and `effects.email.port`, for an app that the test builds."""
        return self._harness.values

    def call(self, command: str, payload: Mapping[str, Any] | None = None, actor: str | None = None) -> Reply:
        return self._harness.caller.invoke(command, payload or {}, actor, None)

    def sign_in(self, actor: str) -> None:
        """`call` does it when needed. Do it first to keep the login's own effects out of a capture."""
        self._harness.caller.sign_in(actor)

    @contextlib.contextmanager
    def capture(self) -> Iterator[Captured]:
        """After the block, the mapping holds each service's records."""
        with self._capturing() as captured:
            yield captured

    @contextlib.contextmanager
    def expect(self, **services: Sequence[Mapping[str, Any]]) -> Iterator[None]:
        """The block's whole footprint. A service that is not named must see nothing."""
        __tracebackhide__ = True
        known = self._harness.settings.services
        for name in services.keys() - known.keys():
            raise GatesError(f"the catalog has no service `{name}`; {suggestion(name, known)}")
        with self._capturing() as captured:
            yield
        has = tuple(_footprint(name, services.get(name, ())) for name in known)
        file, _, test = os.getenv("PYTEST_CURRENT_TEST", "").removesuffix(" (call)").partition("::")
        case = Case(file, Scenario(_NOWHERE, test, _NOWHERE, "", has=has))
        _fail_on(list(scenario.footprints(self._harness, case, captured)))

    def check(self, case: Case, sources: Mapping[str, str]) -> None:
        """Run a compiled scenario."""
        __tracebackhide__ = True
        if sources not in self._current:
            compiler.require_current(self._root, sources)
            self._current.append(sources)
        with self._restarting_if_unsure():
            outcome = scenario.run(self._harness, case)
        _print_ignored(outcome.captured)
        _fail_on([*self._late(), *outcome.findings])

    def prepare(self, *, is_compiled: bool) -> None:
        with self._restarting_if_unsure():
            self._harness.prepare()
            if not is_compiled:  # such a test may do anything outside its blocks
                self._harness.linger()
                self._harness.late.after = None
                _fail_on(self._late())

    def close(self, *, interrupted: bool) -> None:
        try:
            if not interrupted:
                scenario.finish(self._harness)
        finally:
            self._harness.close()
        _fail_on(self._late())
        if not interrupted:
            self._harness.require_places_found()

    def _late(self) -> list[Finding]:
        late_records = self._harness.late.take()
        findings = [finding for late in late_records for finding in compare.late(late.case, late.captured)]
        for late in late_records:
            if late.lost and not findings:
                raise late.lost
        return findings

    @contextlib.contextmanager
    def _capturing(self) -> Iterator[Captured]:
        captured: Captured = {}
        with self._restarting_if_unsure():
            self._harness.watch.set_up(None)
            yield captured
            captured.update(self._harness.watch.whole(None))
            self._harness.require_alive()
            _print_ignored(captured)

    @contextlib.contextmanager
    def _restarting_if_unsure(self) -> Iterator[None]:
        try:
            yield
        except Unsupported:
            raise
        except Inconclusive:
            self._harness.close()
            raise


def _footprint(service: str, blocks: Sequence[Mapping[str, Any]]) -> Footprint:
    return Footprint(_NOWHERE, service, tuple(Pattern(_NOWHERE, values=dict(block)) for block in blocks))


def _print_ignored(captured: Captured) -> None:
    if ignored := compare.ignored(captured):
        print(f"ignored: {', '.join(sorted(ignored))}")


def _fail_on(findings: Sequence[Finding]) -> None:
    __tracebackhide__ = True
    if findings:
        raise AssertionError("\n".join(f"{finding.rule}: {finding.message}" for finding in findings))
