"""Tell a late effect from those of the set-up that it lands in.

From the same state, a set-up does the same each time, and a late effect can only add to that. So each one is
run once more after the last scenario's effects have come, and whatever only some plays captured is late.
Set-ups that differ only in their values share that run, if they captured alike and the app was seen to rest.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from gates.effects.adapters.records import Captured
from gates.effects.model import Call, Case, Pattern, rewrite, unplaced
from gates.effects.runtime import late


@dataclass(frozen=True)
class SetUpRun:
    case: Case  # as written
    after: Case | None  # the scenario before it, if the app has not been started since
    captured: Captured
    was_at_rest: bool  # the app, before it
    form: str  # the command and payload, if it fetched a page for them

    @property
    def likeness(self) -> Hashable:
        scenario = self.case.scenario
        steps = rewrite(scenario.given, Call, lambda call: replace(call, payload=None))
        steps = unplaced(rewrite(steps, Pattern, lambda record: record.type))
        when = scenario.when and (scenario.when.actor, self.form and scenario.when.command)
        return repr(steps), when, frozenset(late.tally(self.captured).items())


class SetUps:
    def __init__(self) -> None:
        self._runs: dict[str, list[SetUpRun]] = {}

    def note(self, run: SetUpRun) -> None:
        scenario = run.case.scenario
        steps = unplaced((scenario.given, run.case.variables))
        when = scenario.when and (scenario.when.actor, run.form)
        key = repr((steps, scenario.clock, when, bool(scenario.deliveries)))
        self._runs.setdefault(key, []).append(run)

    def to_repeat(self) -> list[SetUpRun]:
        """For each set-up that a late effect could have landed in, the first such play."""
        chosen: dict[Hashable, SetUpRun] = {}
        for key, runs in self._runs.items():
            if suspects := [run for run in runs if run.after]:
                can_share = all(run.was_at_rest for run in suspects)
                chosen.setdefault(suspects[0].likeness if can_share else key, suspects[0])
        return list(chosen.values())

    def surplus(self) -> Iterator[tuple[Captured, Case | None]]:
        """What each play captured beyond the others, and the scenario to charge it to."""
        for runs in self._runs.values():
            usual = functools.reduce(operator.and_, (late.tally(run.captured) for run in runs))
            yield from ((late.beyond(usual, run.captured), run.after) for run in runs)
