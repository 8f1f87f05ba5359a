"""Where each session of an agent began, and how the hook has answered it since.

The records are in git's own folder, where neither `git clean` nor an agent's sandbox reaches.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gates.agents.verdicts import Verdict
from gates.errors import Inconclusive
from gates.repo import git
from gates.repo.catalog_file import CATALOGS
from gates.repo.digests import digest
from gates.storage import state
from gates.storage.files import locked, write_atomically
from gates.work.run import changes, journal
from gates.work.run.journal import Snapshot, State

VERSION = 1
_KEPT_SESSIONS = 200


@dataclass(frozen=True)
class Project:
    top: Path
    root: Path  # where the catalog is, or was
    git_folder: Path
    shared_git_folder: Path  # the same for all worktrees of a repository

    @classmethod
    def at(cls, folder: Path, within: str | None = None) -> Project:
        """`within` leads from the top of the repository to the root. Without it, `folder` is the root."""
        questions = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        try:
            top, own, shared = map(Path, git.text(folder, "rev-parse", *questions).split("\n"))
        except git.GitError:
            git.toplevel(folder)  # which says what to do
            raise
        return cls(top, folder if within is None else top / within, own, shared)

    @property
    def folder(self) -> str:
        return self.root.relative_to(self.top).as_posix()

    @property
    def catalog_path(self) -> Path:
        """It may be gone."""
        paths = [self.root / name for name in CATALOGS]
        return next(filter(Path.is_file, paths), paths[0])

    def head(self) -> str:
        """Empty before the first commit."""
        return git.text(self.top, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")

    def branches(self) -> dict[str, str]:
        """The tip of each, by name."""
        listed = git.text(
            self.top, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def scan(self, commit: str) -> tuple[Snapshot, str]:
        """What differs from `commit`, committed or not. The digest also covers ignored files that count."""
        state.folder(self.root)
        files, ignored = changes.Scan(self.root, commit).snapshots()
        return files, digest([sorted(files.items()), sorted(ignored.items())])

    def content(self, commit: str) -> str:
        return self.scan(commit)[1]

    def run_under_way(self) -> State | None:
        """A run whose records were edited proves nothing, so its work is judged like any other."""
        if not state.has_database(self.root):
            return None
        with contextlib.suppress(journal.Altered, state.StateError), journal.opened(self.root) as opened:
            latest = opened.latest()
            return latest if latest and not latest.is_over else None
        return None


@dataclass(frozen=True)
class Start:
    """What was there before the agent."""

    head: str
    time: int = 0
    branches: dict[str, str] = field(default_factory=dict)
    files: Snapshot = field(default_factory=dict)  # the uncommitted work
    content: str = ""
    catalog: str | None = None  # its text, if no commit held that
    run: str = ""  # see `progress_of`

    @classmethod
    def now(cls, project: Project) -> Start | None:
        if not (head := project.head()):
            return None
        path, catalog = project.catalog_path, None
        if path.is_file() and path.read_bytes() != changes.in_commit(project.root, head, path.name):
            catalog = os.fsdecode(path.read_bytes())
        files, content = project.scan(head)
        run = progress_of(project.run_under_way())
        return cls(head, int(time.time()), project.branches(), files, content, catalog, run)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    content: str  # of the project, afterwards
    subject: str  # all that it was on; empty if it cannot be given again


@dataclass
class Session:
    start: Start
    blocks: dict[str, int] = field(default_factory=dict)  # in a row, by hook: a tool may call two
    doubts: dict[str, list[str]] = field(default_factory=dict)  # that the agent was given, by hook
    steps: int = 0  # of a workflow, that had passed at the last block
    last: Judgement | None = None
    proven: list[str] = field(default_factory=list)  # HEAD at each pass
    given_up: str = ""  # the content at the time when the hook gave up
    told: str = ""  # the latest message for the person
    version: int = VERSION


def progress_of(run: State | None) -> str:
    """It changes with whatever happens in a workflow."""
    return digest(journal.as_text(run)) if run else ""


class Sessions:
    """The session with the empty id stands in for those whose start was not seen."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.git_folder / "gates-agents" / digest(project.folder)[:12]

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Two hooks that fire at once take turns, and the second finds the first one's verdict."""
        with locked(self._folder / "lock"):
            yield

    def begin(self, session_id: str) -> None:
        """A tool also reports a start when it resumes or compacts a session, which must forgive nothing."""
        if not self._file(session_id).exists() and (start := Start.now(self._project)):
            self.save(session_id, Session(start))
            with contextlib.suppress(FileNotFoundError):  # another start is pruning too
                records = sorted(self._folder.glob("session-*.json"), key=os.path.getmtime)
                for old in records[:-_KEPT_SESSIONS]:
                    old.unlink()

    def find(self, session_id: str) -> Session | None:
        if own := self._read(session_id):
            return own
        shared = self._read("")
        return Session(shared.start) if shared else None

    def save(self, session_id: str, session: Session) -> None:
        write_atomically(self._file(session_id), json.dumps(asdict(session)).encode())

    def forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _read(self, session_id: str) -> Session | None:
        """A record that a crash has spoiled counts as none, so that more is judged and not less."""
        try:
            data = json.loads(self._file(session_id).read_bytes())
            if data["version"] <= VERSION:
                if last := data["last"]:
                    kind, text, doubts = last.pop("verdict")
                    data["last"] = Judgement(Verdict(kind, text, tuple(doubts)), **last)
                return Session(**data | {"start": Start(**data["start"])})
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None
        raise Inconclusive("this session began under a newer version of nox-gates; upgrade, or start another")

    def _file(self, session_id: str) -> Path:
        return self._folder / (f"session-{digest(session_id)[:16]}.json" if session_id else "shared.json")
