"""Where Linux and macOS differ: what they show of processes, threads, folders and loopback."""

from __future__ import annotations

import contextlib
import enum
import os
import socket
import struct
import sys
import threading
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from gates.errors import Inconclusive

IS_LINUX = sys.platform == "linux"  # read at each use, so that a test can stand in for macOS

_ENVIRONMENT_BOUNDS = slice(47, 49)  # env_start and env_end in proc_pid_stat(5), counted from after the name
_FEW_IDS = 20
_DELETE, _OVERFLOW, _IS_FOLDER = 0x200, 0x4000, 0x40000000  # from inotify(7)
_EVENT = struct.Struct("iIII")  # watch, mask, cookie, length of the name


class ThreadState(enum.Enum):
    RUNNING = enum.auto()
    TIMER = enum.auto()  # it will wake by itself
    PARKED = enum.auto()  # only another thread can wake it, as with an idle worker of a pool
    IO = enum.auto()  # it waits for a socket, a pipe or a child
    HIDDEN = enum.auto()  # an event loop keeps its timers to itself, or the system does not tell


class _Calls(NamedTuple):
    """The numbers of Linux's system calls, from the kernel's unistd.h."""

    futex: int
    sleeps: tuple[int, ...]  # nanosleep, clock_nanosleep and restart_syscall
    selects: tuple[int, ...]  # their first argument counts the descriptors
    loops: tuple[int, ...]  # the forms of epoll_wait, and io_uring_enter


_CALLS = {
    "x86_64": _Calls(202, (35, 230, 219), (23, 270), (232, 281, 441, 426)),
    "aarch64": _Calls(98, (101, 115, 128), (72,), (22, 441, 426)),
}.get(os.uname().machine)


def may_be_in_exec(pid: int) -> bool:
    """Whether its environment may read as empty only for the moment.

    That happens on Linux, during an exec. macOS shows none at all for Apple's own programs.
    """
    if not (fields := _stat_fields(f"/proc/{pid}")):
        return False
    start, end = fields[_ENVIRONMENT_BOUNDS]
    return start == end and fields[0] in (b"R", b"D")


def newest_id() -> int:
    """Of a process or a thread, or 0 if that is not known."""
    if not IS_LINUX:
        return 0
    try:
        return int(_read("/proc/sys/kernel/ns_last_pid"))
    except (OSError, ValueError):
        return 0


def may_have_new_processes(earlier_id: int, later_id: int) -> bool:
    """Between two calls of `newest_id`. Linux gives ids out in turn, so a few can be looked up one by one."""
    if not earlier_id or not 0 <= later_id - earlier_id < _FEW_IDS:
        return True
    return any(os.path.exists(f"/proc/{id}") for id in range(earlier_id + 1, later_id + 1))


def shows_waits() -> bool:
    """Whether `thread_states` tells what each thread waits for."""
    return IS_LINUX and _CALLS is not None


def thread_states(pid: int) -> dict[int, ThreadState]:
    """By each thread's id. macOS names another process's threads only to root, so there they are numbered."""
    if IS_LINUX and _CALLS:
        states = {id: _thread_state(f"/proc/{pid}/task/{id}", _CALLS) for id in _thread_ids(pid)}
        return {id: state for id, state in states.items() if state}
    if pid == os.getpid():
        return {thread.native_id: ThreadState.HIDDEN for thread in threading.enumerate() if thread.native_id}
    return dict.fromkeys(range(_thread_count(pid)), ThreadState.HIDDEN)


def activity(pids: Sequence[int]) -> Hashable | None:
    """A value that changes whenever one of the processes runs. None if one is seen at work.

    On Linux the other threads of this process count too. macOS cannot tell them from the one that asks.
    """
    if not IS_LINUX:
        return tuple(map(usage, pids))
    switches = []
    for pid in (os.getpid(), *pids):
        for id in _thread_ids(pid) - {threading.get_native_id()}:
            try:
                status = _read(f"/proc/{pid}/task/{id}/status")
            except OSError:
                return None  # it has just ended, and may have started another
            if b"\nState:\tR" in status or b"\nState:\tD" in status:
                return None
            switches.append((id, status.partition(b"\nvoluntary_ctxt_switches")[2]))
    return frozenset(switches)


