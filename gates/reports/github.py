"""Annotations and the step summary of a GitHub Actions job."""

from __future__ import annotations

import os
from collections import Counter
from typing import TextIO

from gates.findings import Report
from gates.reports import markdown
from gates.reports.places import Places
from gates.reports.wording import findings_of, printable

_SHOWN_OF_A_LEVEL = 10  # GitHub turns no more of one step's errors, or warnings, into annotations
_SUMMARY_BYTES = 1 << 20  # it drops the whole of a summary that is longer
_CUT = b"\n\nThe summary was cut here, at GitHub's limit. The step's log has every finding.\n"


def announce(report: Report, stream: TextIO, own_summary: str | None = None) -> None:
    places, counts = Places.here(), Counter[str]()
    for result in report.results:
        for finding in findings_of(result):
            level = "warning" if result.verdict == "passed" else "error"
            counts[level] += 1
            file = finding.path and places.from_top(finding.path)
            fields = {"file": file, "line": finding.line, "title": f"{result.name}: {finding.rule}"}
            properties = ",".join(
                f"{name}={_property(str(value))}" for name, value in fields.items() if value
            )
            print(f"::{level} {properties}::{_data(finding.message)}", file=stream)
    for level, count in counts.items():
        if count > _SHOWN_OF_A_LEVEL:
            shown = f"GitHub shows {_SHOWN_OF_A_LEVEL} of these {count:,} {level}s"
            print(f"::notice::{shown}. The step's log has them all.", file=stream)
    if summary := os.getenv("GITHUB_STEP_SUMMARY"):
        _add_to_summary(summary, (own_summary or markdown.render(report)) + "\n")


def _add_to_summary(path: str, text: str) -> None:
    content = text.encode(errors="replace")
    with open(path, "ab") as file:
        room = _SUMMARY_BYTES - len(_CUT) - file.tell()
        if len(content) <= room:
            file.write(content)
        elif room >= 0:
            file.write(content[:room].rpartition(b"\n")[0] + _CUT)


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
