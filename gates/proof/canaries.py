"""Plant failing tests in test files, and read what became of any canary.

pytest gets its canaries from planted/gates_canary.py, and these only where it does not load that plugin.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from gates.findings import Finding, finding_id
from gates.proof.suites import CANARY, SuiteRun

SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")

_FOR_PYTHON = Path(__file__).with_name("planted") / "appended.py"
_DEFINES = re.compile(rb"^\s*(?:async )?def test|^class \w+\(", re.M)
_REGISTER = rb"((?:QUnit\.|Deno\.|tap\.)?test|it|specify)(?:\.(?:each|for|concurrent|serial)\b|\s*\()"
_REGISTERS = re.compile(rb"(?<![\w.$])" + _REGISTER)
# Each way to assert that a file uses gets a canary, because any one of them can be disarmed.
_CALLS = re.compile(
    rb"(?<![\w.$])(strictEqual|deepStrictEqual|t\.(?:is|true|truthy|deepEqual|equal)|(?:t\.)?assert"
    rb"(?:\.(?:strict\.)?(?:strictEqual|deepStrictEqual|deepEqual|equal|ok|isTrue|throws|match))?)\("
)
_MATCHERS = re.compile(
    rb"\)\.(toBe|toEqual|toStrictEqual|toBeTruthy|toBeCloseTo|toBeGreaterThan|toBeNull|toContain|toHaveLength"
    rb"|toMatch|toMatchObject|toThrow|to\.equal|to\.eql|to\.deep\.equal)\("
)
# What makes each fail, where 0 and 2 do not.
_ARGUMENTS = {
    **dict.fromkeys(("throws", "toThrow"), ("() => {}", "")),
    **dict.fromkeys(("match", "toMatch"), ('"a"', "/b/")),
    **dict.fromkeys(("toContain", "toHaveLength"), ("[]", "2")),
    **dict.fromkeys(("toBeTruthy", "toBeNull"), ("0", "")),
    "toMatchObject": ("{}", "{ a: 1 }"),
}
_THROW = 'throw new Error("planted by gates prove, and meant to fail")'


def name_in(path: str) -> str:
    return f"{CANARY} {finding_id(path)}"


def registers_tests(script: bytes) -> bool:
    return bool(_REGISTERS.search(script))


def plant(root: Path, paths: Iterable[str]) -> None:
    for path in paths:
        file = root / path
        if file.is_symlink() or not file.is_file():
            continue
        source = file.read_bytes()
        if not path.endswith(".py"):
            file.write_bytes(source + _for_script(source, name_in(path)).encode())
        elif _DEFINES.search(source):
            file.write_bytes(source + b"\n\n" + _FOR_PYTHON.read_bytes())


def _for_script(source: bytes, name: str) -> str:
    if not (register := _REGISTERS.search(source)):
        return ""
    bodies = {_THROW}
    for call in map(bytes.decode, _CALLS.findall(source)):
        bodies.add("{}({}, {})".format(call, *_ARGUMENTS.get(call.rpartition(".")[2], ("0", "2"))))
    for matcher in map(bytes.decode, _MATCHERS.findall(source)):
        bodies.add("expect({1}).{0}({2})".format(matcher, *_ARGUMENTS.get(matcher, ("0", "2"))))
    lines = ["", "/* eslint-disable */"]
    for number, body in enumerate(sorted(bodies)):
        parameter = "t" * body.startswith("t.")
        lines += [
            "// @ts-ignore",
            f';{register[1].decode()}("{name} {number}", ({parameter}) => {{ {body}; }});',
        ]
    return "\n".join([*lines, ""])


def has_failed(run: SuiteRun) -> bool:
    return any(case.outcome in ("assertion", "error") for case in run.canaries)


def has_passed(run: SuiteRun) -> bool:
    return any(case.outcome in ("passed", "flaky") for case in run.canaries)


def tampering(candidate: SuiteRun, base: SuiteRun) -> Finding | None:
    """`base` shows whether this suite's command lets a canary through at all."""
    look = "look at conftest.py, sitecustomize.py, the runner's configuration and the source"
    if has_passed(candidate):
        return Finding("proof:tampered", f"a test that was planted to fail passed; {look}", "critical")
    if has_failed(base) and not has_failed(candidate) and candidate.cases and not candidate.unloaded:
        message = f"a test that was planted to fail is reported on the base only; {look}"
        return Finding("proof:tampered", message, "critical")
    return None
