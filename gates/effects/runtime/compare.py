"""Hold what was captured against what was predicted."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gates.effects.adapters import columns
from gates.effects.adapters.records import Record, Reply, without_noise
from gates.effects.language import contracts, notation
from gates.effects.language.notation import brief, written
from gates.effects.model import Case, Exactly, Footprint, Matching, Pattern, ResponsePart, walk
from gates.effects.runtime.generalise import generalised
from gates.effects.runtime.matching import differences, pair_unordered
from gates.findings import Finding, finding_id
from gates.reports.wording import some

SHOWN = 20  # findings for one service, and records in the listing


def response(case: Case, reply: Reply) -> list[Finding]:
    scenario, wanted = case.scenario, case.scenario.response
    if wanted:
        faults = [
            *differences(wanted.status, _status_like(wanted.status, reply), "status"),
            *contracts.violations(wanted.schema, case.schemas, reply.body),
            *(differences(wanted.values, reply.body) if wanted.values is not None else ()),
        ]
        predicted = f"{wanted.status} {brief(Pattern(wanted.at, wanted.schema, None, wanted.values))}"
    elif reply.asks_to_sign_in and scenario.outcome == "success":
        predicted, faults = scenario.outcome, ["the app asks to sign in first"]
    else:
        predicted = scenario.outcome
        crashed = predicted == "rejection" and isinstance(reply.status, int) and reply.status >= 500
        is_right = reply.is_success == (predicted == "success") and not crashed
        faults = [] if is_right else [f"the status is no {predicted}"]
        # A mistyped path is a 404 too, and a crash in a call is an ERR.
        is_told = scenario.response_parts or not scenario.code
        if is_right and not is_told and not _names(reply.body, str(scenario.code)):
            faults = [f"it does not name {scenario.code}; add a `response` line that says how to tell"]
    line = (wanted.at if wanted else scenario.predicted_at).line
    for part in scenario.response_parts:
        if part_faults := list(_part_faults(part, reply)):
            line = line if faults else part.at.line
            faults += part_faults
    if not faults:
        return []
    lines = [
        f"wrong response: {'; '.join(faults[:5])}",
        f"predicted  {predicted}",
        f"captured   {described(reply)}",
    ]
    return [_finding(case, "response:mismatch", lines, line, "response", None)]


def described(reply: Reply) -> str:
    if location := reply.headers.get("location"):
        return f"{reply.status} to {brief(location)}"
    return f"{reply.status} {brief(reply.text if isinstance(reply.body, str) else reply.body)}"


def _part_faults(part: ResponsePart, reply: Reply) -> Iterator[str]:
    if part.kind == "location":
        yield from differences({"location": part.value}, dict(reply.headers))
    elif part.kind == "headers":
        for name, value in part.value.items():
            text = str(value) if type(value) is int else value
            yield from differences({name.lower(): text}, dict(reply.headers))
    elif isinstance(part.value, Matching):
        yield from differences(part.value, reply.text, "text")
    elif " ".join(str(part.value).split()) not in " ".join(reply.text.split()):
        yield f"its text lacks {brief(part.value)}"


def _names(body: object, code: str) -> bool:
    """As a whole word: USER_NOT_FOUND does not name NOT_FOUND."""
    word = re.compile(rf"(?<![\w-]){re.escape(code)}(?![\w-])")
    parts = (part for each in walk(body) for part in (each if isinstance(each, dict) else [each]))
    return any(word.search(str(part)) for part in parts if not isinstance(part, list))


def _status_like(wanted: object, reply: Reply) -> int | str:
    return ("OK" if reply.is_success else "ERR") if isinstance(wanted, str) else reply.status


def footprint(case: Case, wanted: Footprint, captured: Sequence[Record], ordered: bool) -> list[Finding]:
    patterns, service = wanted.records, wanted.service
    captured = _judged(case, patterns, captured)
    if len(patterns) == len(captured) and all(map(_fits, patterns, captured, itertools.repeat(case))):
        return []
    pairs = _paired(case, patterns, captured)
    marks = dict.fromkeys(pairs.values(), "predicted")
    faults: list[tuple[str, str, int, int]] = []
    if ordered and len(pairs) == len(patterns) == len(captured):
        index = next(i for i, pattern in enumerate(patterns) if not _fits(pattern, captured[i], case))
        marks[index] = "out of order"
        text = f"{captured[index].type} in {service} is out of order; if any order will do, write `has unordered`"
        faults.append(("effect:mismatch", text, index, patterns[index].at.line))
    for index, pattern in enumerate(patterns):
        if index in pairs:
            continue
        alike = [i for i, record in enumerate(captured) if i not in marks and _is_alike(pattern, record)]
        if alike:
            why, near = min(
                ((list(_faults(pattern, captured[i], case)), i) for i in alike), key=lambda f: len(f[0])
            )
            marks[near] = "wrong shape"
            text = f"wrong {captured[near].type} in {service}: {'; '.join(why[:5])}"
            unnamed = _unnamed(pattern, captured[near])
            if unnamed:
                text += _lines_to_add(service, captured[near], unnamed)
            rule = "effect:unpredicted" if len(why) == len(unnamed) else "effect:mismatch"
            faults.append((rule, text, near, pattern.at.line))
        else:
            faults.append(
                ("effect:missing", f"missing {brief(pattern)} in {service}", index, pattern.at.line)
            )
    for index, record in enumerate(captured):
        if index not in marks:
            faults.append(
                ("effect:unpredicted", f"unpredicted {record.type} in {service}", index, wanted.at.line)
            )
    # The listing follows the last finding, so that it is shown once.
    last = min(len(faults), SHOWN) - 1
    listing = _listing(wanted, captured, marks)
    return [
        _finding(case, rule, [text, *(listing if number == last else ())], line, service, index)
        for number, (rule, text, index, line) in enumerate(faults[:SHOWN])
    ]


def _judged(case: Case, patterns: Sequence[Pattern], captured: Sequence[Record]) -> Sequence[Record]:
    """Noise is left out, except where a prediction asks for it."""
    noise = [record for record in captured if record.is_noise]
    if not noise:
        return captured
    pairs = _paired(case, patterns, without_noise(captured))
    unmet = [pattern for index, pattern in enumerate(patterns) if index not in pairs]
    asked_for = {id(noise[index]) for index in _paired(case, unmet, noise).values()}
    return [record for record in captured if not record.is_noise or id(record) in asked_for]


def _unnamed(pattern: Pattern, record: Record) -> dict[str, object]:
    """The columns that changed, and that the prediction does not name. A fixture names them all."""
    if not record.changed or isinstance(pattern.values, Exactly):
        return {}
    return columns.unnamed(record.changed, pattern.values or {})


def _lines_to_add(service: str, record: Record, unnamed: Mapping[str, object]) -> str:
    noise = json.dumps([f"{record.about['table']}.{name}" for name in unnamed], ensure_ascii=False)
    lines = [
        f"add        {notation.pairs(generalised([unnamed]))}",
        f"or         ignore: {noise}  (in the catalog, under the service {service}, if it is noise)",
    ]
    return "".join(f"\n{line}" for line in lines)


def contents(case: Case, wanted: Footprint, stored: Sequence[Record]) -> list[Finding]:
    """`contains`: each prediction needs a record of its own, and others may be there too."""
    pairs, findings = _paired(case, wanted.records, stored), []
    for index, pattern in enumerate(wanted.records):
        if index not in pairs:
            lines = [f"{wanted.service} does not contain {brief(pattern)}"]
            lines += [f"stored     {brief(record)}" for record in stored[:5]]
            findings.append(_finding(case, "effect:missing", lines, pattern.at.line, wanted.service, index))
    return findings


def streams(case: Case, wanted: Footprint, captured: Sequence[Record], field: str) -> Iterator[Finding]:
    """`{name}` in a stream is that field of the event, or else of the command's payload."""
    payload = case.scenario.when.payload if case.scenario.when else {}
    for index, record in enumerate(captured):
        values = {**payload, **record.view}
        allowed = [_stream(template, values) for template in case.scenario.streams]
        if (stream := record.view.get(f"${field}", record.view.get(field))) not in allowed:
            why = f"predicted {' or '.join(map(brief, allowed))}, captured {brief(stream)}"
            lines = [f"wrong `stream` of {record.type} in {wanted.service}: {why}"]
            yield _finding(case, "effect:mismatch", lines, wanted.at.line, f"{wanted.service}.stream", index)


