"""What can be said against a spec without running it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from gates.effects.language import contracts, suite
from gates.effects.language.suite import Loaded
from gates.effects.language.wellformed import STEP_VALUE, VARIABLE
from gates.effects.model import At, Reference, Scenario, Seed, walk
from gates.effects.settings import Settings
from gates.errors import suggestion
from gates.findings import Finding, Result, Severity, Verdict
from gates.repo import globs
from gates.repo.tree import on_disk

Fault = tuple[str, At, str]
_ADVICE = "prose-given"  # reported, but no failure


def audit(loaded: Loaded, settings: Settings, root: Path, spec_ids: Collection[str]) -> Result:
    faults = [
        *((f"unknown-{kind}", at, text) for kind, at, text in suite.unknown_names(loaded, settings)),
        *_rejections(loaded),
        *_construct(loaded, root, spec_ids),
        *_touches(loaded, root),
        *(fault for scenario in loaded.scenarios for fault in _scenario(loaded, root, scenario)),
    ]
    if not loaded.scenarios:
        faults.append(("no-scenario", At(1, 1), suite.NO_SCENARIO))
    findings = []
    for rule, at, message in sorted(set(faults), key=lambda fault: (fault[1], fault)):
        severity: Severity = "low" if rule == _ADVICE else "high"
        findings.append(Finding(f"audit:{rule}", message, severity, loaded.file, at.line))
    failed = any(finding.severity == "high" for finding in findings)
    note = "prose is for readers, and not checked" if loaded.spec.lines("construct", "enforce") else ""
    verdict: Verdict = "failed" if failed else "passed"
    return Result(f"audit {loaded.file}", verdict, tuple(findings), note=note, context={"file": loaded.file})


def _rejections(loaded: Loaded) -> Iterator[Fault]:
    declared = {line.name: line.at for line in loaded.spec.lines("rejects")}
    shown = {str(s.code): s.predicted_at for s in loaded.scenarios if s.outcome == "rejection"}
    for code in declared.keys() - shown.keys():
        message = f"no scenario shows the rejection {code}; add one with `predict rejection {code}:`"
        yield "rejection-untested", declared[code], message
    for code in shown.keys() - declared.keys():
        message = f"`enforce` does not declare the rejection {code}; add `rejects {code} when ...`"
        yield "rejection-undeclared", shown[code], message


def _construct(loaded: Loaded, root: Path, spec_ids: Collection[str]) -> Iterator[Fault]:
    for line in loaded.spec.lines("handler"):
        if not contracts.beside(loaded.spec, root, line.name):
            message = f"there is no handler at {line.name}; write it, or correct the path"
            yield "handler-missing", line.at, message
    for line in loaded.spec.lines("needs"):
        if line.name not in spec_ids:
            message = f"no spec has the id {line.name}; {suggestion(line.name, spec_ids)}"
            yield "unknown-spec", line.at, message


def _touches(loaded: Loaded, root: Path) -> Iterator[Fault]:
    """The globs are the files that implement the spec: each names some, and the handler is among them."""
    lines, folder, covered = loaded.spec.lines("touches"), PurePosixPath(loaded.file).parent, set[str]()
    for line in lines:
        patterns = [os.path.normpath(folder / line.name), os.path.normpath(line.name)]
        covered.update(files := globs.select(patterns, on_disk(root, patterns)))
        if not files:
            yield "touches", line.at, f"`touches {line.name}` matches no file; correct it, or remove it"
    for line in loaded.spec.lines("handler") if lines else ():
        handler = contracts.beside(loaded.spec, root, line.name)
        if handler and os.path.relpath(handler, root) not in covered:
            yield "touches", line.at, f"no `touches` line covers the handler; add `touches {line.name}`"


def _scenario(loaded: Loaded, root: Path, scenario: Scenario) -> Iterator[Fault]:
    if scenario.context and not scenario.given and scenario.clock is None:
        message = (
            f'the `given` of "{scenario.name}" is only prose, which sets nothing up; add `execute` or `seed`'
        )
        yield _ADVICE, scenario.at, message
    given = suite.with_fixtures(loaded, root, scenario).given
    data = [
        (r.at, r.schema, r.values or {}) for step in given if isinstance(step, Seed) for r in step.records
    ]
    inputs = loaded.spec.lines("input")
    if scenario.when and scenario.outcome == "success" and len(inputs) == 1:  # a rejection may send bad input
        data.append((scenario.when.at, inputs[0].name, scenario.when.payload))
    data += [(d.at, name, d.payload) for d in scenario.deliveries for name in (d.event, f"{d.event}Event")]
    for at, schema, values in data:
        if schema in loaded.schemas and not any(map(_varies, walk(values))):
            for violation in contracts.violations(schema, loaded.schemas, values):
                yield "invalid-data", at, f"this does not fit {violation}"


def _varies(value: object) -> bool:
    if isinstance(value, str):
        return bool(VARIABLE.search(value) or STEP_VALUE.search(value))
    return isinstance(value, Reference)
