"""Files on their way to the box and back."""

from __future__ import annotations

import os
import stat
import time

from . import files, protocol
from .channel import Channel
from .files import RequestError

_INCOMING = "../incoming"
_CHUNK_BYTES = 1 << 18


class Upload:
    """The file that is arriving. It appears whole, by a rename, and never through a link that was there."""

    def __init__(self) -> None:
        self._descriptor: int | None = None

    def append(self, chunk: bytes) -> None:
        try:
            if self._descriptor is None:
                files.discard(_INCOMING)
                self._descriptor = os.open(_INCOMING, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            while chunk:  # on a full disk a write is first cut short, and only the next one says why
                chunk = chunk[os.write(self._descriptor, chunk) :]
        except OSError as error:
            files.discard(_INCOMING)  # half a file would keep the disk full
            self._close()
            raise RequestError(f"cannot write in {os.getcwd()}: {error.strerror}") from None

    def land(self, path: str, mode: str, last_chunk: bytes) -> None:
        """For a link, `last_chunk` is its target."""
        with files.doing(f"write {path}"):
            if mode == protocol.LINK_MODE:
                files.discard(_INCOMING)
                os.symlink(last_chunk, _INCOMING)
            else:
                self.append(last_chunk)
                self._close()
                os.chmod(_INCOMING, int(mode))
                if path.endswith(".py") and os.path.isfile(path):
                    _outdate_bytecode(path)
            if files.is_folder(path):
                files.remove(path)
            os.rename(_INCOMING, path)

    def _close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


def _outdate_bytecode(path: str) -> None:
    """Python trusts a .pyc whose source has the same size, and the same mtime in whole seconds."""
    old, new = os.stat(path), os.stat(_INCOMING)
    if old.st_size == new.st_size and int(old.st_mtime) == int(new.st_mtime):
        next_second = int(new.st_mtime) + 1
        time.sleep(next_second - new.st_mtime)  # make complains of a time in the future
        os.utime(_INCOMING, (next_second, next_second))


def survey(channel: Channel, paths: str) -> list[bytes]:
    """Answers with every regular file at or below the paths, each followed by its change time and inode."""
    waiting = [
        path
        for path in protocol.split(paths)
        if os.path.isabs(path) or files.is_reachable(os.path.dirname(path))
    ]
    found = []
    while waiting:
        channel.beat()
        path = waiting.pop()
        try:
            status = os.lstat(path)
        except OSError:
            continue
        if stat.S_ISDIR(status.st_mode):
            waiting += [f"{path}/{name}" for name in files.names_in(path) if name != ".git"]
        elif stat.S_ISREG(status.st_mode):
            found += [path, f"{status.st_ctime:.9f} {status.st_ino}"]
    return [protocol.joined(found)]


def download(channel: Channel, paths: str) -> None:
    """Send each file's content, and then its mode."""
    # The job may have swapped a file for a link or a pipe since the survey.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    for path in protocol.split(paths):
        with files.doing(f"read {path}"), open(os.open(path, flags), "rb", buffering=0) as file:
            while chunk := file.read(_CHUNK_BYTES):
                channel.send("out", chunk)
            channel.send("end", str(os.fstat(file.fileno()).st_mode & 0o777))
