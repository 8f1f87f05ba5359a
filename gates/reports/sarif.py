"""A report as SARIF 2.1.0."""

from __future__ import annotations

import gzip
import json
import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from gates import __version__
from gates.findings import SEVERITIES, Finding, Report
from gates.reports.places import Places
from gates.reports.wording import findings_of, printable

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
# GitHub's code scanning shows this many results of a run, and rejects a file that is past the other limits.
_SHOWN_RESULTS = 5_000
_MOST_RESULTS = 25_000
_MOST_GZIPPED_BYTES = 10_000_000


def render(report: Report) -> str:
    """Past a limit, the most severe findings are kept, and the first result says how many are not."""
    places = Places.here()
    found = [(result.name, finding) for result in report.results for finding in findings_of(result)]
    if len(found) > _SHOWN_RESULTS:
        found.sort(key=lambda pair: SEVERITIES.index(pair[1].severity))
    results = [_result(name, finding, places) for name, finding in found]
    kept = len(results) if len(results) < _MOST_RESULTS else _MOST_RESULTS - 1
    while True:
        notices = [_result(report.title, notice, places) for notice in _notices(len(results), kept)]
        text = _document(report, [*notices, *results[:kept]])
        if len(text) < _MOST_GZIPPED_BYTES or len(gzip.compress(text.encode(), 1)) < _MOST_GZIPPED_BYTES:
            return text
        kept //= 2


def _notices(total: int, kept: int) -> list[Finding]:
    if kept == total <= _SHOWN_RESULTS:
        return []
    message = f"{total:,} findings: this file holds {kept:,}, most severe first, and GitHub shows at most "
    message += f"{_SHOWN_RESULTS:,}. --json has them all."
    return [Finding("report:truncated", message, "critical", id="truncated")]


def _document(report: Report, results: Sequence[dict[str, Any]]) -> str:
    rules = [{"id": rule} for rule in sorted({result["ruleId"] for result in results})]
    run = {
        "tool": {"driver": {"name": "nox-gates", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": all(r.verdict != "inconclusive" for r in report.results)}],
        "results": results,
    }
    document = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(document, indent=2) + "\n"


def _result(name: str, finding: Finding, places: Places) -> dict[str, Any]:
    # GitHub rejects a result with no location, so one that has none points at the catalog.
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(places.from_top(finding.path or places.catalog)))},
        "region": {"startLine": finding.line or 1},
    }
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": {"text": printable(finding.message) or finding.rule},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"gates/v1": finding.id},
        "properties": {"result": name, "severity": finding.severity},
    }
