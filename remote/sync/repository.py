"""A repository on the box for jobs that call git: HEAD, tags and remote branches, with their history."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from gates.repo import git

from ..model import BoxError
from ..ssh.link import Link, script
from .mirror import send_file

_TIPS = ".git/gates-tips"  # the commits whose history the box already has


def hide(link: Link) -> None:
    """Outside the tree, a stale repository cannot mislead a job, and sync does not see it."""
    link.tell("remove", "../leftover")
    link.tell("rename", ".git", "../repository")
    link.tell("rename", ".git", "../leftover")


def provide(link: Link, top: Path) -> None:
    head = _maybe(top, "rev-parse", "-q", "--verify", "HEAD")
    branch = _maybe(top, "symbolic-ref", "-q", "HEAD")
    wanted = ("refs/tags", "refs/remotes", *filter(None, [branch]))
    refs = git.text(top, "for-each-ref", "--format=%(objectname) %(refname)", *wanted).splitlines()
    tips = [*filter(None, [head]), *(line.split()[0] for line in refs)]
    about = git.text(top, "rev-parse", "--show-object-format", "--git-path", "shallow")
    hashing, boundary = about.split("\n")
    shallow = (top / boundary).read_text() if (top / boundary).exists() else ""
    link.tell("rename", "../repository", ".git")
    sent_shallow, _, sent = link.call("read", _TIPS)[0].decode().partition(";")
    link.tell("mkdir", ".git/objects/pack")
    _send_objects(link, top, tips, sent.split() if sent_shallow == shallow else [])
    link.tell("write", ".git/gates-refs", "".join(f"{line}\n" for line in refs))
    link.tell("write", ".git/shallow", shallow)
    argv = ["sh", "-c", script("repository"), "sh", head, branch, hashing]
    status, said = link.quietly(link.command(argv, link.tree, timeout=600))
    if status != 0:
        link.tell("remove", ".git")
        raise BoxError(
            "sync:git", f"git failed on {link.name}: {said}; fix that, or give the job `git: false`"
        )
    link.tell("write", _TIPS, f"{shallow};{' '.join(tips)}")


def _send_objects(link: Link, top: Path, tips: list[str], sent: list[str]) -> None:
    revisions = "\n".join([*tips, *(f"^{tip}" for tip in sent), ""]).encode()
    if objects := git.Call(top, "rev-list", "--objects", "--ignore-missing", "--stdin").output(revisions):
        with tempfile.TemporaryDirectory() as folder:
            # Git builds a pack in its object folder, and cannot move it to another file system.
            own = git.text(top, "rev-parse", "--path-format=absolute", "--git-path", "objects")
            env = {"GIT_OBJECT_DIRECTORY": folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES": own}
            git.Call(top, "pack-objects", "-q", f"{folder}/pack", env=env).output(objects)
            for file in sorted(Path(folder).glob("pack-*"), reverse=True):  # an index after its pack
                send_file(link, file, os.path.join(".git/objects/pack", file.name))


def _maybe(top: Path, *args: str) -> str:
    try:
        return git.text(top, *args)
    except git.GitError:
        return ""
