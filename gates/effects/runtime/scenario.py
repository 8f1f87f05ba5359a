"""Run one scenario: set it up, act, capture, and compare."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from gates.effects.adapters import Unsupported
from gates.effects.adapters.records import Captured, Reply
from gates.effects.model import Case, Scenario
from gates.effects.runtime import compare, late, steps
from gates.effects.runtime.harness import Harness
from gates.effects.web.client import Answer
from gates.effects.web.submission import Submission
from gates.errors import Inconclusive
from gates.findings import Finding


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]
    reply: Reply | None
    captured: Captured
    title: str = ""  # of the page that answered
    complaint: str = ""  # for a draft: what a form says that comes back and does nothing


def run(harness: Harness, written: Case, *, drafting: bool = False) -> Outcome:
    """The harness is prepared. `drafting`: capture all that the command does, and compare nothing."""
    watch, is_delivery = harness.watch, bool(written.scenario.deliveries)
    expected = {line.service: len(line.records) for line in written.scenario.has}
    _require_playable(harness, written.scenario)
    if harness.not_reset and steps.hides_effects(harness, written.scenario):
        harness.linger()  # the set-up cannot be played again, to show what it does by itself
    watch.make_way(expected, all_eventual=is_delivery)
    earlier, suspects = harness.late.after, watch.suspects()
    with harness.late.scenario(written):
        stage = steps.set_up(harness, written, earlier)
        case, scenario = stage.case, stage.case.scenario
        answer = stage.submission.send() if stage.submission else None
        reply = answer.reply if answer else None
        if scenario.when and not answer:
            reply = steps.invoke(harness, scenario.when, scenario.clock)
        for delivery in scenario.deliveries:
            steps.deliver(harness, delivery, scenario.clock)
        # Nothing tells when a consumer has finished with a delivery.
        if drafting:
            captured = watch.whole(written, all_eventual=is_delivery)
        else:
            captured = watch.command(written, expected, all_eventual=is_delivery)
        harness.require_alive()
        findings = [] if drafting else _compared(harness, case, reply, captured)
        if stage.submission and answer and _rests_on_a_refusal(scenario, answer, captured):
            _require_no_csrf_refusal(harness, written, stage.submission, answer)
    title = answer.page.title if answer and answer.page else ""
    complaint = _complaint(stage.submission, answer, captured) if drafting else ""
    return Outcome(compare.naming_suspects(findings, suspects), reply, captured, title, complaint)


def _complaint(submission: Submission | None, answer: Answer | None, captured: Captured) -> str:
    if submission and answer and submission.is_shown_again(answer) and not steps.holds_a_write(captured):
        return submission.complaint(answer)
    return ""


def finish(harness: Harness) -> None:
    """After the last scenario: find the late effects that landed in set-ups, and stop the app."""
    with harness.late.watching(harness.late.after):
        harness.linger(is_last=True)
    for suspect in harness.set_ups.to_repeat():
        with harness.late.watching(suspect.after):
            try:
                harness.prepare()
                steps.set_up(harness, suspect.case, harness.late.after)
            except Inconclusive as error:
                harness.close()
                why = f'the set-up of "{suspect.case.scenario.name}" could not be played again: {error}'
                fix = "if the app remembers earlier scenarios, set `isolation: restart`"
                raise Inconclusive(f"a late effect may be hidden, because {why}; {fix}") from None
    for captured, case in harness.set_ups.surplus():
        harness.late.keep(captured, case)
    harness.stop()


def _compared(harness: Harness, case: Case, reply: Reply | None, captured: Captured) -> list[Finding]:
    findings = [*(compare.response(case, reply) if reply else ()), *footprints(harness, case, captured)]
    for line in case.scenario.contains:
        with harness.using(line.service) as adapter:
            findings += compare.contents(case, line, adapter.stored(line.records))
    return findings


def _rests_on_a_refusal(scenario: Scenario, answer: Answer, captured: Captured) -> bool:
    """One whose rejection is named for CSRF is about that very refusal."""
    # A page or a redirect that did nothing is how forms refuse, whatever the spec calls it.
    did_nothing = bool(answer.page or answer.redirect) and not late.tally(captured)
    is_refusal = scenario.outcome in ("rejection", "error") or not answer.reply.is_success or did_nothing
    return is_refusal and "CSRF" not in str(scenario.code).upper()


def _require_no_csrf_refusal(harness: Harness, written: Case, submission: Submission, answer: Answer) -> None:
    """A try with a wrong token is no part of the scenario. What only one of two such tries captures is late."""
    submission.require_no_csrf_refusal(answer)
    if submission.times_sent > 1 and late.tally(first := harness.watch.glance()):
        submission.require_no_csrf_refusal(answer)
        second = harness.watch.glance()
        usual = late.tally(first) & late.tally(second)
        for captured in (first, second):
            harness.late.keep(late.beyond(usual, captured), written)


def footprints(harness: Harness, case: Case, captured: Captured) -> Iterator[Finding]:
    for line in case.scenario.has:
        service = harness.settings.services[line.service]
        if line.ordering == "ordered" and service.files:
            raise Unsupported(f"{line.service}: a folder does not show the order of writes; remove `ordered`")
        records = captured[line.service]
        ordered = line.ordering == "ordered" if line.ordering else not (service.eventual or service.files)
        yield from compare.footprint(case, line, records, ordered)
        if service.stream_field and case.scenario.streams:
            astray = compare.streams(case, line, records, service.stream_field)
            yield from itertools.islice(astray, compare.SHOWN)


def _require_playable(harness: Harness, scenario: Scenario) -> None:
    services = harness.settings.services
    if differing := services.keys() ^ {line.service for line in scenario.has}:
        fix = "run `gates effects compile`"
        raise Inconclusive(f"the catalog and this test differ on {min(differing)}; {fix}")
    harness.require_listeners_known()
    if scenario.streams and not any(service.stream_field for service in services.values()):
        fix = "give the service that holds the events a `stream_field`"
        raise Unsupported(f"`stream` cannot be checked; {fix}")
