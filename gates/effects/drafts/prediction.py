"""Write what several plays of a scenario did as one prediction."""

from __future__ import annotations

import http
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gates.effects.adapters.records import Record, Reply, without_noise
from gates.effects.language.notation import essentials, pairs, written
from gates.effects.model import AnyValue, Matching, Scenario
from gates.effects.runtime.generalise import generalised
from gates.effects.runtime.scenario import Outcome
from gates.errors import Inconclusive

_WIDTH = 100
_FIELDS = 30  # of a response's body
_NAME = re.compile(r"[^\W\d][\w-]*(\.[\w-]+)*")


@dataclass(frozen=True)
class Draft:
    text: str
    rejection: str | None  # its id, if it predicts one


def drafted(scenario: Scenario, plays: Sequence[Outcome]) -> Draft:
    given = repr((scenario.given, scenario.when, scenario.deliveries, scenario.clock, scenario.examples))
    replies = [play.reply for play in plays if play.reply]
    outcome, code = _outcome(scenario, replies[0]) if replies else ("success", None)
    if outcome == "success" and all(play.complaint for play in plays):
        outcome, code = "rejection", "FORM_REFUSED"
    lines = [*_response(scenario, plays, replies, given)] if replies else []
    for service in plays[0].captured:
        lines += _footprint(service, [without_noise(play.captured[service]) for play in plays], given)
    head = " ".join(filter(None, ("predict", outcome, code)))
    text = "\n".join([f"  {head}:", *(f"    {line}" for line in lines)])
    return Draft(text, code if outcome == "rejection" else None)


def _outcome(scenario: Scenario, reply: Reply) -> tuple[str, str | None]:
    is_named = scenario.outcome != "success" and isinstance(scenario.code, str)
    if reply.is_success:
        # A form's refusal can be a 200 or a redirect, which only the author knows.
        return (scenario.outcome, scenario.code) if is_named and reply.headers else ("success", None)
    if is_named:
        return scenario.outcome, scenario.code
    outcome = "error" if isinstance(reply.status, int) and reply.status >= 500 else "rejection"
    body = reply.body if isinstance(reply.body, dict) else {}
    for value in (body.get("code"), body.get("error")):
        if isinstance(value, str) and _NAME.fullmatch(value):
            return outcome, value
    if reply.asks_to_sign_in:
        return outcome, "NOT_SIGNED_IN"
    return outcome, next((status.name for status in http.HTTPStatus if status == reply.status), "REFUSED")


def _response(
    scenario: Scenario, plays: Sequence[Outcome], replies: Sequence[Reply], given: str
) -> Iterator[str]:
    first = replies[0]
    for other in replies:
        if other.status != first.status:
            raise Inconclusive(f"one play was answered with {first.status}, and another with {other.status}")
    wanted = scenario.response
    head = f"response {first.status}"
    if wanted and wanted.schema and wanted.status == first.status:
        head += f" {wanted.schema}"
    body = generalised([reply.body for reply in replies], given)
    yield from _wrapped(head, _shortened(body)) if isinstance(body, dict) else [head]
    if all("location" in reply.headers for reply in replies):
        yield f"response location {written(generalised([r.headers['location'] for r in replies], given))}"
    elif (complaint := _complaint(plays, given)) is not None:
        yield f"response text {written(complaint)}"
    elif all(isinstance(reply.body, str) for reply in replies):
        text = generalised(
            [play.title or reply.text for play, reply in zip(plays, replies, strict=True)], given
        )
        if isinstance(text, Matching) and plays[0].title:  # the page's text goes on after its title
            text = Matching(text.pattern.removesuffix("$"))
        if isinstance(text, Matching) or (isinstance(text, str) and text.strip()):
            yield f"response text {written(text)}"


def _complaint(plays: Sequence[Outcome], given: str) -> str | Matching | None:
    """What tells this refusal of a form from its others, which have the same status and title."""
    if not all(play.complaint for play in plays):
        return None
    text = generalised([play.complaint for play in plays], given)
    if isinstance(text, Matching):  # it stands in the middle of the page
        return Matching(text.pattern.removeprefix("^").removesuffix("$"))
    return text if isinstance(text, str) else None


def _shortened(body: dict[str, Any]) -> dict[str, Any]:
    def short(value: Any) -> Any:
        if isinstance(value, dict | list) and len(written(value)) > 3 * _WIDTH:
            return AnyValue("object" if isinstance(value, dict) else "array")
        return value

    return {key: short(value) for key, value in list(body.items())[:_FIELDS]}


def _footprint(service: str, plays: Sequence[list[Record]], given: str) -> list[str]:
    ordering = ""
    if any(list(map(_kind, records)) != list(map(_kind, plays[0])) for records in plays):
        ordering, plays = "unordered ", [sorted(records, key=_kind) for records in plays]
    for records in plays:
        if list(map(_kind, records)) != list(map(_kind, plays[0])):
            one, other = (", ".join(map(_kind, each)) or "nothing" for each in (plays[0], records))
            raise Inconclusive(f"in {service}, one play did {one}, and another {other}")
    lines = [line for alike in zip(*plays, strict=True) for line in _record(alike, given)]
    if not lines:
        return [f"{service} has []"]
    return [f"{service} has {ordering}[", *(f"  {line}" for line in lines), "]"]


def _kind(record: Record) -> str:
    return f"{record.type} {record.about.get('table', '')}".strip()


def _record(alike: Sequence[Record], given: str) -> list[str]:
    changed = {name for record in alike for name in record.changed or ()}
    block = generalised([_block(record, changed) for record in alike], given)
    if _NAME.fullmatch(type := alike[0].type):
        return _wrapped(type, block)
    return _wrapped("", {"$type": type, **block})


def _block(record: Record, changed: set[str]) -> dict[str, Any]:
    """`changed` are the columns that any play changed."""
    if record.type == "DELETE" and record.key:
        return essentials(replace(record, changed={}))
    if record.changed is None:
        return record.shown
    unchanged = {name: value for name, value in record.fields.items() if name in changed}
    return essentials(replace(record, changed={**unchanged, **record.changed}))


def _wrapped(head: str, block: dict[str, Any]) -> list[str]:
    if len(line := f"{head} {written(block)}".strip()) <= _WIDTH:
        return [line]
    lines = [""]
    for key, value in block.items():
        pair = pairs({key: value}) + ","
        if lines[-1] and len(lines[-1]) + len(pair) >= _WIDTH:
            lines.append("")
        lines[-1] += f" {pair}"
    return [f"{head} {{".strip(), *(f" {line}" for line in lines), "}"]
