"""The agent's life: greet the client, answer its requests, then end the job's processes and free the lock."""

from __future__ import annotations

import os
import signal
import sys

from . import accounts, environment, files, folders, processes, transfer
from .channel import Abandoned, Channel
from .commands import Commands
from .files import RequestError
from .session import ENDING_SIGNALS, Session
from .transfer import Upload
from .tree import Tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Handler = Callable[..., Sequence[str | bytes] | None]

# These get no answer, which saves a round trip each. The next answer reports their first error.
_UNANSWERED = frozenset(
    ("beat", "data", "defer", "drop", "land", "mkdir", "publish", "put", "remove", "rename", "write")
)
# The last field of these is a file's content, and stays bytes. Every other field is text.
_WITH_CONTENT = frozenset(("data", "land", "publish", "put", "write"))


def main() -> None:
    environment.restore_login_environment()
    for number in ENDING_SIGNALS:
        signal.signal(number, _abandon)
    channel = Channel()
    commands = Commands(channel)
    session = None
    try:
        session = _greet(channel, commands)
        _serve(channel, _handlers(channel, commands, session))
    except Abandoned as reason:
        cause = str(reason)
    finally:
        if session:
            session.unlock()
    sys.exit(f"the box ended the attempt: {cause}")


def _greet(channel: Channel, commands: Commands) -> Session:
    _, token, patience, workdir, checkout = map(os.fsdecode, channel.receive())
    channel.patience = float(patience)
    try:
        session = Session(commands, token, workdir, checkout)
    except RequestError as error:
        channel.send("error", str(error))
        raise Abandoned(str(error)) from None
    system = os.uname()
    places = (session.workdir, session.folder, session.scratch, session.suffix)
    channel.send("ok", *places, str(os.geteuid()), system.sysname, system.machine)
    return session


def _handlers(channel: Channel, commands: Commands, session: Session) -> dict[str, Handler]:
    """Every request, by its name. What a handler returns is the answer."""
    upload = Upload()
    tree = Tree(channel, upload)
    return {
        "beat": lambda: None,
        "lock": session.lock,
        "unlock": session.unlock,
        "defer": session.defer,
        "run": commands.run,
        "end_kept": commands.end_kept,
        "boot": commands.boot,
        "boot_state": commands.boot_state,
        "end_marked": lambda marker: [str(int(processes.end_marked(marker)))],
        "getenv": lambda *names: [os.environ.get(name, "") for name in names],
        "tools": environment.tools,
        "scan": tree.scan,
        "children": tree.children,
        "drop": tree.drop,
        "put": tree.put,
        "commit": tree.commit,
        "data": upload.append,
        "land": upload.land,
        "survey": lambda paths: transfer.survey(channel, paths),
        "get": lambda paths: transfer.download(channel, paths),
        "read": lambda path: [files.read(path)],
        "write": files.write,
        "publish": accounts.publish,
        "last_attempts": lambda: folders.last_attempts(session.workdir),
        "prune": lambda seconds, for_real: folders.prune(channel, session.workdir, seconds, for_real),
        "mkdir": files.make_folders,
        "remove": files.remove,
        "rename": files.rename_if_possible,
    }


def _serve(channel: Channel, handlers: dict[str, Handler]) -> None:
    """After an error, nothing but `unlock` is done until the client has been told."""
    fault = ""
    while True:
        request, *fields = channel.receive()
        name = request.decode()
        answer = None
        if not fault or name == "unlock":
            try:
                answer = handlers[name](*_arguments(name, fields))
            except RequestError as error:
                fault = str(error)
            except (OSError, ValueError) as error:
                fault = f"{name}: {error}"
        if name in _UNANSWERED:
            continue
        if fault:
            channel.send("error", fault)
        else:
            channel.send("ok", *(answer or ()))
        fault = ""


def _arguments(name: str, fields: list[bytes]) -> list[str | bytes]:
    if name in _WITH_CONTENT:
        return [*map(os.fsdecode, fields[:-1]), fields[-1]]
    return list(map(os.fsdecode, fields))


def _abandon(number: int, frame: object) -> None:
    raise Abandoned(f"it got {signal.Signals(number).name}")
