"""One call of Nox or Invoke is many runs, perhaps in many processes. They share results and services."""

from __future__ import annotations

import atexit
import dataclasses
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from gates.engine.commands.environment import INVOCATION
from gates.engine.plan import Step
from gates.engine.processes import new_token
from gates.engine.workspace import Workspace, run_folder
from gates.findings import Result, result_from
from gates.repo.digests import digest
from gates.storage.files import write_atomically


def token(root: Path) -> str:
    """This call's token, `PID_random`. The process that makes it stops the shared services when it exits."""
    inherited = os.environ.get(INVOCATION, "")
    if inherited.startswith(f"{os.getppid()}_") and "--parallel-worker" in sys.argv:
        return inherited
    os.environ[INVOCATION] = made = f"{os.getpid()}_{new_token()}"
    atexit.register(_end, root, made)
    return made


def owner(token: str) -> int:
    """The id of the process that made the token."""
    return int(token.partition("_")[0])


def follow_owner(token: str) -> None:
    """Nox puts each worker of `-j` in a session of its own, where a closed terminal does not reach it."""

    def watch() -> None:
        while os.getppid() == owner(token):
            time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGTERM)

    if owner(token) != os.getpid():
        threading.Thread(target=watch, daemon=True).start()


def once(workspace: Workspace, step: Step, perform: Callable[[], Result]) -> Result:
    """Perform the step, unless another run of this call was the last to, with the same values."""
    values = {name: value for name, value in step.values.items() if name in step.used or step.entry.uses}
    folder = workspace.folder / "results" / step.name
    path = folder / f"{digest((values, parameters(workspace, step)))[:12]}.json"
    with workspace.holding(folder / "lock"):
        if path.exists():
            with workspace.view.changing():  # that run was another process's, and may have written files
                earlier = result_from(json.loads(path.read_bytes()))
            return dataclasses.replace(earlier, started=None, log=None, note="ran earlier in this call")
        for other in folder.glob("*.json"):  # what that run made is about to be overwritten
            other.unlink()
        # The schedule keeps a fixer alone within one process; this does so between them.
        with workspace.holding(workspace.folder / "files.lock", shared=not step.entry.fixes):
            result = perform()
        write_atomically(path, json.dumps(dataclasses.asdict(result), default=str).encode())
        return result


def parameters(workspace: Workspace, step: Step) -> str:
    """A digest of the parameters that reach the step, through its prerequisites too."""
    catalog, given = workspace.catalog, workspace.request.params
    declared = (
        item for name in catalog.closure([step.name]) for item in catalog.entries[name].params.items()
    )
    return digest([given.get(key, param.default) for key, param in declared])[:12]


def _end(root: Path, made: str) -> None:
    registry = run_folder(root, made) / "services"
    if registry.exists():
        from gates.engine.observe import watching
        from gates.engine.processes import reaper, scratch
        from gates.engine.services import instances
        from gates.reports.secrets import Secrets

        started = [each for folder in registry.iterdir() for each in instances.all_recorded(folder)]
        for instance in sorted(started, key=lambda instance: -instance.created):
            instance.stop()
        reaper.end(made, None, [])
        for log in (Path(instance.log) for instance in started):
            watching.discard(log)
            Secrets.among(os.environ).hide_in(log)
        scratch.remove(made)
