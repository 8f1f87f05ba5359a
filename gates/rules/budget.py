"""Run checks on several cores, each within its share of processor time, so that none can hang a commit."""

from __future__ import annotations

import contextlib
import functools
import mmap
import pickle
import signal
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from gates import forks
from gates.errors import Inconclusive
from gates.rules import matching
from gates.rules.matching import Hit
from gates.rules.model import Gate
from gates.rules.source import Source

# Processor time for one check, so a busy machine changes no verdict.
BASE_SECONDS, SECONDS_PER_BYTE = 2.0, 2 / 2**20

T = TypeVar("T")


class _Overdue(Exception):
    pass


class Budget:
    """Applies checks in one process, and gives one up for good once it has used its time."""

    def __init__(self, gates: Sequence[Gate], fatal: Mapping[int, str]) -> None:
        """`fatal` has the checks that cost an earlier process its life, each with the file."""
        self._gates, self._fatal, self._left = gates, fatal, [BASE_SECONDS] * len(gates)
        self._doing = mmap.mmap(-1, 1 << 14)  # shared with a fork, so it can be read after its death

    @property
    def doing(self) -> tuple[int, str]:
        return pickle.loads(self._doing)  # type: ignore[no-any-return]

    def hits(self, index: int, source: Source) -> list[Hit]:
        gate = self._gates[index]
        if index in self._fatal:
            fix = "narrow the rule, for example with `kind` or a nearer `stopBy`"
            overdue = Hit("unjudged", f"ast-grep ran out of time here; {fix}", path=source.path)
            return [overdue] if source.path == self._fatal[index] else []
        if not self._left[index]:
            return []
        if gate.ast:
            # Python runs no handler while ast-grep works, so the signal must end the process.
            self._doing.seek(0)
            pickle.dump((index, source.path), self._doing)
            with _on_overdue(signal.SIG_DFL):
                return self._timed(index, source)
        try:
            return self._timed(index, source)
        except _Overdue:
            self._left[index] = 0
            fix = "simplify it, for example by removing a repeat within a repeat"
            return [Hit("unjudged", f"the expression ran out of time here; {fix}", path=source.path)]

    def _timed(self, index: int, source: Source) -> list[Hit]:
        signal.setitimer(signal.ITIMER_VIRTUAL, self._left[index] + len(source.data) * SECONDS_PER_BYTE)
        try:
            return matching.hits(self._gates[index], source)
        finally:
            self._left[index] = min(signal.setitimer(signal.ITIMER_VIRTUAL, 0)[0], BASE_SECONDS) or 1e-3


def share(
    gates: Sequence[Gate], used: Collection[int], job: Callable[[int, Budget], T], count: int
) -> list[T]:
    """The result of `job` for each number below `count`. `used` has the indexes of the checks that it applies."""
    is_structural = any(gates[index].ast for index in used)
    if is_structural:
        from gates.rules import astgrep

        astgrep.require()
    # Signals reach no other thread.
    here = not is_structural and threading.current_thread() is threading.main_thread()
    fatal: dict[int, str] = {}
    while True:
        budgets = [Budget(gates, fatal) for _ in range(count)]
        works = [functools.partial(_work, job, number, budget) for number, budget in enumerate(budgets)]
        with contextlib.ExitStack() as stack:
            # Forks share the compiled patterns. Each ends by itself within its budget, whatever happens here.
            others = [stack.enter_context(forks.Fork(work)) for work in works[here:]]
            results = [works[0]()] if here else []
            try:
                for fork in others:
                    results.append(fork.result())
                return results
            except forks.Died as died:
                if died.status != -signal.SIGVTALRM:
                    raise Inconclusive(
                        "a process that was checking files ended early; run the check again"
                    ) from None
                fatal.update([budgets[len(results)].doing])


def _work(job: Callable[[int, Budget], T], number: int, budget: Budget) -> T:
    with _on_overdue(_interrupt):
        return job(number, budget)


def _interrupt(*_: object) -> None:
    raise _Overdue


@contextlib.contextmanager
def _on_overdue(handler: Callable[..., None] | signal.Handlers) -> Iterator[None]:
    previous = signal.signal(signal.SIGVTALRM, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGVTALRM, previous)
