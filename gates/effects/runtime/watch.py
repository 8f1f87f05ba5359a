"""How long each command is watched.

A scenario ends once it has what it predicts. Its windows and its pending work then run on beside the next
scenarios, where whatever they bring is unpredicted, and the run waits for the rest once, at its end.
A scenario waits for them itself where that could hide an effect.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gates.effects.adapters.records import Captured, without_noise
from gates.effects.model import Case
from gates.effects.runtime import waiting
from gates.effects.runtime.background import Background, Work
from gates.effects.runtime.late import LateEffects
from gates.effects.settings import Service, Settings
from gates.errors import Inconclusive

LINGER, LINGER_UNSEEN = 0.2, 2.0  # seconds: for an app that is seen to rest, and for any other
_POLL = 0.01


@dataclass(frozen=True)
class _Window:
    case: Case
    service: str
    closes: float
    predicts_nothing: bool


@dataclass
class Watch:
    settings: Settings
    drain: Callable[[], Captured]
    late: LateEffects
    background: Background
    pids: Sequence[int]
    shares_data: bool  # outside a `tmp`, a process that we did not start may work on it
    pause: Callable[[float], None]  # sleeps
    has_changes: bool = False  # the next reset has something to undo

    def __post_init__(self) -> None:
        self._windows: list[_Window] = []

    @property
    def is_at_rest(self) -> bool:
        """As of the last look, nothing more can come."""
        return not (self.background.pending or self._may_hide_work)

    @property
    def likeliest_cause(self) -> Case | None:
        """Of an effect that comes between scenarios."""
        return next((work.owner for work in self._pending() if work.owner), self.late.after)

    @property
    def last_linger(self) -> float:
        """Where threads are only counted, an old one may be at work unseen, so it gets as long as any work."""
        return max(self._linger, self.settings.patience) if self._only_counts else self._linger

    @property
    def waits_out_patience(self) -> bool:
        """After each command, because a worker that sleeps in its job looks like an idle one."""
        return self._only_counts and self.background.has_unseen_workers

    def suspects(self) -> list[str]:
        """The scenarios whose effects may still come."""
        owners = [work.owner for work in self._pending() if work.owner]
        open_windows = [window.case for window in self._windows if window.closes > time.monotonic()]
        return list(dict.fromkeys(case.scenario.name for case in owners or open_windows))

    def make_way(self, expected: Mapping[str, int], *, all_eventual: bool) -> None:
        """An earlier scenario's unpredicted record could pass for one that this scenario waits for."""
        awaited = [name for name in self._eventual(all_eventual) if expected.get(name)]
        if not self.is_at_rest and any(w.predicts_nothing and w.service in awaited for w in self._windows):
            self.linger(0)

    def glance(self) -> Captured:
        waiting.until_idle(self.pids)
        return self.drain()

    def command(self, case: Case, expected: Mapping[str, int], *, all_eventual: bool) -> Captured:
        """What the command has done by the time that the next scenario may start."""
        began, captured = time.monotonic(), self._look(case)
        lacks_records = not all(_has_enough(captured, expected, name) for name in captured)
        # Work that reads a row after the reset would find it gone, and might then do nothing.
        if self.has_changes or lacks_records or self._only_counts:
            self._finish_work(case, captured)
        eventual = self._eventual(all_eventual)
        self._poll(captured, eventual, expected, began, whole=self.has_changes and self._may_hide_work)
        self._windows += [
            _Window(case, n, began + s.window, not expected.get(n)) for n, s in eventual.items()
        ]
        return captured

    def set_up(self, case: Case | None, *, all_eventual: bool = False) -> Captured:
        """All that a set-up does, or the rest could pass for the command's."""
        began, captured = time.monotonic(), self._look(case)
        self._finish_work(case, captured)
        self._poll(captured, self._eventual(all_eventual), {}, began, whole=self._may_hide_work)
        return captured

    def whole(self, case: Case | None, *, all_eventual: bool = False) -> Captured:
        """All that a command does, where no later scenario would notice the rest."""
        began, captured = time.monotonic(), self._look(case)
        time.sleep(self._linger)
        extend(captured, self._look(case))
        self._finish_work(case, captured)
        self._poll(captured, self._eventual(all_eventual), {}, began, whole=True)
        return captured

    def linger(self, seconds: float | None = None) -> None:
        """Until every window has closed and all work has ended. Whatever comes meanwhile is late."""
        last = self.late.after
        ends = self.late.ended + (self._linger if seconds is None else seconds)
        ends, self._windows = max([ends, *(window.closes for window in self._windows)]), []
        while True:
            is_over, before = time.monotonic() >= ends, self._pending()
            captured = self._look(before[0].owner if before else last)
            pending = self._pending()
            likeliest = [work for work in before if work not in pending] or pending
            self.late.keep(captured, (likeliest[0].owner if likeliest else None) or last)
            if is_over and (not pending or time.monotonic() - self.late.ended > self.settings.patience):
                break
            self.pause(_POLL)
        for work in pending:
            with self.late.watching(work.owner or last):
                raise self._unfinished(work)

    @property
    def _may_hide_work(self) -> bool:
        return self.background.may_hide_work or self.shares_data

    @property
    def _ignores_work(self) -> bool:
        pending = self.settings.pending
        return pending == "ignore" or (pending == "linux" and not self.background.can_see_waits)

    @property
    def _only_counts(self) -> bool:
        """A count does not tell whose thread has ended, so no work may run on beside the next scenario."""
        return not (self.background.can_see_waits or self._ignores_work)

    @property
    def _linger(self) -> float:
        return self.settings.linger or (LINGER_UNSEEN if self.background.may_hide_work else LINGER)

    def _eventual(self, all_eventual: bool) -> dict[str, Service]:
        return {name: each for name, each in self.settings.services.items() if each.eventual or all_eventual}

    def _look(self, case: Case | None) -> Captured:
        """Threads first: what one did just before it ended is then in the records."""
        waiting.until_idle(self.pids)
        self.background.look(case)
        if self._ignores_work and self.background.pending:
            self.background.pending, self.background.may_hide_work = {}, True
        return self.drain()

    def _pending(self) -> list[Work]:
        return sorted(self.background.pending.values(), key=lambda work: work.since)

    def _finish_work(self, case: Case | None, captured: Captured) -> None:
        deadline = time.monotonic() + self.settings.patience
        while True:
            own = [work for work in self._pending() if work.owner is case or self._only_counts]
            is_overdue = time.monotonic() > deadline
            if own and is_overdue:
                raise self._unfinished(own[0])
            if not own and (is_overdue or not self.waits_out_patience):
                return
            self.pause(_POLL)
            extend(captured, self._look(case))

    def _unfinished(self, work: Work) -> Inconclusive:
        what = f"a thread of process {work.pid} was still at work after {self.settings.patience:g}s"
        fix = "raise `effects.patience`, or set `effects.pending: ignore` if the app starts threads that never end"
        if not self.background.can_see_waits:
            fix = "an idle pool looks the same on this system, so for an app with one set `effects.pending: linux`"
        return Inconclusive(f"{what}, so an effect may be yet to come; {fix}")

    def _poll(
        self,
        captured: Captured,
        eventual: Mapping[str, Service],
        expected: Mapping[str, int],
        began: float,
        *,
        whole: bool,
    ) -> None:
        """Until each service has its records and is quiet. `whole`: until its window has closed, too."""
        now = time.monotonic()
        last_record = {name: now for name in eventual if captured[name] and not self.is_at_rest}

        def is_quiet(name: str) -> bool:
            return name not in last_record or now - last_record[name] >= eventual[name].quiet

        def is_done(name: str, service: Service) -> bool:
            if now - began >= service.window:
                return is_quiet(name) or now - began >= service.window + service.quiet
            return not whole and _has_enough(captured, expected, name) and is_quiet(name)

        while not all(is_done(name, service) for name, service in eventual.items()):
            self.pause(_POLL)
            now, more = time.monotonic(), self.drain()
            last_record |= {name: now for name, records in more.items() if without_noise(records)}
            extend(captured, more)
        for name in eventual:
            if not is_quiet(name) and len(without_noise(captured[name])) <= expected.get(name, 0):
                raise Inconclusive(f"{name} was not quiet by the end of its window; raise its `window`")


def _has_enough(captured: Captured, expected: Mapping[str, int], name: str) -> bool:
    return len(without_noise(captured[name])) >= expected.get(name, 0)


def extend(captured: Captured, more: Captured) -> None:
    for name, records in more.items():
        captured.setdefault(name, []).extend(records)
