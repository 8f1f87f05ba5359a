"""Compare a run with the baseline. It never reads the history, so running again changes nothing.

`with_baseline` takes one flow, as soon as it has ended. `across_flows` then applies the two rules that need the
whole run: the slack, which all flows share, and prerequisites.
"""

from __future__ import annotations

import datetime
import functools
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from gates.baseline import terms
from gates.errors import GatesError
from gates.findings import SEVERITIES, Finding, finding_id
from gates.reports.wording import counted

from ..pictures.findings import CHANGED
from ..results.model import AppFinding, Fixed, FlowResult, Problem
from ..settings import Settings
from . import baseline_file, growing_lists, site_wide, wrappers
from .baseline_file import EVERY_FLOW, Accepted

Caps = Mapping[str, int | None]  # a flow's `expected`
_GRAVEST_FIRST = ("expired", "worse", "new", "known")  # the slack may let a new one through
_FIX = "fix it, or run `gates qa accept`"
_ACCEPT_ROWS = "flows add to this list, so fix it, or run `gates qa accept` to accept it at any length"


@dataclass(frozen=True)
class Policy:
    accepted: Mapping[str, Accepted] | None = None  # by id; None if there is no baseline
    slack: Mapping[str, int] = field(default_factory=dict)  # by severity
    caps: Mapping[str, Caps] = field(default_factory=dict)  # by flow
    today: datetime.date = field(default_factory=terms.today)

    @functools.cached_property
    def with_growing_lists(self) -> list[Accepted]:
        """The entries that have one, and have not expired."""
        entries = (self.accepted or {}).values()
        return [entry for entry in entries if entry.growing and not entry.has_expired(self.today)]


def policy(root: Path, settings: Settings, caps: Mapping[str, Caps]) -> Policy:
    slack = asdict(settings.slack)
    for severity in slack:
        variable = f"QA_SLACK_{severity.upper()}"
        if text := os.getenv(variable, "").strip():
            if not text.isdecimal():
                raise GatesError(f"{variable} is `{text}`; give it a count, such as 0 or 2")
            slack[severity] = int(text)
    return Policy(baseline_file.load(root / settings.baseline), slack, caps)


def with_baseline(flow: FlowResult, policy: Policy) -> FlowResult:
    # What stopped the flow comes first, since the rest may only follow from it.
    judged = with_statuses(flow.name, flow.findings, policy)
    findings = tuple(sorted(judged, key=lambda finding: not finding.stops))
    fixed = _fixed(flow, policy)
    compared = replace(
        flow, findings=findings, exceeded=_over_caps(flow, policy), fixed=fixed, dropped=len(fixed)
    )
    return _noting_chance(compared)


def depends_on_other_flows(flow: FlowResult, policy: Policy) -> bool:
    """If not, `across_flows` leaves it as it is, so it can be shown at once."""
    return bool(flow.requires) or any(_may_use_slack(finding, policy) for finding in flow.findings)


def across_flows(flows: Sequence[FlowResult], policy: Policy) -> list[FlowResult]:
    """Each flow comes after those that it requires."""
    candidates = Counter(
        finding.severity for flow in flows for finding in flow.findings if _may_use_slack(finding, policy)
    )
    settled: dict[str, FlowResult] = {}
    for flow in flows:
        findings = tuple(
            _with_slack(finding, candidates[finding.severity], policy) for finding in flow.findings
        )
        flow = replace(flow, findings=findings)
        unmet = [name for name in flow.requires if name in settled and settled[name].verdict != "passed"]
        if unmet:
            flow = _without_prerequisite(flow, unmet[0])
        settled[flow.name] = _noting_chance(flow)
    return list(settled.values())


def with_statuses(flow: str, findings: Sequence[AppFinding], policy: Policy) -> list[AppFinding]:
    own = wrappers.followed(policy.accepted or {}, {finding.id: finding.sighting for finding in findings})
    return [_with_status(flow, finding, own.get(finding.id), policy) for finding in findings]


def _with_status(flow: str, finding: AppFinding, entry: Accepted | None, policy: Policy) -> AppFinding:
    if finding.rule == CHANGED:
        return replace(finding, status="new", why="blocks until the page is fixed, or its picture approved")
    if finding.stops:
        return replace(finding, status="new", why="is a failed step, which is never excused")
    parts = site_wide.parts(flow, finding, entry, policy.accepted or {})
    if parts.own:
        entry = growing_lists.with_others_lists(entry, parts.own, policy.with_growing_lists)
    shared_entry = parts.shared and site_wide.entry_for(parts.shared, policy.accepted or {})
    if not parts.shared or not shared_entry:
        return _against(finding, entry, policy)
    judged = [_against(parts.shared, shared_entry, policy)]
    if parts.own:
        judged.append(_against(parts.own, entry, policy))
    gravest = min(judged, key=lambda part: _GRAVEST_FIRST.index(part.status))
    if gravest.status == "new":
        gravest = _showing_an_unaccepted_element(gravest, shared_entry)
    return replace(gravest, id=finding.id, title=finding.title, sighting=finding.sighting)


def _against(finding: AppFinding, entry: Accepted | None, policy: Policy) -> AppFinding:
    if not entry or not entry.describes(finding):
        return replace(finding, status="new", why=f"{_is_new(policy)}; {_FIX}")
    if entry.has_expired(policy.today):
        why = f"was accepted until {entry.expires}; fix it, or accept it again by its id"
        return replace(finding, status="expired", why=why)
    if worse := _if_worse(finding, entry):
        return _showing_an_unaccepted_element(worse, entry)
    why = "is accepted"
    if entry.expires:
        why += f" until {entry.expires}"
    if entry.reason:
        why += f": {entry.reason}"
    return replace(finding, status="known", blocks=False, why=why)


