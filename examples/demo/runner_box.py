"""A throwaway runner box for the demo, the tests and the benchmark: real OpenSSH, on loopback."""

import contextlib
import getpass
import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self


class Listener:
    """Serves a loopback port that the system picks, so it is never one of someone else's."""

    def __init__(self, serve: Callable[[socket.socket], object]) -> None:
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, args=(serve,), daemon=True).start()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self, serve: Callable[[socket.socket], object]) -> None:
        with contextlib.suppress(OSError):
            while True:
                serve(self._socket.accept()[0])


class Relay(Listener):
    """Passes connections on to `port`, each way after half of `round_trip` seconds."""

    def __init__(self, port: int, round_trip: float = 0.0) -> None:
        self._target, self._delay = port, round_trip / 2
        self._ends: list[socket.socket] = []
        self.sent = 0  # bytes from clients
        self.limit = float("inf")  # the connections are cut once `sent` passes it
        super().__init__(self._serve)

    def cut(self) -> None:
        while self._ends:
            with contextlib.suppress(OSError), self._ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def _serve(self, client: socket.socket) -> None:
        server = socket.create_connection(("127.0.0.1", self._target))
        self._ends += [client, server]
        for source, sink in ((client, server), (server, client)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            late: queue.Queue[tuple[float, bytes]] = queue.Queue(1000)
            threading.Thread(target=self._take, args=(source, late, source is client), daemon=True).start()
            threading.Thread(target=self._give, args=(sink, late), daemon=True).start()

    def _take(self, source: socket.socket, late: queue.Queue[tuple[float, bytes]], counts: bool) -> None:
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 18):
                self.sent += len(chunk) * counts
                if self.sent > self.limit:
                    self.cut()
                late.put((time.monotonic() + self._delay, chunk))
        late.put((0, b""))

    def _give(self, sink: socket.socket, late: queue.Queue[tuple[float, bytes]]) -> None:
        with contextlib.suppress(OSError):
            while (item := late.get())[1]:
                time.sleep(max(item[0] - time.monotonic(), 0))
                sink.sendall(item[1])
            sink.shutdown(socket.SHUT_WR)


class Box:
    """Use it in a `with` block. `config` reaches it as `box`, and uses no key or file of the user's."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.config, self.known_hosts = folder, folder / "ssh_config", folder / "known_hosts"
        self.sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self.sshd:
            raise RuntimeError("sshd is not installed; install openssh-server")
        self._servers: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        folder = self.folder
        (folder / "home").mkdir(parents=True)
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # a root sshd refuses to start without it
        for name, kind in (("host", "ed25519"), ("host_ecdsa", "ecdsa"), ("client", "ed25519")):
            subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", folder / name], check=True)
        (folder / "sshd_config").write_text(
            f'HostKey "{folder}/host"\nHostKey "{folder}/host_ecdsa"\nAuthorizedKeysFile "{folder}/client.pub"\n'
            f'SetEnv "HOME={folder}/home"\nStrictModes no\nUsePAM no\nPermitUserRC no\n'
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        )
        self._listener = Listener(self._serve)
        self.port = self._listener.port
        self.known_hosts.write_text(f"throwaway {(folder / 'host.pub').read_text()}")
        self.config.write_text(self.host("box", self.port))
        return self

    def __exit__(self, *error: object) -> None:
        self._listener.close()
        for server in self._servers:
            server.terminate()
            server.wait()

    def host(self, alias: str, port: int) -> str:
        """A block of ssh config."""
        return (
            f"Host {alias}\n  HostName 127.0.0.1\n  Port {port}\n  User {getpass.getuser()}\n"
            f'  IdentityFile "{self.folder}/client"\n  IdentitiesOnly yes\n  IdentityAgent none\n'
            f'  HostKeyAlias throwaway\n  UserKnownHostsFile "{self.known_hosts}"\n'
            "  GlobalKnownHostsFile /dev/null\n  BatchMode yes\n  UpdateHostKeys no\n"
        )

    def _serve(self, client: socket.socket) -> None:
        argv = [self.sshd, "-i", "-f", self.folder / "sshd_config", "-E", self.folder / "sshd.log"]
        with client:
            ends = {"stdin": client.fileno(), "stdout": client.fileno(), "stderr": subprocess.DEVNULL}
            self._servers.append(subprocess.Popen(argv, start_new_session=True, **ends))