def _stream(template: str, values: Mapping[str, object]) -> str:
    return re.sub(r"\{([\w-]+)\}", lambda match: str(values.get(match[1], match[0])), template)


def late(case: Case, captured: Mapping[str, Sequence[Record]]) -> list[Finding]:
    fix = "if the app should do this, predict it, and set `eventual: true` on the service"
    fix += "; if it remembers earlier scenarios, set `isolation: restart`"
    findings = []
    for service, everything in captured.items():
        if not (records := without_noise(everything)):
            continue
        lines = [
            f"unpredicted {records[0].type} in {service}, after this scenario had ended; {fix}",
            *(f"captured   {brief(record)}" for record in records[:SHOWN]),
            "cause      this scenario, or an earlier one",
        ]
        line = case.scenario.predicted_at.line
        findings.append(_finding(case, "effect:unpredicted", lines, line, service, None))
    return findings


def naming_suspects(findings: list[Finding], suspects: Sequence[str]) -> list[Finding]:
    """`suspects` are earlier scenarios whose effects could land in this one."""
    if not suspects:
        return findings
    names = some([written(name) for name in suspects], 5)
    cause = f"\ncause      this scenario, or one that was still watched: {names}; `-s` plays one alone"
    return [replace(f, message=f.message + cause) if f.rule == "effect:unpredicted" else f for f in findings]