def _if_worse(finding: AppFinding, entry: Accepted) -> AppFinding | None:
    seen = growing_lists.at_accepted_length(finding.sighting, entry)
    growth, move = entry.growth(seen), entry.move(seen)
    if spread := growing_lists.spread(entry, seen):
        growth, move = f'has spread to the row "{spread.row}" in {spread.cell}', None
    if not growth and not move:
        return None
    how = " and ".join(filter(None, (growth, move)))
    if entry.flow == EVERY_FLOW:
        how = f"is site-wide, and there it {how}"
    remedy = _ACCEPT_ROWS if growing_lists.may_be_added_rows(entry, seen) else _FIX
    return replace(finding, status="worse", why=f"{how}; {remedy}", is_moved=not growth)


def _is_new(policy: Policy) -> str:
    return "is new, as there is no baseline" if policy.accepted is None else "is new"


def _showing_an_unaccepted_element(finding: AppFinding, entry: Accepted) -> AppFinding:
    """Its first element may be an accepted one, so the message and the report point to another."""
    seen = growing_lists.at_accepted_length(finding.sighting, entry)
    unaccepted = {cell: entry.pair(cell, seen).unaccepted for cell in seen.elements}
    spread = growing_lists.spread(entry, seen)
    if spread:
        unaccepted[spread.cell].insert(0, spread.mark)
    finding = _describing(finding, [mark for marks in unaccepted.values() for mark in marks])
    for spot in finding.spots:
        if spot.mark in unaccepted.get(spot.cell, ()):
            return replace(finding, screenshot=spot.screenshot, box=spot.box)
    return replace(finding, box=None)


def _describing(finding: AppFinding, marks: Sequence[str]) -> AppFinding:
    """With the detail of the first of these marks that has one of its own."""
    details = [finding.details[mark] for mark in marks if mark in finding.details]
    if not details or not finding.detail:
        return finding
    return replace(finding, detail=details[0], message=finding.message.replace(finding.detail, details[0], 1))


def _over_caps(flow: FlowResult, policy: Policy) -> tuple[Finding, ...]:
    counts = Counter(finding.severity for finding in flow.findings)
    exceeded = []
    for severity in SEVERITIES:
        key = f"{severity}_findings_max"
        cap = policy.caps.get(flow.name, {}).get(key)
        if cap is not None and counts[severity] > cap:
            message = f"{counted(counts[severity], severity + ' finding')}, and `expected.{key}` is {cap}"
            exceeded.append(
                Finding("expected:exceeded", message, severity, flow.file, id=finding_id(flow.name, key))
            )
    return tuple(exceeded)


def _fixed(flow: FlowResult, policy: Policy) -> tuple[Fixed, ...]:
    present = {problem.id for problem in (*flow.findings, *flow.unjudged)}
    fixed = []
    for entry in (policy.accepted or {}).values():
        is_absent = entry.flow == flow.name and entry.id not in present
        # A list that flows add to may just have no faulty row yet.
        if is_absent and not entry.growing and not flow.unjudged_among(entry.occurrences, entry.rule):
            fixed.append(Fixed(entry.id, entry.rule, entry.severity, entry.title))
    return tuple(fixed)


def _may_use_slack(finding: AppFinding, policy: Policy) -> bool:
    return finding.status == "new" and not finding.stops and policy.slack.get(finding.severity, 0) > 0


def _with_slack(finding: AppFinding, new_count: int, policy: Policy) -> AppFinding:
    """`new_count` is of the whole run's new findings of this severity."""
    if not _may_use_slack(finding, policy):
        return finding
    slack = policy.slack[finding.severity]
    if new_count <= slack:
        return replace(
            finding, blocks=False, why=f"is new, and within the slack of {slack} {finding.severity}"
        )
    return replace(
        finding, why=f"{_is_new(policy)}, and one of {new_count} where the slack is {slack}; {_FIX}"
    )


def _without_prerequisite(flow: FlowResult, prerequisite: str) -> FlowResult:
    """What it found counts. What it did not find says nothing, so it neither passes nor fixes anything."""
    if any(problem.rule == "flow:not-run" for problem in flow.unjudged):
        return flow
    rule, message = "flow:prerequisite", f"it requires {prerequisite}, which did not pass"
    cells = tuple(cell.cell for cell in flow.cells)
    problem = Problem(
        finding_id(flow.name, rule), rule, "high", message, message, path=flow.file, cells=cells
    )
    return replace(flow, unjudged=(*flow.unjudged, problem), completed=(), compared=(), fixed=(), dropped=0)


def _noting_chance(flow: FlowResult) -> FlowResult:
    """A random word in a title or a mark makes an accepted finding look moved, or like one fixed and one new.

    That happens on any code, so `gates prove` must not take it for a red test.
    """
    fixed_rules = {fixed.rule for fixed in flow.fixed or ()}

    def may_be_chance(finding: AppFinding) -> bool:
        return finding.rule in fixed_rules if finding.status == "new" else finding.is_moved

    blocking = [finding for finding in flow.findings if finding.blocks]
    has_other_cause = bool(flow.exceeded) or flow.has_failed_step
    return replace(
        flow, proves_nothing=bool(blocking) and not has_other_cause and all(map(may_be_chance, blocking))
    )
