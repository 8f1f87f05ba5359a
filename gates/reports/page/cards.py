"""The page's list of findings, and its filters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gates.findings import SEVERITIES, Finding, Report, Result
from gates.reports.page.anchors import Anchors
from gates.reports.page.model import Card, Label, Owner, Section, owners
from gates.reports.page.rows import never_ran
from gates.reports.wording import findings_of

_FILTERS = ("blocking", "new", "known", "fixed", "flaky", "changed")
_GRAVE = ("critical", "high")
_VERDICT_ORDER = ("failed", "inconclusive", None)


def cards(report: Report, sections: Sequence[Section]) -> list[Card]:
    """What blocks comes first."""
    found = [card for section in sections for card in section.cards]
    anchors = Anchors(card.anchor for card in found)
    in_sections = {id(shown.result) for section in sections for shown in section.shown}
    for owner in owners(report):
        if id(owner.result) not in in_sections and not never_ran(owner.result):
            found += _cards_of(owner, anchors)
    found = [replace(card, states=["blocking", *card.states]) if card.blocks else card for card in found]
    position = {id(owner.result): index for index, owner in enumerate(owners(report))}

    def order(card: Card) -> tuple[int, ...]:
        if card.blocks:  # as in the summary
            return _VERDICT_ORDER.index(card.blocks), position[id(card.owner.result)], card.rank
        return _VERDICT_ORDER.index(None), card.rank, SEVERITIES.index(card.severity)

    return sorted(found, key=order)


def filters(cards: Sequence[Card]) -> dict[str, int]:
    """How many cards each filter shows, for those that show any."""
    counts = Counter(state for card in cards for state in card.states)
    return {state: counts[state] for state in _FILTERS if counts[state]}


def _cards_of(owner: Owner, anchors: Anchors) -> Iterator[Card]:
    result = owner.result
    findings = _own_findings(result)
    has_grave_cause = any(finding.severity in _GRAVE and not finding.is_known for finding in result.findings)
    for finding in findings:
        card = _with_short_title(Card.of(owner, finding, anchors.new("finding", finding.id)))
        # Gates add remarks, such as a slow run, at a lower severity than what gave the verdict.
        is_remark = finding.severity not in _GRAVE and (has_grave_cause or bool(result.parts))
        if finding.is_known:
            yield replace(card, labels=[Label("known", "known")], states=["known"], rank=1)
        elif result.verdict == "passed" or is_remark:
            yield replace(card, labels=[Label("remark", "idle")], rank=1)
        else:
            yield replace(card, blocks=result.verdict, states=["new"])


def _with_short_title(card: Card) -> Card:
    """A test's id starts with its module, which its file says already, and which would fill a phone's screen."""
    module, separator, rest = card.title.partition("::")
    if card.rule == "test:failed" and card.place and separator and " " not in module:
        return replace(card, title=rest, facts=[module])
    return card


def _own_findings(result: Result) -> list[Finding]:
    if result.parts:
        return result.own_findings
    findings = findings_of(result)
    if any(finding.rule == "test:failed" for finding in findings):  # the exit status then says nothing more
        return [finding for finding in findings if finding.rule != "command:failed"]
    return list(findings)
