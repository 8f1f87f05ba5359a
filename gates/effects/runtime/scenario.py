"""Run one scenario: set it up, act, capture, and compare."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gates.effects.adapters import Unsupported
from gates.effects.adapters.records import Captured, Reply, without_noise
from gates.effects.model import Call, Case, Delivery, Scenario, Seed
from gates.effects.runtime import compare, late, variables
from gates.effects.runtime.harness import Harness
from gates.effects.runtime.set_ups import SetUpRun
from gates.effects.runtime.step_results import StepResults
from gates.effects.runtime.watch import extend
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


@dataclass(frozen=True)
class _Stage:
    """A scenario that is set up."""

    case: Case  # with its variables and its steps' results filled in
    submission: Submission | None  # its `when`, if that is a request


def run(harness: Harness, written: Case, *, drafting: bool = False) -> Outcome:
    """The harness is prepared. `drafting`: capture all that the command does, and compare nothing."""
    watch, is_delivery = harness.watch, bool(written.scenario.deliveries)
    expected = {line.service: len(line.records) for line in written.scenario.has}
    _require_playable(harness, written.scenario)
    if harness.not_reset and _hides_effects(harness, written.scenario):
        harness.linger()  # the set-up cannot be played again, to show what it does by itself
    watch.make_way(expected, all_eventual=is_delivery)
    earlier, suspects = harness.late.after, watch.suspects()
    with harness.late.scenario(written):
        stage = _set_up(harness, written, earlier)
        case, scenario = stage.case, stage.case.scenario
        answer = stage.submission.send() if stage.submission else None
        reply = answer.reply if answer else None
        if scenario.when and not answer:
            reply = _invoke(harness, scenario.when, scenario.clock)
        for delivery in scenario.deliveries:
            _deliver(harness, delivery, scenario.clock)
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
    if submission and answer and submission.is_shown_again(answer) and not _holds_a_write(captured):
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
                _set_up(harness, suspect.case, harness.late.after)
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
    if not findings:
        require_nothing_hidden(captured)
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
        if len(records) < len(line.records) and any(record.may_hide_others for record in records):
            continue  # the rest may be the hidden ones, so this is for `require_nothing_hidden`
        ordered = line.ordering == "ordered" if line.ordering else not (service.eventual or service.files)
        yield from compare.footprint(case, line, records, ordered)
        if service.stream_field and case.scenario.streams:
            astray = compare.streams(case, line, records, service.stream_field)
            yield from itertools.islice(astray, compare.SHOWN)


def require_nothing_hidden(captured: Captured) -> None:
    """Before a pass."""
    for name, records in captured.items():
        if any(record.may_hide_others for record in records):
            why = (
                "this system does not show a file that comes and goes while its folder gains or loses another"
            )
            fix = "to leave such files to a run on Linux, set `short_lived: linux` on the service"
            raise Unsupported(f"{name}: {why}; {fix}")


def _require_playable(harness: Harness, scenario: Scenario) -> None:
    services = harness.settings.services
    if differing := services.keys() ^ {line.service for line in scenario.has}:
        fix = "run `gates effects compile`"
        raise Inconclusive(f"the catalog and this test differ on {min(differing)}; {fix}")
    harness.require_listeners_known()
    if scenario.streams and not any(service.stream_field for service in services.values()):
        fix = "give the service that holds the events a `stream_field`"
        raise Unsupported(f"`stream` cannot be checked; {fix}")


def _hides_effects(harness: Harness, scenario: Scenario) -> bool:
    """Whether the app may do anything during the set-up. Adapters leave a seed itself out of their records."""
    is_slow = scenario.deliveries or any(service.eventual for service in harness.settings.services.values())
    command = scenario.when and harness.caller.command(scenario.when.command)
    signs_in = scenario.when and harness.caller.actor(scenario.when.actor).login
    if command and command.path and (signs_in or command.form or command.page):
        return True
    return any(is_slow or isinstance(step, Call) for step in scenario.given)


def _set_up(harness: Harness, written: Case, after: Case | None) -> _Stage:
    """`after` is the scenario before it, whose late effects may land here."""
    scenario, results, was_at_rest = variables.filled_in(written), StepResults(), harness.watch.is_at_rest
    captured: Captured = {}
    for step in scenario.given:
        if isinstance(step, Seed):
            _seed(harness, results.filled_in(step))
        elif harness.caller.command(step.command).form:
            extend(
                captured, _execute_form(harness, written, results.filled_in(step), scenario.clock, results)
            )
        elif step.name:
            extend(
                captured, _execute_named(harness, written, results.filled_in(step), scenario.clock, results)
            )
        else:
            _require_success(step, _invoke(harness, results.filled_in(step), scenario.clock))
    scenario = replace(
        results.filled_in(replace(scenario, name="", given=(), context=())), name=scenario.name
    )
    submission = _submission(harness, scenario.when, scenario.clock, captured) if scenario.when else None
    if _hides_effects(harness, written.scenario):  # a late one of its own could pass for a predicted one
        extend(captured, harness.watch.set_up(written, all_eventual=bool(scenario.deliveries)))
        if not harness.not_reset:
            harness.set_ups.note(SetUpRun(written, after, captured, was_at_rest, _form_of(harness, written)))
    return _Stage(replace(written, scenario=scenario), submission)


def _seed(harness: Harness, seed: Seed) -> None:
    _require_disposable(harness, seed.service, "seed")
    harness.watch.has_changes = True
    with harness.using(seed.service) as adapter:
        for record in seed.records:
            adapter.seed(record.type, record.values or {})


def _execute_named(
    harness: Harness, written: Case, step: Call, clock: str | None, results: StepResults
) -> Captured:
    """Its own records are told from those of the steps and the login before it. Returns both."""
    if harness.caller.command(step.command).path:
        harness.caller.sign_in(step.actor)
    captured = harness.watch.set_up(written)
    reply = _invoke(harness, step, clock)
    _require_success(step, reply)
    own = harness.watch.set_up(written)
    results.keep(step.name or "", reply, own)
    extend(captured, own)
    return captured


def _execute_form(
    harness: Harness, written: Case, step: Call, clock: str | None, results: StepResults
) -> Captured:
    """Most frameworks refuse a form with 200, so only its records tell that from a success."""
    submission = harness.caller.submission(step.command, step.payload, step.actor, clock)
    captured = harness.watch.set_up(written) if step.name else harness.watch.glance()
    answer = submission.send()
    if not answer.reply.is_success:
        submission.require_no_csrf_refusal(answer)
    _require_success(step, answer.reply)
    is_shown_again = submission.is_shown_again(answer)
    own = harness.watch.set_up(written) if step.name or is_shown_again else {}
    if is_shown_again and not _holds_a_write(own):
        why = f"the app shows its form again, and wrote nothing: {compare.described(answer.reply)}"
        raise Inconclusive(f"`execute {step.command}` on line {step.at.line} did not succeed: {why}")
    if step.name:
        results.keep(step.name, answer.reply, own)
    extend(captured, own)
    return captured


def _holds_a_write(captured: Captured) -> bool:
    """An ignored table counts, since a step may fill only the session. An ignored column does not."""
    records = itertools.chain.from_iterable(captured.values())
    return any(not record.is_noise or record.about.get("table") in record.ignored for record in records)


def _require_success(step: Call, reply: Reply) -> None:
    if not reply.is_success:
        answer = compare.described(reply)
        raise Inconclusive(f"`execute {step.command}` on line {step.at.line} did not succeed: {answer}")


def _submission(harness: Harness, when: Call, clock: str | None, captured: Captured) -> Submission | None:
    """Signing in and fetching the form are part of the set-up."""
    command = harness.caller.command(when.command)
    if not command.path:
        return None
    if not command.form:
        return harness.caller.submission(when.command, when.payload, when.actor, clock)
    harness.caller.sign_in(when.actor)
    extend(captured, harness.watch.glance())
    submission = harness.caller.submission(when.command, when.payload, when.actor, clock)
    extend(captured, fetched := harness.watch.glance())
    written_to = [name for name, records in fetched.items() if without_noise(records)]
    if submission.path_answered_get and written_to:
        why = (
            f"a GET of {command.path} shows no form and writes to {written_to[0]}, as if it were the command"
        )
        raise Inconclusive(f"{why}; set the command's `page` to the one with its form, or `csrf: false`")
    return submission


def _form_of(harness: Harness, written: Case) -> str:
    when = written.scenario.when
    if when and ((command := harness.caller.command(when.command)).form or command.page):
        return repr((when.command, when.payload))
    return ""


def _invoke(harness: Harness, call: Call, clock: str | None) -> Reply:
    return harness.caller.invoke(call.command, call.payload, call.actor, clock)


def _deliver(harness: Harness, delivery: Delivery, clock: str | None) -> None:
    if command := harness.settings.services[delivery.service].deliver:
        reply = harness.caller.invoke(
            command, {"type": delivery.event, "data": delivery.payload}, None, clock
        )
        if not reply.is_success:
            raise Inconclusive(f"{command} refused {delivery.event}: {compare.described(reply)}")
        return
    if clock:
        raise Unsupported(f"`clock at` cannot travel through {delivery.service}; give it a `deliver` command")
    _require_disposable(harness, delivery.service, "deliver")
    harness.watch.has_changes = True
    with harness.using(delivery.service) as adapter:
        adapter.deliver(delivery.event, delivery.payload)


def _require_disposable(harness: Harness, service: str, construct: str) -> None:
    if not harness.places[service].disposable:
        fix = "keep it under a `tmp`, or set `disposable: true` if it may be changed and reset"
        raise Unsupported(f"`{construct}` would write to {service}, which is not disposable; {fix}")
