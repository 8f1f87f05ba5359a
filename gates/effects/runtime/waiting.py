"""Tell when the app has come to rest, without paying a fixed delay for each command."""

from __future__ import annotations

import time
from collections.abc import Sequence

from gates.engine import platforms

_LIMIT = 0.25  # seconds; some apps never rest
_WHILE_BUSY = 0.0005  # seconds between looks


def until_idle(pids: Sequence[int]) -> None:
    """Until these processes have not run between two looks."""
    deadline, before = time.monotonic() + _LIMIT, None
    while time.monotonic() < deadline:
        now = platforms.activity(pids)
        if now is not None and now == before:
            return
        before = now
        time.sleep(_WHILE_BUSY if now is None else platforms.activity_lag())
