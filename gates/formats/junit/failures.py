"""Tell a failed assertion from every other way to fail.

Runners disagree on `<failure>` and `<error>`, so the exception's name and stack decide. What no rule knows
is an `unknown` error, which no gate takes for a red test.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from gates.formats.junit import stacks
from gates.formats.junit.model import Cause, Outcome

_COLOUR = re.compile(r"(?:\x1b|#x1B)\[[0-9;]*m")
_QUOTED_SOURCE = re.compile(r"^[ >]*\d* \|.*$", re.M)
_RAISED = re.compile(
    r"^[ \t]*(?:cause: |E +)?((?:\w+\.)*(?:[A-Z]\w*)?(?:Error|Exception))(?: \[\w+\])?(?::|$)(.*)", re.M
)
_PYTEST_HEAD = re.compile(r"([A-Za-z_][\w.<>]*)(?:: |:?$)", re.M)
_PYTEST_TEXT = re.compile(r"^E {3}|\.py:\d+: ", re.M)
# Types that say which part of the runner reported the failure, and not what was raised.
_NO_TYPE = re.compile(r"|FAILURE|testCodeFailure|test failure.*")

_ASSERTION = re.compile(
    r"Assertion\w*(?:Error|Exception)$|^expect\.|ComparisonFailure$|MultipleFailuresError$|^Failed$"
    r"|Expectation(?:NotMetError|sNotMetError|FailedException|Error)$|^Minitest::Assertion$"
)
_MATCHER = re.compile(
    r"^\s*(?:Error: )?expect(?:\.\w+)?\(.*\)(?:\.\w+|$)|^Expected: .*\n+Received: |\Aassert(?:\.\w+)?\(", re.M
)
_MISSING_TYPE = re.compile(
    r"(?:^|\.)(?:NameError|ImportError|ModuleNotFoundError|ReferenceError|LoadError|IndentationError"
    r"|NoSuch(?:Method|Field)(?:Error|Exception)|ClassNotFoundException|NoClassDefFoundError)$"
)
_MISSING_TEXT = re.compile(
    r"(?:module|type object) '[\w.]+' has no attribute|does not have the attribute|Cannot find (?:module|package)"
    r"|undefined method .* for (?!nil)|Call to undefined (?:function|method)|Class \S+ not found"
)
_MODULE_GETATTR = re.compile(r"^ +def __getattr__\(\w+(?:: str)?\)", re.M)  # in pytest's quoted source
_NOT_CALLABLE = re.compile(r"is not (?:a function|a constructor|defined)|NameError|NoMethodError")
# An assertion about an exception fails too when the call that should raise it does not exist.
_EXPECTS_EXCEPTION = re.compile(
    r"\.toThrow|\Aassert\.throws|\.rejects|to be (?:an )?instance of|to throw|raise_error|expected exception"
    r"|operator: '(?:throws|rejects)'"
)
_TIMEOUT = re.compile(
    r"Exceeded timeout of \d|Timeout of \d+ms exceeded|[Tt]est timeout|timed out (?:after|in) \d|TimeoutFailure"
    r"|^Failed: Timeout|Timeout \d+ms exceeded\.|Execution aborted after",
    re.M,
)
_EXIT = re.compile(r"^SystemExit|process\.exit|exited unexpectedly|call to os\.Exit|worker .* crashed", re.M)
_FIXTURE_HEAD = re.compile(r"^failed on (?:setup|teardown)|^(?:hookFailed|cancelledByParent)$", re.M)
_FIXTURE_NAME = re.compile(r'"(?:before|after) (?:each|all)" hook')
_FIXTURE_STACK = re.compile(
    r"^\s*at .*(?:_callCircusHook|(?:intercept|invoke)(?:Before|After)(?:Each|All)Method|Run(?:Befores|Afters))"
    r"|^[> ] +(?:async )?def (?:async)?(?:[sS]etUp|[tT]earDown)\(self|^Failure/Error: (?:before|after)\b",
    re.M,
)
_LOAD = re.compile(r"^collection failure$|^FAIL\t.* \[(?:setup|build) failed\]", re.M)
_TEST_CODE = re.compile(r"(?:^|[/_.])(?:tests?|specs?|testing|conftest|e2e)[/_.]|Tests?\.\w+$")


@dataclass(frozen=True)
class Failure:
    outcome: Outcome
    cause: Cause
    message: str
    frames: tuple[str, ...]


def classify(kind: str, message: str, text: str, test: str) -> Failure:
    """`kind` and `message` are the element's `type` and `message`, and `test` is its test's name."""
    message, text = _COLOUR.sub("", message), _QUOTED_SOURCE.sub("", _COLOUR.sub("", text))
    if kind.startswith("gates."):
        failed = kind == "gates.failed"
        return Failure("assertion" if failed else "error", "" if failed else "unknown", message, ())
    frames = stacks.frames(text)
    raised, said = _raised(kind, message, text)
    headline = said.strip().partition("\n")[0]
    if _LOAD.search(f"{message}\n{text}"):
        cause: Cause = "load"
        lines = re.findall(r"^E {3}(\S.*)", text, re.M) or [
            ":".join(found) for found in _RAISED.findall(text)
        ]
        headline = next((line for line in lines if re.match(r"[\w.]+: ", line)), headline)
    elif (
        _FIXTURE_HEAD.search(f"{message}\n{kind}")
        or _FIXTURE_NAME.search(test)
        or _FIXTURE_STACK.search(text)
    ):
        cause = "fixture"
    elif raised == "AttributeError" and _MODULE_GETATTR.search(text):
        cause = "missing-name"
    elif _ASSERTION.search(raised) or (raised in ("Error", "") and _MATCHER.search(text)):
        cause = _behind_assertion(headline, text, frames)
    else:
        cause = _behind_exception(raised, f"{kind}\n{said[:1000]}", frames)
    shown = said.strip() if cause != "load" else headline
    return Failure("error" if cause else "assertion", cause, shown, frames)


def _raised(kind: str, message: str, text: str) -> tuple[str, str]:
    """The name of what was raised, and what it said."""
    if re.search(r"^ *Test timeout of \d+ms exceeded", text, re.M):
        return "Timeout", "Test timeout exceeded"
    if not kind and text.endswith(": DocTestFailure"):
        return "AssertionError", "a doctest's output differs"
    if not kind and message and (_PYTEST_TEXT.search(text) or message.startswith("assert ")):
        if message.startswith("assert "):
            return "AssertionError", message
        head = _PYTEST_HEAD.match(message)
        return (head[1] if head else ""), message
    if text.startswith("=== RUN") or "--- FAIL: " in text:
        return _raised_in_go(text)
    if kind.startswith("test failure") and (panic := re.search(r" at \S+\.rs:[\d:]+\n?(.*)", text)):
        unwrapped = re.match(
            r"called `\w+::|index out of bounds|attempt to |not (yet )?implemented", panic[1]
        )
        return "panic" if unwrapped else "AssertionError", panic[1] or message
    if not _NO_TYPE.fullmatch(kind):
        return kind, message or text
    found = [match for match in _RAISED.finditer(text) if "ERR_TEST_FAILURE" not in match[0]]
    if found:
        return found[0][1], f"{found[0][1]}:{found[0][2]}"
    return "", message or text


def _raised_in_go(text: str) -> tuple[str, str]:
    if panic := re.search(r"^(?:panic|fatal error): .*", text, re.M):
        return "panic", panic[0]
    logged = re.search(r"^\s+\S+\.go:\d+: (.*)", text, re.M)
    return ("AssertionError" if "--- FAIL: " in text else ""), logged[1] if logged else "a subtest failed"


def _behind_assertion(headline: str, text: str, frames: tuple[str, ...]) -> Cause:
    """Empty for a true assertion. Runners also wrap timeouts and stray exceptions in one."""
    if re.match(r"Failed: Timeout|execution (?:timed out|exceeded timeout)", headline):
        return "timeout"
    if _EXPECTS_EXCEPTION.search(text) and (_MISSING_TEXT.search(text) or _NOT_CALLABLE.search(text)):
        return "missing-name"
    if headline.startswith("Unexpected exception"):
        return "missing-name" if _MISSING_TYPE.search(headline.rstrip(">")) else "exception"
    if frames and not _TEST_CODE.search(_tail(frames[0])):
        if frames[0].endswith(".rs"):  # unit tests live in the source file, and a report has one frame
            return "" if headline.startswith(("assertion", "note: test did not")) else "exception"
        return "invariant" if frames[0] != frames[-1] else ""
    return ""


def _behind_exception(raised: str, said: str, frames: tuple[str, ...]) -> Cause:
    if _TIMEOUT.search(said):
        return "timeout"
    if _EXIT.search(said):
        return "exit"
    if _MISSING_TYPE.search(raised) or _MISSING_TEXT.search(said):
        return "missing-name"
    if raised == "SyntaxError" and not frames:
        return "load"
    return "exception" if raised else "unknown"


def _tail(path: str) -> str:
    """The folders above a project say nothing about its files."""
    return "/".join(path.split("/")[-2:]) if path.startswith("/") else path
