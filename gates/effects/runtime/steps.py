"""Carry out a scenario's steps: its `given`, its command and its deliveries."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

from gates.effects.adapters import Unsupported
from gates.effects.adapters.records import Captured, Reply, without_noise
from gates.effects.model import Call, Case, Delivery, Scenario, Seed
from gates.effects.runtime import compare, variables
from gates.effects.runtime.harness import Harness
from gates.effects.runtime.set_ups import SetUpRun
from gates.effects.runtime.step_results import StepResults
from gates.effects.runtime.watch import extend
from gates.effects.web.submission import Submission
from gates.errors import Inconclusive


@dataclass(frozen=True)
class Stage:
    """A scenario that is set up."""

    case: Case  # with its variables and its steps' results filled in
    submission: Submission | None  # its `when`, if that is a request


def hides_effects(harness: Harness, scenario: Scenario) -> bool:
    """Whether the app may do anything during the set-up. Adapters leave a seed itself out of their records."""
    is_slow = scenario.deliveries or any(service.eventual for service in harness.settings.services.values())
    command = scenario.when and harness.caller.command(scenario.when.command)
    signs_in = scenario.when and harness.caller.actor(scenario.when.actor).login
    if command and command.path and (signs_in or command.form or command.page):
        return True
    return any(is_slow or isinstance(step, Call) for step in scenario.given)


def set_up(harness: Harness, written: Case, after: Case | None) -> Stage:
    """`after` is the scenario before it, whose late effects may land here."""
    scenario, results, was_at_rest = variables.filled_in(written), StepResults(), harness.watch.is_at_rest
    captured: Captured = {}
    for step in map(results.filled_in, scenario.given):  # each with the results of those before it
        if isinstance(step, Seed):
            _seed(harness, step)
        elif harness.caller.command(step.command).form:
            extend(captured, _execute_form(harness, written, step, scenario.clock, results))
        elif step.name:
            extend(captured, _execute_named(harness, written, step, scenario.clock, results))
        else:
            _require_success(step, invoke(harness, step, scenario.clock))
    rest = replace(scenario, name="", given=(), context=())  # a name and prose are not filled in
    scenario = replace(results.filled_in(rest), name=scenario.name)
    submission = _submission(harness, scenario.when, scenario.clock, captured) if scenario.when else None
    if hides_effects(harness, written.scenario):  # a late one of its own could pass for a predicted one
        extend(captured, harness.watch.set_up(written, all_eventual=bool(scenario.deliveries)))
        if not harness.not_reset:
            harness.set_ups.note(SetUpRun(written, after, captured, was_at_rest, _form_of(harness, written)))
    return Stage(replace(written, scenario=scenario), submission)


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
    reply = invoke(harness, step, clock)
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
    if is_shown_again and not holds_a_write(own):
        why = f"the app shows its form again, and wrote nothing: {compare.described(answer.reply)}"
        raise Inconclusive(f"`execute {step.command}` on line {step.at.line} did not succeed: {why}")
    if step.name:
        results.keep(step.name, answer.reply, own)
    extend(captured, own)
    return captured


def holds_a_write(captured: Captured) -> bool:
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


def invoke(harness: Harness, call: Call, clock: str | None) -> Reply:
    return harness.caller.invoke(call.command, call.payload, call.actor, clock)


def deliver(harness: Harness, delivery: Delivery, clock: str | None) -> None:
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
