"""See whether the app is still at work, from the system call in which each of its threads waits.

Only Linux shows that. What cannot be read there may be at work, for all we know. On other systems
the threads are counted, and each new one is at work until it ends.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import psutil

from gates.effects.model import Case
from gates.engine import platforms
from gates.engine.platforms import ThreadState as State
from gates.engine.processes import reaper
from gates.engine.services.instances import Instance

_SETTLING = 0.05  # seconds, for the thread that answered the `ready` probe to end
_NOT_THE_APPS = ("gates-", "pytest_timeout")  # names of threads in this process

Thread = tuple[int, int]  # the process's id, and its own id or its number


@dataclass(frozen=True)
class Work:
    """A thread that a command started or woke, and that has not finished."""

    owner: Case | None
    since: float
    pid: int


class Background:
    def __init__(self, services: Sequence[Instance], *, in_process: bool) -> None:
        self._services, self._own = services, os.getpid()
        self._pids = {self._own} if in_process else set()
        for service in services:
            self._pids.update(
                process.pid for process in reaper.members(service.token, service.label, [service.pid])
            )
        self._newest_id, self._known_pids = platforms.newest_id(), set(psutil.pids())
        self.can_see_waits = platforms.shows_waits()
        if not self.can_see_waits:
            time.sleep(_SETTLING)
        self._at_start = dict(self._states())
        self._usage_at_start = {pid: platforms.usage(pid) for pid in self._pids - {self._own}}
        # Such a runtime hands its timers from thread to thread, so one's state says nothing of a command.
        self._keeps_timers = {
            pid for (pid, _), state in self._at_start.items() if state not in (State.PARKED, State.IO)
        }
        self.pending: dict[Thread, Work] = {}
        self.may_hide_work = False

    @property
    def pids(self) -> set[int]:
        """The app's processes."""
        self._find_new_processes()
        return set(self._pids)

    @property
    def has_unseen_workers(self) -> bool:
        """Beside the thread that serves, the app has had another from its start.

        A process of one thread that has never run since, such as a shell around the app, is no worker.
        """
        counts = Counter(pid for pid, _ in self._at_start)
        threads = 0
        for pid, usage in self._usage_at_start.items():
            if counts[pid] > 1 or platforms.usage(pid) != usage:
                threads += counts[pid]
        return threads > 1

    def look(self, case: Case | None) -> None:
        """Work that is seen for the first time belongs to `case`."""
        self._find_new_processes()
        earlier, self.pending, self.may_hide_work = self.pending, {}, not self.can_see_waits
        listening: Counter[int] = Counter()
        states = dict(self._states())
        if not self.can_see_waits:
            # Once one of the first threads has ended, a new one must not take its place.
            self._at_start = {thread: states[thread] for thread in self._at_start if thread in states}
        for thread, state in states.items():
            pid = thread[0]
            if pid == self._own and thread in self._at_start:
                continue
            if self._is_work(thread, state):
                self.pending[thread] = earlier.get(thread) or Work(case, time.monotonic(), pid)
            elif state is State.IO:
                listening[pid] += 1
            elif state is not State.PARKED:
                self.may_hide_work = True
        # A server has one thread that waits for connections. Another may be a scheduler's.
        self.may_hide_work |= any(count > 1 for count in listening.values())

    def disown_children(self) -> None:
        """Those that the engine has started in running an entry are not the app's."""
        self._known_pids.update(child.pid for child in psutil.Process().children())

    def _is_work(self, thread: Thread, state: State) -> bool:
        if not self.can_see_waits:
            return thread not in self._at_start
        keeps_timers = thread[0] in self._keeps_timers and thread[0] != self._own
        if thread in self._at_start:
            return not keeps_timers and state in (State.RUNNING, State.TIMER)
        return state is not State.PARKED and not (state is State.HIDDEN and keeps_timers)

    def _find_new_processes(self) -> None:
        earlier, self._newest_id = self._newest_id, platforms.newest_id()
        if not platforms.may_have_new_processes(earlier, self._newest_id):
            return  # which spares listing every process
        now = set(psutil.pids())
        new, self._known_pids = now - self._known_pids, now
        self._pids &= now
        for pid in sorted(new):
            with contextlib.suppress(psutil.Error):
                if psutil.Process(pid).ppid() in self._pids:
                    self._pids.add(pid)
        for service in self._services if new - self._pids else ():  # one that has left its parent
            members = reaper.members(service.token, service.label, [service.pid], skip=now - new)
            self._pids.update(process.pid for process in members)

    def _states(self) -> Iterator[tuple[Thread, State]]:
        others = {
            thread.native_id for thread in threading.enumerate() if thread.name.startswith(_NOT_THE_APPS)
        }
        others.add(threading.get_native_id())
        for pid in self._pids:
            for id, state in platforms.thread_states(pid).items():
                if pid != self._own or id not in others:
                    yield (pid, id), state
