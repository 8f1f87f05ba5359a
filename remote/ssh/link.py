"""Requests to the agent, which runs on the box for as long as one connection lasts."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gates.engine.processes import new_token

from ..agent import protocol
from ..agent.protocol import joined
from ..model import BoxError, Runner
from . import bootstrap, config, connection

if TYPE_CHECKING:
    import paramiko

Field = bytes | str
Listener = Callable[[bytes, bytes], object]  # a frame's kind, and its content

_BATCH = 1 << 18


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    path: Sequence[str] = ()  # folders put first on PATH
    timeout: float | None = None

    @property
    def setting(self) -> tuple[bytes, bytes]:
        return joined(f"{name}={value}" for name, value in self.env.items()), joined(self.path)


def script(name: str) -> str:
    return (Path(__file__).parent.parent / "scripts" / f"{name}.sh").read_text(encoding="utf-8")


@contextlib.contextmanager
def connect(name: str, runner: Runner, root: Path, checkout: str) -> Iterator[Link]:
    """There is no reconnecting: the lock lives and dies with this connection."""
    connection.require_fabric()
    agent = bootstrap.prepare()
    target = config.resolve(runner, root)
    with connection.channel(target, agent.command) as channel:
        link = Link(name, runner, channel)
        try:
            link.start(agent.program, checkout)
            yield link
        finally:
            link.close()


class Link:
    def __init__(self, name: str, runner: Runner, channel: paramiko.Channel) -> None:
        self.name, self.runner, self.token = name, runner, new_token()
        self.locked = False
        self._channel, self._inbox, self._outbox = channel, bytearray(), bytearray()
        self._sending, self._closed = threading.Lock(), threading.Event()
        channel.settimeout(runner.heartbeat)

    def start(self, program: bytes, checkout: str) -> None:
        self._outbox += program
        self.ask("hello", self.token, str(self.runner.heartbeat), self.runner.workdir, checkout)
        threading.Thread(target=self._beat, daemon=True).start()
        while protocol.READY not in self._inbox:  # a login script may print first
            self._read()
        del self._inbox[: self._inbox.index(protocol.READY) + len(protocol.READY)]
        *places, user, self.system, self.machine = map(os.fsdecode, self.answer())
        # `suffix` ends the names of this account's files in the workdir, which other accounts may share.
        self.workdir, self.folder, self.scratch, self.suffix = places
        self.is_root = user == "0"
        self.tree = f"{self.folder}/tree"

    def tell(self, *fields: Field) -> None:
        """Queue a request that gets no answer."""
        self._outbox += protocol.frame(fields)
        if len(self._outbox) > _BATCH:
            self._flush()

    def ask(self, *fields: Field) -> None:
        self._outbox += protocol.frame(fields)
        self._flush()

    def call(self, *fields: Field, listener: Listener | None = None) -> list[bytes]:
        self.ask(*fields)
        return self.answer(listener)

    def answer(self, listener: Listener | None = None) -> list[bytes]:
        while True:
            kind, *fields = self._next_frame()
            if kind == b"ok":
                return fields
            if kind == b"error":
                raise BoxError("box:error", f"on {self.name}: {os.fsdecode(fields[0]).strip()}")
            if listener and kind != b"beat":
                listener(kind, fields[0])

    def command(self, argv: Sequence[str], cwd: str, timeout: float | None = None) -> Command:
        """One of our own, which gets only the runner's `env` and `path`."""
        return Command(argv, cwd, self.runner.env, self.runner.path, timeout)

    def run(self, command: Command, listener: Listener, leftovers: str = protocol.END) -> int | None:
        """Its exit status, or None after its timeout. `leftovers` says when the processes that it leaves end."""
        if leftovers != protocol.SPARE:
            command = replace(command, env={**command.env, protocol.ATTEMPT_MARKER: self.token})
        how = (command.cwd, *command.setting, str(command.timeout or 0), leftovers)
        [status] = self.call("run", *how, *command.argv, listener=listener)
        return None if status.decode() == protocol.TIMED_OUT else int(status)

    def quietly(self, command: Command, *, spare: bool = False) -> tuple[int | None, str]:
        """Its status and the end of its output. With `spare`, its daemons outlive the attempt."""
        tail = bytearray()

        def keep(kind: bytes, chunk: bytes) -> None:
            tail[:] = (tail + chunk)[-2000:]

        status = self.run(command, keep, protocol.SPARE if spare else protocol.END)
        return status, tail.decode(errors="replace").strip()

    def close(self) -> None:
        """After Ctrl-C too, wait until the box has ended the job and freed the lock."""
        self._closed.set()
        deadline = time.monotonic() + 15
        with contextlib.suppress(OSError, EOFError):
            self._channel.shutdown_write()
            self._channel.settimeout(15)
            while self.locked and time.monotonic() < deadline and self._channel.recv(1 << 20):
                pass
        self.locked = False

    def _next_frame(self) -> list[bytes]:
        while (fields := protocol.take_frame(self._inbox)) is None:
            self._read()
        return fields

    def _read(self) -> None:
        try:
            chunk = self._channel.recv(1 << 20)
        except EOFError:  # while it was telling the box that there is room for more
            chunk = b""
        except TimeoutError:
            raise self._lost(f"it was silent for {self.runner.heartbeat:g}s") from None
        if not chunk:
            raise self._lost("the connection closed")
        self._inbox += chunk

    def _flush(self) -> None:
        content, self._outbox = bytes(self._outbox), bytearray()
        try:
            with self._sending:
                self._channel.sendall(content)
        except (OSError, EOFError) as error:
            raise self._lost(str(error) or "the connection closed") from None

    def _beat(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            while not self._closed.wait(self.runner.heartbeat / protocol.BEATS_PER_PATIENCE):
                with self._sending:
                    self._channel.sendall(protocol.frame(["beat"]))

    def _lost(self, cause: str) -> BoxError:
        said = self._channel.recv_stderr(2000) if self._channel.recv_stderr_ready() else b""
        self.locked = False
        with contextlib.suppress(OSError, EOFError):
            self._channel.close()
        cause = said.decode(errors="replace").strip() or cause
        if not hasattr(self, "tree"):
            return BoxError(
                "box:error",
                f"{self.name} could not start the agent, which needs `python3`, 3.9 or newer: {cause}",
            )
        return BoxError("ssh:lost", f"lost {self.name}, and the lock with it: {cause}")