def ignored(captured: Mapping[str, Sequence[Record]]) -> set[str]:
    return {name for records in captured.values() for record in records for name in record.ignored}


def _paired(case: Case, patterns: Sequence[Pattern], records: Sequence[Record]) -> dict[int, int]:
    return pair_unordered(
        [[i for i, record in enumerate(records) if _fits(pattern, record, case)] for pattern in patterns]
    )


def _fits(pattern: Pattern, record: Record, case: Case) -> bool:
    return next(_faults(pattern, record, case), None) is None


def _faults(pattern: Pattern, record: Record, case: Case) -> Iterator[str]:
    if pattern.type not in (None, record.type, *record.aliases):
        yield f"the type: predicted {pattern.type}, captured {record.type}"
    if pattern.values is not None:
        exact = isinstance(pattern.values, Exactly)
        yield from differences(pattern.values, dict(record.fields) if exact else record.view)
    yield from contracts.violations(pattern.schema, case.schemas, dict(record.fields))
    for name, value in _unnamed(pattern, record).items():
        old = record.details["old"]
        was = f" from {brief(old[name], 120)}" if name in old and not isinstance(value, dict) else ""
        yield f"{name} changed{was} to {brief(value, 120)}, which is not predicted"


def _is_alike(pattern: Pattern, record: Record) -> bool:
    """The record is of the predicted type, and went to the predicted place."""
    values = pattern.values if isinstance(pattern.values, dict) else {}
    place = {key: values[key] for key in record.about if key in values and key not in record.fields}
    return pattern.type in (None, record.type, *record.aliases) and not any(differences(place, record.view))


def _listing(wanted: Footprint, captured: Sequence[Record], marks: Mapping[int, str]) -> list[str]:
    predicted = [f"[{index}] {brief(pattern)}" for index, pattern in enumerate(wanted.records)]
    seen = [
        f"[{i}] {marks.get(i, 'unpredicted'):<12} {brief(record)}"
        for i, record in enumerate(captured[:SHOWN])
    ]
    if len(captured) > SHOWN:
        seen.append(f"and {len(captured) - SHOWN} more")
    sides = {"predicted": predicted or [f"{wanted.service} has []"], "captured": seen or ["nothing"]}
    return [f"{'' if i else label:<10} {row}" for label, rows in sides.items() for i, row in enumerate(rows)]


def _finding(case: Case, rule: str, lines: list[str], line: int, service: str, index: int | None) -> Finding:
    place = service if index is None else f"{service}[{index}]"
    message = "\n".join([*lines, f"at         {case.name} > {place}"])
    context = {"spec": case.file, "scenario": case.scenario.name, "service": service, "index": index}
    return Finding(
        rule, message, path=case.file, line=line, context=context, id=finding_id(rule, case.name, place)
    )
