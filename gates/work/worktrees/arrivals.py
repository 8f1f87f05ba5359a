"""Bring a worktree's changes into the user's checkout, beside what the user has changed meanwhile.

They are worked out first, then recorded in the state, and only then written. So a kill in between loses nothing.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gates.repo import git
from gates.storage.files import replacing
from gates.work.run import changes
from gates.work.run.branch import Branch
from gates.work.run.context import StepContext, Stop
from gates.work.worktrees.worktree import Worktree, make_room


class Version(NamedTuple):
    """A file as git would see it."""

    kind: str  # "file", "program", "link", or "" if there is none
    content: bytes = b""  # of a link, where it leads

    @classmethod
    def at(cls, file: Path) -> Version:
        if file.is_symlink():
            return cls("link", os.fsencode(os.readlink(file)))
        if not file.is_file():
            return cls("")
        return cls("program" if file.stat().st_mode & stat.S_IXUSR else "file", file.read_bytes())


class Arrivals:
    def __init__(self, context: StepContext) -> None:
        self._context = context
        self._versions: dict[str, Version] = {}

    def add(self, worktree: Worktree, paths: Iterable[str], overwrite: Iterable[str] = ()) -> list[str]:
        """Returns the paths whose changes clash with the user's, or with those that were added before."""
        context, given, clashes = self._context, worktree.given, []
        in_the_checkout = context.state.left or {}
        for path in paths:
            theirs = Version.at(worktree.root / path)
            ours = self._versions.get(path) or Version.at(context.root / path)
            is_as_given = path not in self._versions and in_the_checkout.get(path) == given.get(path)
            if is_as_given or ours == theirs:
                self._versions[path] = theirs
                continue
            old = changes.content(context.root, context.store, context.state.base, given, path)
            content = changes.merged(ours.content, old, theirs.content)
            if content is None or not {ours.kind, theirs.kind} <= {"file", "program"}:
                clashes.append(path)
            else:
                self._versions[path] = Version(theirs.kind, content)
        self._versions.update((path, Version.at(worktree.root / path)) for path in overwrite)
        return clashes

    def announce(self) -> None:
        """Put them in the state. Record that, and then call `land`."""
        context = self._context
        for path, new in self._versions.items():
            old = Version.at(context.root / path)
            context.state.arriving[path] = [
                context.store.put(old.content),
                new.kind,
                context.store.put(new.content),
            ]


def land(context: StepContext) -> None:
    """Write what was announced. It may have been written in part before."""
    state, store = context.state, context.store
    if not state.arriving and not state.arriving_commit:
        return
    for path, (old, kind, new) in sorted(state.arriving.items(), key=lambda item: bool(item[1][1])):
        now, wanted = Version.at(context.root / path), Version(kind, store.get(new))
        if now != wanted and now.content != store.get(old):
            content = changes.merged(now.content, store.get(old), wanted.content)
            if content is None:
                message = f"you changed {path} as the run was about to write {store.path(new)} there"
                raise Stop("work:clash", f"{message}. Make the two the same, then go on")
            wanted = Version(kind, content)
        if now != wanted:
            _write(context.root / path, wanted)
    if state.arriving_commit:
        _move_head(context, *state.arriving_commit)

    now_seen, ignored = changes.Scan(context.root, state.base).snapshots()
    if state.left is not None:
        changes.adopt(state.left, now_seen, state.arriving)
    changes.adopt(state.ignored, ignored, state.arriving)
    changes.keep_all(context.root, store, now_seen)
    state.arriving, state.arriving_commit = {}, []


def _move_head(context: StepContext, old: str, new: str) -> None:
    branch = Branch(context.root, context.folder / "unused-index")
    if branch.head == old:
        branch.advance(new, "join the lanes", context.state)
    elif git.merge_base(context.root, new) != new:
        raise Stop(
            "work:clash", f"HEAD moved while the lanes were joined; run `git merge {new[:10]}`, then go on"
        )


def _write(file: Path, version: Version) -> None:
    if not version.kind:
        file.unlink(missing_ok=True)
        return
    make_room(file)
    with replacing(file) as scratch:
        if version.kind == "link":
            scratch.symlink_to(os.fsdecode(version.content))
            return
        scratch.write_bytes(version.content)
        mode = (file if file.is_file() else scratch).stat().st_mode & 0o666
        scratch.chmod(mode | (mode & 0o444) >> 2 if version.kind == "program" else mode)
