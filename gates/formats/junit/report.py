"""Read the test cases of a report, and cross-check them with the runner's exit status."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ExpatError

from gates.formats.junit import limits
from gates.formats.junit.model import FAILING, Case, Outcome, Reading

_SCRIPT = re.compile(r".*\.[cm]?[jt]sx?")
_EMPTY_FILE = re.compile(
    r"No test (?:suite )?found in|must contain at least one test|No tests found in class"
)
_MAX_TEXT = 1 << 16  # of each end of a failure's text
_RANK = ("passed", "skipped", "flaky", "assertion", "error")


@dataclass
class _Found:
    cases: list[Case] = field(default_factory=list)
    unlisted_skips: bool = False  # mocha counts its pending tests, and leaves them out
    is_go: bool = False


def read(path: Path, exit_status: int) -> Reading:
    """Read a report, or a folder of them."""
    found = _Found()
    try:
        for file in limits.files(path):
            _read_file(file, found)
    except FileNotFoundError:
        return Reading("no-report", reason="no report was written")
    except limits.TooLarge as error:
        return Reading("no-report", reason=f"the report {error}")
    except (ParseError, ExpatError, ValueError, LookupError) as error:
        return Reading("no-report", reason=f"the report is not well-formed JUnit XML ({error})")
    if found.unlisted_skips and not found.cases:
        return Reading("skipped", reason="every test was skipped")
    cases = _with_retries(found.cases) if found.is_go and not exit_status else found.cases
    return summarise(_numbered(cases), exit_status)


def summarise(cases: Iterable[Case], exit_status: int) -> Reading:
    cases = tuple(cases)
    outcomes = {case.outcome for case in cases}
    if not cases:
        return Reading("no-tests", reason="the report holds no tests")
    if "error" in outcomes or "assertion" in outcomes:
        return Reading("error" if "error" in outcomes else "assertion", cases)
    if exit_status:
        return Reading("error", cases, f"no test failed, yet the exit status is {exit_status}")
    if outcomes == {"skipped"}:
        return Reading("skipped", cases, "every test was skipped")
    return Reading("flaky" if "flaky" in outcomes else "passed", cases)


def _read_file(file: Path, found: _Found) -> None:
    suites: list[Element] = []
    seen: dict[str, int] = {}
    for event, element in limits.events(file):
        if element.tag in ("testsuite", "testsuites"):
            if event == "start":
                suites.append(element)
            else:
                suites.pop()
            found.unlisted_skips |= (
                element.get("name") == "Mocha Tests" and element.get("skipped", "0") != "0"
            )
        elif element.tag == "property" and element.get("name") == "go.version":
            found.is_go = True
        elif element.tag == "testcase" and event == "end":
            for case in _case(element, suites):
                # pytest repeats an id for a retry and for a failed teardown. Elsewhere titles just repeat.
                if case.id in seen and _is_pytest(suites):
                    found.cases[seen[case.id]] = _merged(found.cases[seen[case.id]], case)
                else:
                    seen[case.id] = len(found.cases)
                    found.cases.append(case)
            element.clear()


def _is_pytest(suites: list[Element]) -> bool:
    return any(suite.get("name") in ("pytest", "pytest tests") for suite in suites)


def _merged(earlier: Case, later: Case) -> Case:
    worst = max(earlier, later, key=lambda case: _RANK.index(case.outcome))
    return replace(worst, outcome="flaky") if worst.outcome == "passed" else worst


def _with_retries(cases: list[Case]) -> list[Case]:
    """`gotestsum --rerun-fails` lists each try by itself, and exits with 0 if the last one passed."""
    passed = {case.id for case in cases if case.outcome == "passed"}
    retried = {case.id for case in cases if case.outcome in FAILING} & passed
    flaky = [Case(test, "flaky", "it passed only on a retry") for test in sorted(retried)]
    return [*(case for case in cases if case.id not in retried), *flaky]


def _numbered(cases: list[Case]) -> Iterator[Case]:
    counts: Counter[str] = Counter()
    for case in cases:
        counts[case.id] += 1
        yield replace(case, id=f"{case.id} #{counts[case.id]}") if counts[case.id] > 1 else case


def _case(element: Element, suites: list[Element]) -> Iterator[Case]:
    """Nothing, for the stand-ins that runners write for a file with no tests or a filtered-out test."""
    name, group = element.get("name", "").strip(), element.get("classname", "").strip()
    if not name and not group:
        yield Case("(unnamed)", "error", "the run ended in the middle of a test", cause="exit")
        return
    problems = [child for child in element if child.tag in ("failure", "error", "warning")]
    skip = element.find("skipped")
    is_file = bool(_SCRIPT.fullmatch(name)) and " " not in Path(name).name
    stands_for_file = (is_file and group in ("test", name)) or group == "Test suite failed to run"
    is_empty = (is_file and not problems) or any(_EMPTY_FILE.search(_text(problem)) for problem in problems)
    if is_empty and (stands_for_file or name == "Warning"):
        return
    if skip is not None and "does not match pattern" in skip.get("message", ""):
        return
    line = element.get("line", "")
    case = Case(
        name if stands_for_file else _identity(name, group, suites),
        "passed",
        file=name if stands_for_file else _file(element, group, suites),
        line=int(line) + _is_pytest(suites) if line.isdecimal() else None,
    )
    expected_to_fail = element.find("properties/property[@name='fail']") is not None
    if problems and (skip is None or skip.get("type") != "todo"):
        yield _failed(case, problems, stands_for_file)
    elif skip is not None or expected_to_fail or element.get("status") in ("skipped", "notrun", "disabled"):
        yield replace(case, outcome="skipped", message="" if skip is None else skip.get("message", ""))
    elif any(child.tag in ("flakyFailure", "flakyError", "rerunFailure", "rerunError") for child in element):
        yield replace(case, outcome="flaky", message="it passed only on a retry")
    else:
        yield case


def _identity(name: str, group: str, suites: list[Element]) -> str:
    if group == "test":  # Node names no class, and nests its suites
        return " > ".join([*(suite.get("name", "") for suite in suites if suite.tag == "testsuite"), name])
    repeats = name == group or name.endswith(f" {group}")  # jest and mocha
    return name if repeats or not group else f"{group}::{name}"


def _file(element: Element, group: str, suites: list[Element]) -> str | None:
    named = (holder.get("file") or holder.get("filepath") for holder in (element, *reversed(suites)))
    file = next(filter(None, named), group if _SCRIPT.fullmatch(group) and "." in group[1:] else None)
    return file and file.removeprefix("./")


def _failed(case: Case, problems: list[Element], stands_for_file: bool) -> Case:
    from gates.formats.junit.failures import classify

    failures = [
        classify(problem.get("type", ""), problem.get("message", ""), _text(problem), case.id)
        for problem in problems
    ]
    failure = max(failures, key=lambda failure: _RANK.index(failure.outcome))
    outcome: Outcome = "error" if stands_for_file else failure.outcome
    cause = "load" if stands_for_file else failure.cause
    case = replace(case, outcome=outcome, message=failure.message, cause=cause, frames=failure.frames)
    return _with_place(case, _text(problems[failures.index(failure)]))


def _with_place(case: Case, text: str) -> Case:
    """The outermost frame is the test's own."""
    for file in filter(None, (case.file, *reversed(case.frames))):
        if line := re.search(rf'(?<![\w-]){re.escape(file)}(?::|", line )(\d{{1,9}})', text):
            return replace(case, failed_in=file, failed_at=int(line[1]))
    return case


def _text(problem: Element) -> str:
    text = "".join(problem.itertext()).strip()
    return text if len(text) <= 2 * _MAX_TEXT else f"{text[:_MAX_TEXT]}\n{text[-_MAX_TEXT:]}"
