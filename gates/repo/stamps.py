"""Tell from a file's status, without reading it, whether it has changed.

The agent on a runner box gets this module too, so it keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import operator
import os

TYPE_CHECKING = False  # importing `typing` would slow each start of the agent
if TYPE_CHECKING:
    from collections.abc import Iterable

# The kernel sets the change time on every write. Unlike the size and the modification time, it cannot be put back.
Stamp = tuple[int, ...]  # empty for a missing file
MODE, CHANGED, MODIFIED, SIZE, INODE = range(5)
_stamp_of = operator.attrgetter("st_mode", "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")

_CLOCK_TICK_NS = 25_000_000
_COARSE_CLOCK_TICK_NS = 2_100_000_000  # some disks count in steps of one or two seconds


def stamps(root: os.PathLike[str], paths: Iterable[str], *, follow_links: bool = True) -> list[Stamp]:
    """Links are followed by default, because a command reads what they lead to. A broken link stands for itself."""
    found: list[Stamp] = []
    status = os.stat if follow_links else os.lstat
    folder = os.open(root, os.O_RDONLY)
    try:
        for path in paths:
            try:
                found.append(_stamp_of(status(path, dir_fd=folder)))
            except OSError:
                found.append(_stamp_of_link(path, folder, must_be_readable=not follow_links))
    finally:
        os.close(folder)
    return found


def is_settled(changed_ns: int, seen_ns: int) -> bool:
    """False if a second write, just after `seen_ns`, could still get the same change time."""
    is_coarse = changed_ns % 10**9 == 0
    return seen_ns - changed_ns > (_COARSE_CLOCK_TICK_NS if is_coarse else _CLOCK_TICK_NS)


def is_since(changed_ns: int, moment_ns: int) -> bool:
    """Whether a file with this change time may have been written after that moment."""
    is_coarse = changed_ns % 10**9 == 0
    return changed_ns >= moment_ns - (_COARSE_CLOCK_TICK_NS if is_coarse else 0)


def _stamp_of_link(path: str, folder: int, must_be_readable: bool) -> Stamp:
    try:
        stamp: Stamp = _stamp_of(os.lstat(path, dir_fd=folder))
    except (FileNotFoundError, NotADirectoryError):
        return ()
    except OSError:
        # Whoever copies a tree must not take a file that is out of reach for a deleted one.
        if must_be_readable:
            raise
        return ()
    return stamp
