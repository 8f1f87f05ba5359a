"""Run checks on several cores, each within its share of processor time, so that none can hang a commit."""

from __future__ import annotations

import contextlib
import mmap
import os
import pickle
import signal
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import BinaryIO, NoReturn, TypeVar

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


class _Died(Exception):
    """A fork ended without a result. It holds the fork's number, and whether its timer ended it."""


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
        try:
            return _in_parallel(job, budgets, here)
        except _Died as died:
            number, was_overdue = died.args
            if not was_overdue:
                raise Inconclusive(
                    "a process that was checking files ended early; run the check again"
                ) from None
            fatal.update([budgets[number].doing])


def _in_parallel(job: Callable[[int, Budget], T], budgets: Sequence[Budget], here: bool) -> list[T]:
    """Forks share the compiled patterns. Each ends by itself within its budget, whatever happens here."""
    forks: dict[int, tuple[int, BinaryIO]] = {}
    try:
        for number in range(here, len(budgets)):
            reading, writing = os.pipe()
            if not (pid := os.fork()):
                for descriptor in (reading, *(pipe.fileno() for _, pipe in forks.values())):
                    os.close(descriptor)
                _work(job, number, budgets[number], writing)
            os.close(writing)
            forks[number] = pid, os.fdopen(reading, "rb")
        with _on_overdue(_interrupt) if here else contextlib.nullcontext():
            results = [job(0, budgets[0])] if here else []
        for number, (pid, pipe) in list(forks.items()):
            try:
                results.append(pickle.load(pipe))
            except (EOFError, pickle.UnpicklingError):
                forks.pop(number)[1].close()
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                raise _Died(number, status == -signal.SIGVTALRM) from None
        return results
    finally:
        for pid, pipe in forks.values():
            pipe.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _work(job: Callable[[int, Budget], T], number: int, budget: Budget, writing: int) -> NoReturn:
    try:
        with _on_overdue(_interrupt), os.fdopen(writing, "wb") as pipe:
            pickle.dump(job(number, budget), pipe)
    finally:
        os._exit(0)


def _interrupt(*_: object) -> None:
    raise _Overdue


@contextlib.contextmanager
def _on_overdue(handler: Callable[..., None] | signal.Handlers) -> Iterator[None]:
    previous = signal.signal(signal.SIGVTALRM, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGVTALRM, previous)