def activity_lag() -> float:
    """The seconds that work may take to show in `activity`. Processor time is added up at the clock's ticks."""
    return 0.0001 if IS_LINUX else 0.02


def usage(pid: int) -> Hashable:
    """Its processor time and context switches so far, which every system gives. Empty once it has gone."""
    try:
        process = psutil.Process(pid)
        return process.cpu_times(), process.num_ctx_switches()
    except psutil.Error:
        return ()


def _thread_ids(pid: int) -> set[int]:
    try:
        return set(map(int, os.listdir(f"/proc/{pid}/task")))
    except (FileNotFoundError, ProcessLookupError):
        return set()


def _thread_count(pid: int) -> int:
    try:
        process = psutil.Process(pid)
        return 0 if process.status() == psutil.STATUS_ZOMBIE else process.num_threads()
    except psutil.NoSuchProcess:
        return 0
    except psutil.AccessDenied:
        return 1


def _thread_state(task: str, calls: _Calls) -> ThreadState | None:
    """None if the thread has ended."""
    try:
        number, *arguments = _read(f"{task}/syscall").split()
    except OSError:
        return ThreadState.HIDDEN if _is_alive(task) else None
    if number in (b"running", b"-1"):
        return ThreadState.RUNNING if _is_alive(task) else None
    call = int(number)
    if call == calls.futex:
        has_timeout = int(arguments[3], 16) != 0
        return ThreadState.TIMER if has_timeout else ThreadState.PARKED
    if call in calls.sleeps or (call in calls.selects and not int(arguments[0], 16)):
        return ThreadState.TIMER
    return ThreadState.HIDDEN if call in calls.loops else ThreadState.IO


def _is_alive(task: str) -> bool:
    fields = _stat_fields(task)
    return bool(fields) and fields[0] not in (b"Z", b"X")


def _stat_fields(task: str) -> list[bytes]:
    """Those after the name, of which the first is the state. There are none once it has gone."""
    try:
        return _read(f"{task}/stat").rpartition(b") ")[2].split()
    except OSError:
        return []


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(8192)


class Deletions:
    """The files that are deleted from folders, through Linux's inotify. Elsewhere it reports none."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[int, str] = {}  # by the number of their watch
        self._queue: int | None = None
        if IS_LINUX:
            self._queue = _libc("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)

    def watch(self, folders: Iterable[str]) -> None:
        if self._queue is None:
            return
        for folder in folders:
            with contextlib.suppress(FileNotFoundError):
                path = os.fsencode(self._root / folder)
                self._folders[_libc("inotify_add_watch", self._queue, path, _DELETE)] = folder

    def taken(self) -> set[str]:
        """The files deleted since the last call. A file that is renamed is not among them."""
        paths = set()
        with contextlib.suppress(BlockingIOError):
            while self._queue is not None:
                events, start = os.read(self._queue, 1 << 16), 0
                while start < len(events):
                    watch, mask, _, size = _EVENT.unpack_from(events, start)
                    start += _EVENT.size + size
                    if mask & _OVERFLOW:
                        raise Inconclusive("more files were deleted than the system can report")
                    if mask & _DELETE and not mask & _IS_FOLDER:
                        name = os.fsdecode(events[start - size : start].rstrip(b"\0"))
                        paths.add(str(Path(self._folders[watch], name)))
        return paths

    def close(self) -> None:
        if self._queue is not None:
            os.close(self._queue)
            self._queue = None


def _libc(function: str, *arguments: int | bytes) -> int:
    import ctypes  # every run of a command imports this module, and few need it

    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def loopback_host(port: int) -> str:
    """As a URL names it. On macOS `localhost` is ::1 first, so a server may listen only there."""
    for host, in_url in (("127.0.0.1", "127.0.0.1"), ("::1", "[::1]")):
        if accepts(host, port):
            return in_url
    return "127.0.0.1"


def accepts(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except (OSError, OverflowError):
        return False
    return True
