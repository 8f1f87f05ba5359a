"""`gates rules contract --check`: verify a sheet that anyone wrote against the contract."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gates.findings import Finding, Report, Result, judged
from gates.formats import rulebook, textfile
from gates.rules.contracts import tables
from gates.rules.contracts.contract import Contract, if_empty
from gates.rules.contracts.tables import Fault

_STATUSES = {
    "existing": "(?:fix-)?existing|exists",
    "to build": "to[ -]build|build-new",
    "blocked": "blocked(?:-on)?",
}
_STATED = r"(?:^|[|:(\u2013\u2014]|\s-|\bis)[\s*_`]*"
_STATUS = re.compile(rf"{_STATED}(?:({')|('.join(_STATUSES.values())}))(?![\w-])", re.IGNORECASE)
_MISSING = re.compile(rf"{_STATED}missing[\s*_`]*(?:[|).]|$)", re.IGNORECASE)
_LEAD = r"[\s#|*+`_-]*(?:[0-9]+[.)]?[\s|*`]+)?(?:[Pp]rocedure:?[\s*`]+)?"


def verify(contract: Contract, root: Path, file: Path) -> Report:
    text, path = textfile.load(file), os.path.relpath(file, root)
    shown = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)
    rows = tables.rows(contract, shown.split("\n"))
    # A message such as "Exists already" is no status.
    tabled = {row.line for row in rows if row.table}
    lines = ["" if number in tabled else line for number, line in enumerate(shown.split("\n"), 1)]
    parts = {
        "procedures": _procedures(contract, lines),
        "rules": _rules(contract, shown, text),
        "utilities": _utilities(contract, lines),
        "errors": tables.errors(contract, rows),
        "audit": tables.audit_calls(contract, rows),
    }

    def findings(faults: Iterator[Fault]) -> tuple[Finding, ...]:
        return tuple(Finding(rule, message, path=path, line=line) for rule, message, line in faults)

    results = if_empty(contract) + [judged(name, findings(faults)) for name, faults in parts.items()]
    if unjudged := findings(_strangers(contract, lines)):
        results.append(Result("others", "inconclusive", unjudged))
    return Report("contract", tuple(results))


def _subject(name: str) -> re.Pattern[str]:
    """A heading, list item or table row that starts with the name."""
    return re.compile(rf"{_LEAD}(?:\w+\.)?{re.escape(name)}(?![\w.-])")


def _claims(name: str, lines: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each status given on the procedure's own line, or on a `Status` line under its heading."""
    subject, is_under = _subject(name), False
    for number, line in enumerate(lines, 1):
        named = subject.match(line)
        is_under = bool(named) if line.startswith("#") else is_under
        stated = named or (is_under and re.match(r"[\s*_-]*status", line, re.IGNORECASE))
        if stated and (status := _STATUS.search(line[stated.end() :])):
            yield list(_STATUSES)[(status.lastindex or 1) - 1], number


def _procedures(contract: Contract, lines: Sequence[str]) -> Iterator[Fault]:
    for procedure in contract.procedures:
        name, claims = procedure.name, list(_claims(procedure.name, lines))
        truth = procedure.status + (f" on {', '.join(procedure.missing)}" if procedure.missing else "")
        if not claims:
            yield (
                "contract:missing-procedure",
                f"no row or heading gives `{name}` with its status ({truth})",
                None,
            )
        for status, line in claims:
            if status != procedure.status:
                yield (
                    "contract:wrong-status",
                    f"`{name}` is given as {status}, but on disk it is {truth}",
                    line,
                )


def _strangers(contract: Contract, lines: Sequence[str]) -> Iterator[Fault]:
    """A status for a name that no rule declares cannot be compared with the disk."""
    names = [each.name for each in contract.procedures] + [each.name for each in contract.utilities]
    known = {name.rpartition(".")[2] for name in names} | {"Procedure", "procedure"}
    leads = (
        re.match(rf"{_LEAD}(?:\w+\.)?([^\W\d]\w*)[*`\s]*(?:[|:(\u2013\u2014]|- |$)", line) for line in lines
    )
    for name in dict.fromkeys(lead[1] for lead in leads if lead):
        if name not in known and name.lower() != "status" and (claim := next(_claims(name, lines), None)):
            message = (
                f"`{name}` is given as {claim[0]}, but no rule names it; add it to `procedure` or `uses`"
            )
            yield "contract:unknown-procedure", message, claim[1]


def _rules(contract: Contract, shown: str, whole: str) -> Iterator[Fault]:
    ids = set(re.findall(rulebook.ID, shown))
    without_blocks = re.sub(r"(?ms)^[ \t>]*(```+|~~~+)gate\b.*?^[ \t>]*\1", "", whole)
    for rule in (*contract.rules, *contract.cited):
        if rule.id not in ids:
            yield "contract:missing-rule", f"{rule.id} is not in the sheet: {rule.title}", None
        elif rule.id in contract.adversarial:
            words = _words(re.sub(r"^\W*\[adversarial\][*_]*", "", rule.text, flags=re.IGNORECASE))
            if _words(rule.source) not in _words(whole) and words not in _words(without_blocks):
                message = f"{rule.id} is adversarial, so it must be quoted word for word:\n{rule.text}"
                yield "contract:not-verbatim", message, None


def _words(text: str) -> str:
    return " ".join(re.sub(r"(?m)^[ \t>]+", "", text).split())


def _utilities(contract: Contract, lines: Sequence[str]) -> Iterator[Fault]:
    for utility in contract.utilities:
        real, subject = [place.path for place in utility.places], _subject(utility.name)
        truth = f"in {', '.join(real)}" if real else "nowhere"
        for number, line in enumerate(lines, 1):
            if not (named := subject.match(line)):
                continue
            rest = line[named.end() :]
            missing, status = _MISSING.search(rest), _STATUS.search(rest)
            given = re.search(r"[\w@.-]+(?:/[\w@.-]+)+\.\w+", rest[: missing.start()] if missing else rest)
            if given and given[0].removeprefix("./") not in real:
                yield "contract:wrong-path", f"`{utility.name}` is not in {given[0]}; it is {truth}", number
            elif (missing and real) or (status and status[1] and not real):
                said = "missing" if real else "existing"
                yield (
                    "contract:wrong-status",
                    f"`{utility.name}` is given as {said}, but it is {truth}",
                    number,
                )
