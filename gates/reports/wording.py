"""The words that every format uses for the same things."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence

from gates.findings import Finding, Report, Result

_ESCAPES = r"\x1b\[[0-9;?]*[ -/]*[@-~]"
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"


def status(result: Result) -> str:
    if not result.needed:
        return "not needed"
    return "cached" if result.cached else result.verdict


def duration(seconds: float) -> str:
    return f"{seconds:.2f}s" if seconds < 60 else f"{int(seconds // 60)}m{int(seconds % 60):02}s"


def tally(report: Report) -> str:
    counts = Counter(map(status, report.results))
    words = ("failed", "inconclusive", "passed", "cached", "not needed")
    return ", ".join(f"{counts[word]} {word}" for word in words if counts[word]) or "nothing was judged"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def findings_of(result: Result) -> tuple[Finding, ...]:
    """For formats that show only findings: a result that did not pass always has one."""
    if result.findings or result.verdict == "passed":
        return result.findings
    return (Finding(f"result:{result.verdict}", f"{result.name}: {result.note or result.verdict}"),)


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path or ""


def describe(finding: Finding) -> str:
    return printable(f"{place(finding) + ': ' if finding.path else ''}{finding.message} [{finding.rule}]")


def printable(text: str) -> str:
    """Text from outside, without what would steer a terminal or break XML."""
    if text.isprintable():
        return text
    return re.sub(
        _UNPRINTABLE, "\ufffd", re.sub(_ESCAPES, "", text).replace("\r\n", "\n").replace("\r", "\n")
    )


def log_tail(result: Result, size: int) -> str:
    """The end of a result's output, for formats that cannot hold all of it."""
    from gates.reports.secrets import Secrets  # a service that is still up writes its log unmasked

    try:
        with open(result.log or "", "rb") as file:
            end = Secrets.among(os.environ).read_end(file, size)
            is_cut = file.tell() > size
    except OSError:
        return ""
    return ("[...]\n" if is_cut else "") + printable(end.decode(errors="replace"))
