"""A project's rule files as a commit holds them."""

from __future__ import annotations

import os

from gates.errors import Inconclusive
from gates.formats import rule_files, rulebook
from gates.formats.rulebook import Page
from gates.repo import git
from gates.rules import book
from gates.rules.model import Project

_LINK, _SUBMODULE = "120000", "160000"  # modes in a git tree


def pages(project: Project, commit: str) -> list[Page]:
    """Sorted by path. As on disk, a file outside the folder that is a copy of another is left out."""
    folder, contents = project.settings.folder, {}
    for entry in git.Call(project.root, "ls-tree", "-r", "-z", commit).paths():
        mode, path = entry.partition(" ")[0], entry.partition("\t")[2]
        may_hold_rules = book.may_hold_rules(project, path)
        leads_elsewhere = mode in (_LINK, _SUBMODULE) and _overlaps(path, folder)
        data = content(project, commit, path) if may_hold_rules or leads_elsewhere else None
        if data is None and leads_elsewhere:
            raise _out_of_reach(path)
        if data is not None and may_hold_rules and book.holds_rules(project, path, data):
            contents[path] = data

    kept = {path: data for path, data in contents.items() if rule_files.is_chosen(path, folder, ())}
    for path in sorted(contents):
        if contents[path] not in kept.values():
            kept[path] = contents[path]
    parsed = [rulebook.parse(kept[path], project.root, path) for path in sorted(kept)]
    return rulebook.without_mentions(parsed, project.settings.not_rules)


def content(project: Project, commit: str, path: str) -> bytes | None:
    """Through any links. None if they lead to no file of the commit."""
    call = git.Call(project.root, "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
    kind, _, data = call.output(os.fsencode(f"{commit}:./{path}\n")).partition(b"\n")
    return data.removesuffix(b"\n") if kind == b"blob" else None


def _overlaps(path: str, folder: str) -> bool:
    """It is the folder, or lies within or above it."""
    folder = os.path.normpath(folder)
    return f"{path}/".startswith(f"{folder}/") or folder.startswith(f"{path}/")


def _out_of_reach(path: str) -> Inconclusive:
    why = f"{path} is a submodule, or a link to a folder or out of the repository"
    fix = "set `rules.folder` to the real folder, or compare the rules there yourself"
    return Inconclusive(f"{why}, so the base does not show its rules; {fix}")
