"""Put back the edits that pre-commit set aside, if a signal ended it before it could.

It is for a script that `pre-commit install` wrote. Under `pre_commit_host`, pre-commit does that itself.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from gates.hosts.pre_commit_host import HOSTED, STOPPING
from gates.repo import git

_OLDEST_PATCH = 3600  # seconds; an older one is from another process that had the same id
_PATIENCE = 0.5  # seconds for the same signal to end pre-commit


@contextlib.contextmanager
def kept() -> Iterator[None]:
    parent, folder = os.getppid(), Path.cwd()
    try:
        yield
    finally:
        if os.getenv("PRE_COMMIT") and not os.getenv(HOSTED) and _has_died(parent):
            _put_back(parent, folder)


def _has_died(parent: int) -> bool:
    was_interrupted = isinstance(sys.exception(), KeyboardInterrupt)
    deadline = time.monotonic() + (_PATIENCE if was_interrupted else 0)
    while os.getppid() == parent and time.monotonic() < deadline:
        time.sleep(0.01)
    return os.getppid() != parent


def _put_back(parent: int, top: Path) -> None:
    for number in STOPPING:
        signal.signal(number, signal.SIG_IGN)
    cache = os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache"
    store = Path(os.getenv("PRE_COMMIT_HOME") or Path(cache, "pre-commit"))
    # pre-commit names a patch by the time and by its own process id, and never removes one.
    for patch in store.glob(f"patch*-{parent}"):
        if time.time() - patch.stat().st_mtime < _OLDEST_PATCH:
            git.text(top, "apply", "--whitespace=nowarn", str(patch))
