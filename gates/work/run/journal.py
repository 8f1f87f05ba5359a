"""Where a run stands, and what has happened in it. Both change in one transaction."""

from __future__ import annotations

import contextlib
import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from gates.errors import GatesError, shown_path
from gates.repo.digests import digest
from gates.storage import state as state_folder
from gates.storage.files import write_atomically

_MIGRATIONS = Path(__file__).with_name("migrations")
_ENDED = "FROM work_journal WHERE run = ? AND event IN ('passed', 'skipped')"

Snapshot = dict[str, str]  # a digest for each path that differs from the run's first commit; "" if it is gone


@dataclass(eq=False, repr=False)
class Task:
    """A step that is still to do, with the items of the groups around it."""

    path: str
    step: dict[str, Any]
    values: dict[str, Any] = field(default_factory=dict)
    lane: list[str] | None = None
    items: list[Any] | None = None  # those that a group has not started yet
    turns: int = 0  # attempts that failed, items started or rounds started
    granted: int = 0  # more than its budget
    is_planned: bool = False  # a worker's plan inserted it
    may_mend: bool = False  # a git hook refused its commit, so it may change the files of that commit
    pushes: bool = False  # it follows a join, and pushes the lanes' commits
    together: bool = False  # it only reads, and may be done at the same time as its neighbours
    answer: str = ""  # names the file of its answer, if that was asked for ahead of its turn

    @property
    def is_conditional(self) -> bool:
        return "when" in self.step or "when_changed" in self.step


@dataclass(eq=False, repr=False)
class State:
    """All that a run needs to go on."""

    workflow: str
    goal: str
    instructions: str
    base: str  # HEAD when the run began
    catalog: str  # in the store
    prompts: str  # in the store
    values: dict[str, Any]
    agenda: list[Task]
    earlier: Snapshot  # the user's own changes
    snapshot: Snapshot  # as the current step found the files
    id: int = 0
    folder: str = ""
    status: Literal["working", "exhausted", "done", "aborted"] = "working"
    phase: Literal["new", "open", "ordered", "worked"] = "new"
    order: str = ""  # the file name of the latest work order
    orders: int = 0
    passed: int = 0
    failure: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    staged: list[str] = field(default_factory=list)  # by the user, before the run
    ignored: Snapshot = field(default_factory=dict)  # like `snapshot`, for files that git does not see
    allowed: list[str] = field(default_factory=list)  # the globs of `--allow`
    touched: list[str] = field(default_factory=list)
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    pins: str = ""  # in the store
    marked: dict[str, str] = field(default_factory=dict)  # by path, its digest without `@wip`
    catalog_instructions: str = ""  # the part of `instructions` that the workflow itself holds
    last_gate: dict[str, list[str]] = field(default_factory=dict)  # the latest `gate` and `green` that passed
    proven: dict[str, dict[str, str]] = field(default_factory=dict)  # by suite, its latest accepted run

    # Whose change is whose. See guards/bystanders.py.
    is_driven: bool = False  # by `gates work run`
    left: Snapshot | None = None  # as the run left the checkout, while its agents work elsewhere
    aside: dict[str, str | None] = field(default_factory=dict)  # the user's files, with their old `earlier`
    disowned: list[str] = field(default_factory=list)  # by `--leave`
    unclaimed: list[str] = field(default_factory=list)  # new files that nobody has said are the run's
    claimed: list[str] = field(default_factory=list)  # by `--add`

    # Work in other worktrees. See worktrees/.
    worktrees: str = ""  # the folder that holds them
    arriving: dict[str, list[str]] = field(default_factory=dict)  # by path: old content, new kind and content
    arriving_commit: list[str] = field(default_factory=list)  # HEAD now, and the next HEAD
    lanes: list[str] = field(default_factory=list)  # the paths of those that are under way
    joined: list[str] | None = None  # the files of a join that has not landed yet
    is_lane: bool = False  # this is one lane of another run

    @property
    def is_over(self) -> bool:
        return self.status in ("done", "aborted")


def as_text(state: State) -> str:
    return json.dumps(state, default=vars)


def state_from(text: str, **changes: Any) -> State:
    data = json.loads(text)
    return State(**data | {"agenda": [Task(**task) for task in data["agenda"]]} | changes)


class Altered(GatesError):
    exit_status = 3

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} was changed or removed, so this run proves nothing more; end it with `gates work abort`"
        )


class Store:
    """What is too large for the state, by its SHA-256. It is written before a state names it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "store"

    def put(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        if not self.has(name):
            write_atomically(self.path(name), content)
        return name

    def path(self, name: str) -> Path:
        return self._folder / name

    def has(self, name: str) -> bool:
        return self.path(name).is_file()

    def get(self, name: str) -> bytes:
        content = self.path(name).read_bytes() if self.has(name) else None
        if content is None or hashlib.sha256(content).hexdigest() != name:
            raise Altered(shown_path(self.path(name)))
        return content

    def dump(self, data: Any) -> str:
        return self.put(json.dumps(data).encode())

    def load(self, name: str) -> Any:
        return json.loads(self.get(name))


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def latest(self) -> State | None:
        row = self._connection.execute("SELECT * FROM work_runs ORDER BY id DESC LIMIT 1").fetchone()
        if row is None:
            return None
        if digest(row["state"]) != row["digest"]:
            raise Altered("the journal")
        return state_from(row["state"], id=row["id"])

    def record(
        self, state: State, step: str, event: str, detail: str = "", before: Iterable[sqlite3.Row] = ()
    ) -> None:
        """`before` are rows of another journal, which this one takes over."""
        with self._connection as connection:
            query = (
                "INSERT INTO work_runs VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET state = excluded.state, digest = excluded.digest"
            )
            text = as_text(state)
            new = connection.execute(query, (state.id or None, text, digest(text))).lastrowid
            state.id = state.id or new or 0
            own = (time.time(), *(_storable(text) for text in (step, event, detail)))
            rows = [(state.id, *row) for row in (*before, own)]
            connection.executemany("INSERT INTO work_journal VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def discard_latest(self) -> None:
        """An aborted run follows the one that can no longer be read."""
        self.record(State("altered run", "", "", "", "", "", {}, [], {}, {}, status="aborted"), "", "aborted")

    def ended(self, state: State, last: int) -> list[sqlite3.Row]:
        """The latest steps that passed or were skipped, oldest first. -1 gives them all."""
        query = f"SELECT step, event, detail {_ENDED} ORDER BY id DESC LIMIT ?"
        return self._connection.execute(query, (state.id, last)).fetchall()[::-1]

    def rows(self, state: State) -> list[sqlite3.Row]:
        query = "SELECT at, step, event, detail FROM work_journal WHERE run = ? ORDER BY id"
        return self._connection.execute(query, (state.id,)).fetchall()


@contextlib.contextmanager
def opened(root: Path) -> Iterator[Journal]:
    with state_folder.database(root, "work", _MIGRATIONS) as connection:
        yield Journal(connection)


def folder_of(root: Path, name: str) -> Path:
    return root / state_folder.FOLDER / "work" / name


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
