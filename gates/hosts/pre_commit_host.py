"""What git's hook scripts start in place of `python -m pre_commit`. It is pre-commit, with two things added.

pre-commit sets unstaged edits aside and puts them back after Ctrl-C, but not after SIGTERM or a closed terminal.
And it tells a hook of only the first ref of a push.
"""

from __future__ import annotations

import io
import os
import runpy
import signal
import sys
from types import FrameType

HOSTED = "PRE_COMMIT_GATES_HOST"
PUSHED = "PRE_COMMIT_GATES_PUSH"  # git's lines for the pre-push hook
STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LONGEST_VARIABLE = 100_000  # Linux takes 128 KiB


def main() -> None:
    os.environ[HOSTED] = "1"
    for number in STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    if "--hook-type=pre-push" in sys.argv:
        lines = sys.stdin.buffer.read()
        sys.stdin = io.TextIOWrapper(io.BytesIO(lines))
        if len(lines) < _LONGEST_VARIABLE:
            os.environ[PUSHED] = os.fsdecode(lines)
    runpy.run_module("pre_commit", run_name="__main__")


def _interrupt(number: int, frame: FrameType | None) -> None:
    """A second signal must not end the `git apply` that puts the edits back, and a terminal sends two."""
    for each in STOPPING:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
