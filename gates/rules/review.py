"""`gates rules review`: is a review's JSON block consistent, and did its SPEC-GAPs only add to the rules?"""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from gates.errors import InputError
from gates.findings import SEVERITIES, Finding, Report, Result, judged
from gates.formats import jsonfile, textfile
from gates.rules import additions
from gates.rules.model import Project

START = "<!-- REVIEWER_OUTPUT_START -->"
ACTIONS = ("FIX", "SPEC-GAP", "RISK")
_START = re.compile(r"(?<!`)<!--\s*REVIEWER_OUTPUT_START\s*-->\s*(?:(?:```+|~~~+)\w*\s*)?")
_END = re.compile(r"\s*(?:```|~~~|<!--\s*REVIEWER_OUTPUT_END|[^\s{\[]|\Z)")


def run(project: Project, file: Path, base: str = "HEAD", require_clean: bool = False) -> Report:
    """The `review` result's context holds the block, as `clean` and `findings`, when it is valid."""
    path = os.path.relpath(file, project.root)
    text = textfile.load(file) if file.exists() else ""
    starts = list(_START.finditer(text))
    if not starts:
        cause = f"has no `{START}` block" if file.exists() else "does not exist"
        missing = Finding("review:no-block", f"the review {cause}, so nothing was judged", path=path)
        return Report("review", (Result("review", "inconclusive", (missing,)),))
    line = text.count("\n", 0, starts[-1].start()) + 1
    if len(starts) > 1:
        raise InputError(file, line, 1, "a second REVIEWER_OUTPUT block starts here; keep one")
    block = _block(text, starts[0].end(), file, line)
    if found := tuple(Finding(rule, message, path=path, line=line) for rule, message in faults(block)):
        return Report("review", (Result("review", "failed", found),))
    counts = Counter(map(_action, block["findings"]))
    tally = ", ".join(f"{counts[action]} {action}" for action in ACTIONS if counts[action]) or "no findings"
    still_open = tuple(_open(block["findings"], path, line)) if require_clean else ()
    context = {"clean": block["clean"], "findings": block["findings"]}
    results = [replace(judged("review", still_open, f"valid; {tally}"), context=context)]
    if counts["SPEC-GAP"]:
        results.append(additions.only_added(project, base, path))
    return Report("review", tuple(results))


def faults(block: Any) -> Iterator[tuple[str, str]]:
    """The rule id and message of each thing that makes a parsed block invalid."""
    findings = block.get("findings") if isinstance(block, dict) else None
    if not isinstance(findings, list) or not isinstance(block.get("clean"), bool):
        yield "review:shape", 'the block must be like {"clean": true or false, "findings": [...]}'
        return
    for number, finding in enumerate(findings, 1):
        if _action(finding) not in ACTIONS:
            yield "review:action-class", f"finding {number} needs an `actionClass`: FIX, SPEC-GAP or RISK"
        if _severity(finding) not in SEVERITIES:
            yield (
                "review:severity",
                f"finding {number} needs an `auditSeverity`: CRITICAL, HIGH, MEDIUM or LOW",
            )
        if block["clean"] and _action(finding) in ("FIX", "RISK"):
            yield "review:not-clean", f"`clean` is true, but finding {number} is a {_action(finding)}"
    if not block["clean"] and not findings:
        yield "review:no-findings", "`clean` is false, but no finding says why"


def _action(finding: Any) -> str:
    return str(finding.get("actionClass")).upper().replace("_", "-") if isinstance(finding, dict) else ""


def _severity(finding: Any) -> Any:
    return (
        str(finding.get("auditSeverity", finding.get("severity"))).lower()
        if isinstance(finding, dict)
        else ""
    )


def _open(findings: list[Any], path: str, line: int) -> Iterator[Finding]:
    for number, finding in enumerate(findings, 1):
        if _action(finding) != "SPEC-GAP":
            words = next((finding[key] for key in ("title", "message", "description") if key in finding), "")
            message = f"finding {number} is an open {_action(finding)}. {words}".strip()
            yield Finding("review:open", message, _severity(finding), path, line, finding)


def _block(text: str, start: int, file: Path, line: int) -> Any:
    try:
        block, end = json.JSONDecoder(object_pairs_hook=jsonfile.once_each(text, file)).raw_decode(
            text, start
        )
    except json.JSONDecodeError as error:
        raise InputError(file, error.lineno, error.colno, f"the block is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(file, line, 1, "the block is nested too deeply, or has too long a number") from None
    jsonfile.check(text[start:end], file, line)
    if not _END.match(text, end):
        raise InputError(
            file, text.count("\n", 0, end) + 1, 1, "more JSON follows the block; keep one object"
        )
    return block
