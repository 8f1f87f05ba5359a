"""Every call to git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from gates.errors import GatesError

# What git sets for a hook to name its repository (`git rev-parse --local-env-vars`), and the identity of
# the commit under way. A command that inherits them acts on that repository from any folder.
HOOK_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR", "CONFIG", "CONFIG_PARAMETERS", "DIR", "GRAFT_FILE"),
        *("IMPLICIT_WORK_TREE", "INDEX_FILE", "INTERNAL_SUPER_PREFIX", "NO_REPLACE_OBJECTS"),
        *("OBJECT_DIRECTORY", "PREFIX", "REFLOG_ACTION", "REPLACE_REF_BASE", "SHALLOW_FILE", "WORK_TREE"),
    )
)
_COMMIT_VARIABLES = frozenset(("GIT_AUTHOR_DATE", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_NAME", "GIT_EDITOR"))


class GitError(GatesError):
    def __init__(self, message: str, git_status: int | None = None) -> None:
        super().__init__(message)
        self.git_status = git_status  # what git itself exited with


def without_hook_variables(env: Mapping[str, str]) -> dict[str, str]:
    dropped = HOOK_VARIABLES | _COMMIT_VARIABLES if "GIT_INDEX_FILE" in env else HOOK_VARIABLES
    return {name: value for name, value in env.items() if name not in dropped}


class Call:
    """A git command that runs while the caller does something else. It never refreshes the user's index."""

    def __init__(self, cwd: Path, *args: str, env: Mapping[str, str] | None = None) -> None:
        self._args = args
        self._process = subprocess.Popen(
            ["git", *args],
            cwd=cwd,
            env={**without_hook_variables(os.environ), "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def output(self, stdin: bytes = b"") -> bytes:
        out, err = self._process.communicate(stdin)
        if status := self._process.returncode:
            said = err.decode(errors="replace").strip()
            raise GitError(f"`git {' '.join(self._args)}` failed: {said}", status)
        return out

    def paths(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.output()).split("\0")[:-1]


def text(cwd: Path, *args: str, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    return os.fsdecode(Call(cwd, *args, env=env).output(os.fsencode(stdin))).removesuffix("\n")


def toplevel(folder: Path) -> Path:
    try:
        return Path(text(folder, "rev-parse", "--show-toplevel"))
    except GitError as error:
        raise GitError(f"{folder} is not in a usable git repository; run `git init`. {error}") from None


def commit_of(root: Path, ref: str) -> str:
    try:
        return text(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitError:
        toplevel(root)
        raise GitError(
            f"git knows no commit `{ref}`; check the name, or fetch it{if_shallow(root)}"
        ) from None


def merge_base(root: Path, ref: str, other: str = "HEAD") -> str:
    try:
        return text(root, "merge-base", "--end-of-options", ref, other)
    except GitError:
        for name in (ref, other):
            commit_of(root, name)
        raise GitError(f"`{ref}` and `{other}` share no history here{if_shallow(root)}") from None


def if_shallow(root: Path) -> str:
    shallow = text(root, "rev-parse", "--is-shallow-repository") == "true"
    return " (this clone is shallow: run `git fetch --unshallow`)" if shallow else ""


def changed(root: Path, *revisions: str, env: Mapping[str, str] | None = None) -> list[str]:
    """The paths in `git diff REVISIONS`, both sides of a rename included, relative to `root`."""
    return Diff(root, *revisions, env=env).paths()


class Diff(Call):
    """`changed`, while the caller does something else."""

    def __init__(self, root: Path, *revisions: str, env: Mapping[str, str] | None = None) -> None:
        options = ("--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
        super().__init__(root, "diff", *options, *revisions, "--", env=env)
        self._root = root

    def paths(self) -> list[str]:
        names = super().paths()
        if (self._root / ".git").exists():
            return names
        prefix = text(self._root, "rev-parse", "--show-prefix") or "."
        return [os.path.relpath(name, prefix) for name in names]


def commit_index() -> dict[str, str]:
    """The `env` that names the commit under way: `git commit -a` and `git commit PATH` use their own index."""
    index = os.environ.get("GIT_INDEX_FILE")
    return {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}


def staged(root: Path) -> list[str]:
    return changed(root, "--cached", env=commit_index())
