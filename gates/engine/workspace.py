"""What the steps of one run share: its log folder, its supervisor and its view of the files."""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from gates.catalog.model import Catalog
from gates.catalog.placeholders import Value
from gates.engine.cache.lookup import Cache
from gates.engine.commands import python_envs
from gates.engine.commands.launch import Launch, prepare, unsupplied
from gates.engine.plan import Step
from gates.engine.processes import Supervisor
from gates.engine.request import Request
from gates.engine.tree_view import TreeView
from gates.findings import Finding, Result, Verdict
from gates.reports.progress import Progress
from gates.storage import state
from gates.storage.files import IN_USE, locked, prune

if TYPE_CHECKING:
    from gates.engine.standby import Standby
    from gates.reports.secrets import Secrets

KEPT_RUNS = 20


class Stopped(Exception):
    """A step ends early, with this result."""

    def __init__(self, name: str, verdict: Verdict, rule: str, message: str, log: Path | None = None) -> None:
        self.result = Result(name, verdict, (Finding(rule, message),), log=str(log) if log else None)


class Workspace:
    def __init__(self, catalog: Catalog, request: Request, progress: Progress) -> None:
        self.catalog, self.request, self.progress = catalog, request, progress
        self.supervisor = Supervisor()
        self.view = TreeView(catalog.root)
        self.cache = Cache(catalog, request, self.view, progress.warn)
        self.standbys: dict[str, Standby] = {}  # by entry
        self._held = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._folder: Path | None = None

    def close(self) -> None:
        self.supervisor.close()
        while self.standbys:
            self.standbys.popitem()[1].dismiss()
        self.cache.close()
        self._held.close()

    @property
    def folder(self) -> Path:
        """This run's logs and reports. A run of nothing but hits never makes one."""
        with self._lock:
            if self._folder is None:
                folder = run_folder(self.catalog.root, self.request.invocation or self.supervisor.token)
                state.folder(self.catalog.root)
                self._held.enter_context(locked(folder / IN_USE, shared=True))
                self._folder = folder
                prune(folder.parent, KEPT_RUNS)
        return self._folder

    def new_log(self, name: str) -> Path:
        if not self.folder.exists():  # an entry has run `git clean -x`
            state.folder(self.catalog.root)
            self.folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            log = self.folder / (f"{name}.log" if number == 1 else f"{name}~{number}.log")
            with contextlib.suppress(FileExistsError):
                log.touch(mode=0o600, exist_ok=False)
                break
        return log

    @contextlib.contextmanager
    def holding(self, lock: Path, *, shared: bool = False) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locked(lock, shared=shared, waiting=_refuse_to_wait))
            except _Busy:
                with self.view.changing():  # whoever holds it may be writing files
                    held.enter_context(locked(lock, shared=shared, waiting=self.supervisor.check))
            yield

    def launch(self, step: Step, values: Mapping[str, Value]) -> Launch:
        """Raises `Stopped` if the step cannot start."""
        python_env = python_envs.location(self.catalog, step, self.request)
        how = prepare(self.catalog, step, self.request, values, python_env)
        if not how.cwd.is_dir():
            message = f"{step.name} cannot start: its `cwd`, {step.entry.cwd}, is not a folder"
            raise Stopped(step.name, "inconclusive", "command:not-run", message)
        for name in sorted(unsupplied(self.catalog, step)):
            if f"{{{name}}}" in step.entry.words:
                giver = "the commit-msg hook" if name == "message_file" else "the gate that calls it"
                message = f"{step.name} uses {{{name}}}, which only {giver} fills in"
                raise Stopped(step.name, "inconclusive", "command:not-run", message)
        return how

    def watched(self, step: Step, env: Mapping[str, str], log: Path) -> Mapping[str, str]:
        """The variables with which its processes take notes beside the log, if this run keeps any."""
        if not self.is_watching(step):
            return env
        from gates.engine.observe import watching  # a cache hit starts nothing

        if not (step.entry.is_service and self.request.invocation):  # other runs of this call need those
            self._held.callback(watching.discard, log)
        # The scripts that it starts count too, and not only the command itself.
        hiding = " ".join(self.cache.keys.named(step).hiding)
        return watching.watched(env, log, self.view.top, hiding)

    def is_watching(self, step: Step) -> bool:
        return self.request.cache != "off" and not step.entry.interactive

    @functools.cached_property
    def secrets(self) -> Secrets:
        """Of every entry that has started: a service's password can show in its client's output."""
        from gates.reports.secrets import Secrets

        return Secrets()

    def secrets_in(self, env: Mapping[str, str]) -> Secrets:
        """`secrets`, with those among these variables added."""
        with self._lock:
            for value in self.secrets.among(env).values:
                self.secrets.add(value)
        return self.secrets

    def build_python_env(self, step: Step) -> None:
        env = python_envs.location(self.catalog, step, self.request)
        if env is None or step.name in self.request.python_envs:
            return
        state.folder(self.catalog.root)
        with self.holding(env.with_name("lock")):
            recipe = python_envs.recipe(self.catalog, step.entry, self.view)
            built = env / "gates-recipe"
            if built.exists() and built.read_text() == recipe and (env / "bin" / "python").exists():
                return
            built.unlink(missing_ok=True)
            log = self.new_log(f"{step.name}.env")
            self.progress.started(step.name, None)
            argv, variables = python_envs.build_command(self.catalog, step.entry, env)
            with self.view.changing():
                ended = self.supervisor.wait(
                    self.supervisor.start(argv, variables, log, cwd=self.catalog.root)
                )
            if ended.status:
                message = f"Nox could not build the environment of {step.name}"
                raise Stopped(step.name, "inconclusive", "environment:failed", message, log)
            built.write_text(recipe)


class _Busy(Exception):
    pass


def _refuse_to_wait() -> None:
    raise _Busy


def run_folder(root: Path, token: str) -> Path:
    return (root / state.FOLDER / "runs").resolve() / token  # a temporary checkout links to the user's
