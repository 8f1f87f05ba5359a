"""Turn what the checks saw into findings, in each rule's own words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gates.findings import Finding, finding_id
from gates.rules.checks.matching import Hit, exact
from gates.rules.checks.source import Waiver
from gates.rules.model import Check, Gate

MAX_FINDINGS = 1000  # listed for one rule; the rest are counted


class Breach(NamedTuple):
    check: Check
    hit: Hit
    remark: str = ""  # from the baseline


@dataclass(frozen=True)
class Judgement:
    failures: tuple[Finding, ...] = ()  # of the check itself, which no baseline excuses
    unjudged: tuple[Finding, ...] = ()
    waived: frozenset[tuple[str, int]] = frozenset()  # the path and line of each waiver that was used
    breaches: tuple[Breach, ...] = ()


def broken(gate: Gate, hits: Sequence[Hit], excused: Container[tuple[str, int]] = ()) -> list[Hit]:
    """The places that break the check. One with no path is about the files as a whole."""
    values = [hit for hit in hits if hit.what == "value"]
    if gate.verbatim:
        seen = {hit.detail for hit in values}
        missing = [exact(text) for text in gate.verbatim if text not in seen]
        return [Hit("broken", f"no file holds `{text}`", lacks=text) for text in missing]
    if gate.uniform and values:
        voting = [hit for hit in values if (hit.path, hit.line) not in excused] or values
        usual, count = Counter(hit.detail for hit in voting).most_common(1)[0]
        first = next(hit for hit in values if hit.detail == usual)
        where = f"as in {first.path}:{first.line}" + (f" and {count - 1} more" if count > 1 else "")
        wanted, why = (usual, where) if gate.equals is None else (gate.equals, "as the rule says")
        return [
            hit._replace(what="broken", detail=f"`{hit.detail}` should be `{wanted}`, {why}")
            for hit in values
            if hit.detail != wanted
        ]
    return [hit for hit in hits if hit.what == "broken"]


def judge(
    check: Check, hits: Sequence[Hit], waivers: Mapping[str, Sequence[Waiver]], whole: bool
) -> Judgement:
    """`whole`: every file of the check was read."""
    covering = _covering(check, hits, waivers)
    missed = [hit for hit in hits if hit.what == "missed"]
    unread = [hit for hit in hits if hit.what == "unjudged"]
    faults = broken(check.gate, hits, covering)
    if check.gate.verbatim and unread:  # a file that could not be read matters only for a text not found
        faults, unread = [], unread if faults else []
    waivable = {(hit.path, hit.line) for hit in (*faults, *missed, *(hit for hit in unread if hit.line))}
    waived = frozenset((path, covering[path, line]) for path, line in waivable & covering.keys())
    unjudged = [
        Finding("check:unjudged", f"{check.rule.id}: {hit.detail}", path=hit.path, line=hit.line or None)
        for hit in unread
        if not hit.line or (hit.path, hit.line) not in covering
    ]
    if whole and not unjudged and (lack := no_subject(check.gate, hits)):
        unjudged.append(at_block(check, "check:no-subject", lack))
    failures = [_missed(check, hit) for hit in missed if (hit.path, hit.line) not in covering]
    breaches = [Breach(check, hit) for hit in faults if (hit.path, hit.line) not in covering]
    return Judgement(tuple(failures[:1]), tuple(unjudged), waived, tuple(breaches))


def _covering(
    check: Check, hits: Sequence[Hit], waivers: Mapping[str, Sequence[Waiver]]
) -> dict[tuple[str, int], int]:
    """For each path and line that is waived, the line of its waiver. Line 0 is the file as a whole."""
    covering: dict[tuple[str, int], int] = {}
    seen = {(hit.path, hit.line) for hit in hits} if waivers else set()
    for path, found in waivers.items():
        chosen = []
        for waiver in found:
            if waiver.rule == check.rule.id and waiver.reason:
                covering[path, 0] = waiver.line
                apt = [lines for lines in waiver.places if any((path, line) in seen for line in lines)]
                chosen += [(lines, waiver.line) for lines in apt[:1]]
        # Where several cover one line, it belongs to the nearest, so that each can be used.
        for lines, own_line in chosen:
            for line in lines:
                other = covering.get((path, line))
                if other is None or (abs(own_line - line), own_line) < (abs(other - line), other):
                    covering[path, line] = own_line
    return covering


def _missed(check: Check, hit: Hit) -> Finding:
    fix = (
        "write `forbid_text` in place of `forbid`"
        if check.gate.forbid
        else "put a backslash before each sign"
    )
    message = (
        f"`{hit.detail}` is a regular expression, and does not match its own text at {hit.path}:{hit.line}; "
        f"{fix}, or add a `bad` example of what it should match\n> {hit.quoted}"
    )
    return at_block(check, "check:cannot-fail", message)


def no_subject(gate: Gate, hits: Sequence[Hit]) -> str | None:
    """A `when` may wait for code that is not written yet, once a `bad` example shows that it can match."""
    applied = {hit.detail for hit in hits if hit.what == "applied"}
    if gate.when and gate.when not in applied:
        fix = "correct it, or add a `bad` example to show that it can match"
        return None if gate.bad else f"`{gate.when}` matches nowhere, so nothing was checked; {fix}"
    if gate.each and gate.each not in applied:
        return f"`{gate.each}` starts no section, so none was checked; correct it"
    if gate.uniform and not any(hit.what == "value" for hit in hits):
        return f"`{gate.uniform}` matches nowhere, so nothing was compared"
    return None


def judge_example(check: Check, kind: str, text: str, hits: Sequence[Hit]) -> Judgement:
    shown = text.strip().replace("\n", "\n> ")
    faults = broken(check.gate, hits)
    unjudged = next((hit for hit in hits if hit.what == "unjudged"), None)
    is_seen_to_fail = kind == "bad" and bool(faults)
    if unjudged and not is_seen_to_fail:
        return Judgement(
            unjudged=(at_block(check, "check:unjudged", f"in an example, {unjudged.detail}\n> {shown}"),)
        )
    if kind == "bad" and not faults:
        message = f"the check lets its `bad` example pass, so it cannot be trusted to fail\n> {shown}"
        return Judgement((at_block(check, "example:bad-passes", message),))
    if kind == "good" and faults:
        message = f"the check fails its `good` example: {faults[0].detail}\n> {shown}"
        return Judgement((at_block(check, "example:good-fails", message),))
    return Judgement()


def at_block(check: Check, rule: str, message: str) -> Finding:
    return Finding(rule, f"{check.rule.id}: {message}", path=check.rule.path, line=check.line)


def findings(breaches: Sequence[Breach]) -> list[Finding]:
    """Of one rule. Those that fail come first."""
    seen, listed = Counter[object](), []
    ordered = sorted(breaches, key=lambda breach: breach.check.gate.level == "warn")
    for breach in ordered[:MAX_FINDINGS]:
        check, hit, _ = breach
        identity = check.rule.id, hit.path, hit.quoted, hit.detail if not check.gate.uniform else ""
        seen[identity] += 1
        listed.append(_finding(breach, finding_id(*identity, seen[identity])))
    if rest := ordered[MAX_FINDINGS:]:
        check = rest[0].check
        listed.append(at_block(check, check.rule.id, f"{len(rest):,} more places break this rule"))
    return listed


def _finding(breach: Breach, name: str) -> Finding:
    (check, hit, remark), rule = breach, breach.check.rule
    reason = rule.text.removeprefix(rule.title).strip()
    paragraph = " ".join(reason.partition("\n\n")[0].split())
    if paragraph.startswith(("```", "~~~")):  # code is unreadable on one line
        paragraph = ""
    title = f"warning: {rule.title}" if check.gate.level == "warn" else rule.title
    lines = (title, paragraph, hit.quoted and f"> {hit.quoted}", hit.detail, remark)
    context = {
        "text": rule.title,
        "reason": reason,
        "source": hit.quoted,
        "rule": f"{rule.path}:{rule.line}",
        "level": check.gate.level,
    }
    path, line = (hit.path, hit.line or 1) if hit.path else (rule.path, check.line)
    return Finding(rule.id, "\n".join(filter(None, lines)), check.gate.severity, path, line, context, name)
