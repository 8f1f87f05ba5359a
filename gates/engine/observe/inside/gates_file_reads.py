"""Runs inside pytest: decide which tests depend on each file that is read, and on each program that is started."""

from __future__ import annotations

import _posixsubprocess
import sys
from collections import defaultdict
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gates.engine.observe.inside import gates_calls, gates_observer, gates_uses
else:  # `gates_observer` has loaded them
    import gates_calls
    import gates_observer

_OBSERVER = gates_observer.observer
_OUR_MODULES = ("gates_observer", "gates_pytest", "gates_leftovers", __name__)
# What a file is read through on the project's behalf. Any other module, such as a template engine, may keep it.
_PLAIN_READERS = frozenset(
    (
        *_OUR_MODULES,
        *("os", "genericpath", "pathlib", "io", "codecs", "shutil", "contextlib"),
        *("importlib", "pkgutil", "configparser", "gzip", "zipfile", "tarfile", "filecmp", "sqlite3"),
    )
)
# They look at each test's `tmp_path` to tidy up, which is no use of what that test left there.
_TEMPORARY_FOLDER_KEEPERS = ("_pytest.pathlib", "_pytest.tmpdir")
_STARTING = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork", "os.forkpty")


class FileReads:
    """Between `start` and `stop`, it adds each file that is read to one of the uses."""

    def __init__(self, uses: gates_uses.Uses) -> None:
        self._uses = uses
        self._writers: dict[str, gates_uses.Use] = {}  # by the path that a test wrote
        self._source_readers = defaultdict[str, set[gates_calls.Function]](set)

    def start(self) -> None:
        _OBSERVER.listener = self._noted
        for event in _STARTING:
            _OBSERVER.handlers[event] = self._also_noting_a_start(_OBSERVER.handlers.get(event))
        # multiprocessing calls this directly, which raises no audit event.
        fork_exec = _posixsubprocess.fork_exec

        def starting(*arguments: Any) -> Any:
            self._started(sys._getframe(1))
            return fork_exec(*arguments)

        _posixsubprocess.fork_exec = starting  # type: ignore[assignment, unused-ignore]

    def stop(self) -> None:
        _OBSERVER.listener = None

    def may_feed(self, path: str, functions: set[gates_calls.Function]) -> bool:
        """Any traceback or warning reads source files, so one of those counts only if these read it."""
        return path not in self._source_readers or not functions.isdisjoint(self._source_readers[path])

    def _also_noting_a_start(self, handler: Any) -> Any:
        def noting(*arguments: Any) -> None:
            self._started(sys._getframe(2))
            if handler:
                handler(*arguments)

        return noting

    def _started(self, frame: FrameType | None) -> None:
        """The standard library runs `uname` and `ldconfig` for itself, and xdist its workers."""
        while frame and _module_of(frame) in ("subprocess", "os"):
            frame = frame.f_back
        if frame and _module_of(frame) not in ("platform", "ctypes", "uuid", "execnet"):
            self._uses.current.unseen = "it starts a program"

    def _noted(self, kind: str, path: str, frame: FrameType) -> None:
        if kind == "w" and not path.endswith(".pyc"):
            self._writers[path] = self._uses.current
        elif kind in "rs" and not path.endswith(".pyc"):
            self._read(path, frame, is_opened=kind == "r")

    def _read(self, path: str, frame: FrameType, is_opened: bool) -> None:
        uses, is_source = self._uses, path.endswith(".py")
        reader = _reader(frame, is_source)
        if reader and not is_source and reader.f_globals.get("__name__") in _TEMPORARY_FOLDER_KEEPERS:
            return
        writer = self._writers.get(path)
        if writer and writer is not uses.current and writer is not uses.by_file.get(uses.file):
            uses.by_all.add(writer)  # another test has left this file behind
        if reader is None or not _OBSERVER.is_for_project(reader):
            if is_opened and not is_source:  # pytest's own reading, as of a file of doctests
                uses.by_all.files.add(path)
        elif is_source:
            if not _is_importing(reader):
                uses.current.files.add(path)
                self._source_readers[path].add(_innermost_of_project(reader))
        elif _OBSERVER.is_project(reader.f_code.co_filename):
            uses.current.files.add(path)
        else:  # a library may keep the content for later tests
            uses.by_all.files.add(path)


def _reader(frame: FrameType | None, is_source: bool) -> FrameType | None:
    """The nearest code that does more with the file than hand it on."""
    while frame and _module_of(frame) in _PLAIN_READERS and not (is_source and _is_importing(frame)):
        frame = frame.f_back
    return frame


def _is_importing(frame: FrameType) -> bool:
    name = frame.f_globals.get("__name__", "")
    return bool(name.endswith(("_bootstrap_external", "_frozen_importlib_external", "assertion.rewrite")))


def _innermost_of_project(frame: FrameType) -> gates_calls.Function:
    while frame.f_back and not _OBSERVER.is_project(frame.f_code.co_filename):
        frame = frame.f_back
    return gates_calls.named(frame.f_code)


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
