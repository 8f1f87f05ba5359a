"""Write and lock files so that a crash or a second run loses nothing."""

from __future__ import annotations

import contextlib
import fcntl
import marshal
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

IN_USE = "in-use"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    with replacing(path) as scratch:
        scratch.touch(mode)
        scratch.write_bytes(content)


def read_marshalled(path: Path) -> Any:
    """None if it is missing or damaged. It is for what can be worked out again."""
    try:
        return marshal.loads(path.read_bytes())
    except (OSError, EOFError, ValueError, TypeError):
        return None


@contextlib.contextmanager
def locked(path: Path, *, shared: bool = False, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Hold a flock, which ends with the process. While it is busy `waiting` is called, and may raise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with path.open("ab") as file:
        while True:
            try:
                fcntl.flock(file, mode | (fcntl.LOCK_NB if waiting else 0))
                break
            except BlockingIOError:
                assert waiting
                waiting()
                time.sleep(0.02)
        yield


def prune(folder: Path, keep: int) -> None:
    """Remove all but the newest folders within it. One whose `IN_USE` is locked stays too."""
    with contextlib.suppress(FileNotFoundError):  # another run is pruning too
        for old in sorted(filter(Path.is_dir, folder.iterdir()), key=os.path.getmtime)[:-keep]:
            if not is_locked(old / IN_USE):
                import shutil

                shutil.rmtree(old, ignore_errors=True)


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
