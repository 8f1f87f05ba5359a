"""The files of a commit or of the working tree, as git objects. Nothing is written to the user's repository."""

from __future__ import annotations

import contextlib
import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gates.repo import git
from gates.repo.listing import Listing
from gates.repo.tree import TOOL_MADE

SUBMODULE = "160000"
# What tools leave in a checkout is no part of a change, even before anyone has thought of ignoring it.
_ALSO_IGNORED = (*TOOL_MADE, ".venv")
_PLAIN = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false")


class Blob(NamedTuple):
    mode: str
    id: str


# By path from the project's root. A path elsewhere in the repository starts with `../`.
Files = Mapping[str, Blob]


class Repository:
    """New objects go to a store under `scratch`, which reads through to the repository's own."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.top, self._scratch = root, git.toplevel(root), scratch
        places = git.text(self.top, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        self._git_dir, self._common = map(Path, places.split("\n"))
        self._prefix = "" if root == self.top else f"{root.relative_to(self.top)}/"
        self._up = "../" * self._prefix.count("/")
        self._objects = Path(tempfile.mkdtemp(dir=scratch))
        _alternate(self._objects, self._common / "objects")

    def commit(self, commit: str) -> Files:
        rows = self._call("ls-tree", "-r", "-z", "--full-tree", commit).paths()
        files = {}
        for row in rows:
            columns, _, path = row.partition("\t")
            mode, _, object_id = columns.split()
            files[self.from_root(path)] = Blob(mode, object_id)
        return files

    def working_tree(self) -> Files:
        """With staged, unstaged and untracked changes."""
        index = self._new_index()
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(self._git_dir / "index", index)  # its time stamps spare git reading every file
        settings = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
        self._call(*settings, "add", "--update", index=index).output()
        untracked = self._listing(index).start_untracked()()
        # A nested repository is listed as a folder, and git can record only one that has a commit.
        kept = (path for path in untracked if not path.endswith("/") or _has_commit(self.top / path))
        paths = os.fsencode("".join(f"{path.rstrip('/')}\0" for path in kept))
        self._call(*settings, "update-index", "--add", "--remove", "-z", "--stdin", index=index).output(paths)
        return self._listed(index)

    def index(self, env: Mapping[str, str]) -> Files:
        """What a commit would record now. `env` may name its index."""
        index = self._new_index()
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(env.get("GIT_INDEX_FILE") or self._git_dir / "index", index)
        # `git add -N` puts a file in the index, and not in the tree.
        return self.commit(self._call("write-tree", index=index).output().decode().strip())

    def read(self, files: Files, paths: Iterable[str]) -> dict[str, bytes]:
        """Paths that are not among the files are left out."""
        wanted = [path for path in paths if path in files and files[path].mode != SUBMODULE]
        if not wanted:
            return {}
        stream = self._call("cat-file", "--batch").output(
            "".join(f"{files[p].id}\n" for p in wanted).encode()
        )
        contents, start = {}, 0
        for path in wanted:
            header = stream.index(b"\n", start)
            end = header + 1 + int(stream[start:header].split()[2])
            contents[path], start = stream[header + 1 : end], end + 1
        return contents

    def written(self, files: Files, contents: Mapping[str, bytes]) -> Files:
        changed = dict(files)
        for path, content in contents.items():
            name = self._call("hash-object", "-w", "--stdin").output(content).decode().strip()
            changed[path] = Blob(files[path].mode if path in files else "100644", name)
        return changed

    def patched(self, files: Files, patch: bytes) -> Files:
        """The patch names files from the top of the repository, as `git diff` does."""
        index = self._new_index()
        self._fill(index, files)
        self._call("apply", "--cached", "--ignore-whitespace", index=index).output(patch)
        return self._listed(index)

    def check_out(self, files: Files, commit: str, top: Path, refs: str = "refs/tags") -> Path:
        """Make `top` a repository of its own, which the user's never hears of. Returns the project's root."""
        top.mkdir(parents=True, exist_ok=True)
        is_sha256 = len(commit) == 64 or any(len(blob.id) == 64 for blob in files.values())
        git.text(top, "init", "--quiet", "--template=", *(["--object-format=sha256"] if is_sha256 else []))
        _alternate(top / ".git" / "objects", self._objects)
        if commit:  # there is none before the first
            (top / ".git" / "HEAD").write_text(f"{commit}\n")
        # `git describe` needs the tags.
        tags = self._call("for-each-ref", "--format=%(objectname) %(refname)", refs)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(self._common / "shallow", top / ".git")
        index = top / ".git" / "index"
        self._fill(index, files)
        self._call(*_PLAIN, "checkout-index", "--all", "--force", "--index", index=index, work=top).output()
        (top / ".git" / "packed-refs").write_bytes(tags.output())
        for path, blob in files.items():
            if blob.mode == SUBMODULE and ((source := self.top / self.from_top(path)) / ".git").exists():
                inner = Repository(source, self._scratch)
                inner.check_out(inner.commit(blob.id), blob.id, top / self.from_top(path))
        return top / self._prefix

    def ignored(self) -> list[str]:
        """The files and whole folders that git ignores in the user's checkout, from its top."""
        places = {place.rstrip("/") for place in self._listing().start_ignored()()}
        return sorted(p for p in places if not any(str(parent) in places for parent in Path(p).parents))

    def ignored_by(self, files: Files, paths: Sequence[str]) -> set[str]:
        """Those of the paths, from the top, that git would ignore with the .gitignore files among `files`."""
        if not paths:
            return set()
        work = Path(tempfile.mkdtemp(dir=self._scratch))
        rules = [path for path in files if posixpath.basename(path) == ".gitignore"]
        for path, content in self.read(files, rules).items():
            (work / self.from_top(path)).parent.mkdir(parents=True, exist_ok=True)
            (work / self.from_top(path)).write_bytes(content)
        asked = os.fsencode("".join(f"./{path}\0" for path in paths))
        try:
            found = self._call("check-ignore", "--no-index", "-z", "--stdin", work=work).output(asked)
        except git.GitError:  # its status is 1 if it ignores none
            return set()
        return {path.removeprefix("./") for path in os.fsdecode(found).split("\0")}

    def _call(self, *args: str, index: Path | None = None, work: Path | None = None) -> git.Call:
        """It keeps the user's configuration, so that filters and line ends are those of their checkout."""
        return git.Call(work or self.top, "-c", "core.hooksPath=/dev/null", *args, env=self._env(index, work))

    def _listing(self, index: Path | None = None) -> Listing:
        return Listing(self.top, also_ignore=_ALSO_IGNORED, env=self._env(index, None))

    def _env(self, index: Path | None, work: Path | None) -> dict[str, str]:
        env = {
            "GIT_DIR": str(self._git_dir),
            "GIT_OBJECT_DIRECTORY": str(self._objects),
            "GIT_WORK_TREE": str(work or self.top),
        }
        if index:
            env["GIT_INDEX_FILE"] = str(index)
        return env

    def _new_index(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch)) / "index"

    def _fill(self, index: Path, files: Files) -> None:
        rows = "".join(f"{blob.mode} {blob.id}\t{self.from_top(path)}\0" for path, blob in files.items())
        self._call(*_PLAIN, "update-index", "-z", "--index-info", index=index).output(os.fsencode(rows))

    def _listed(self, index: Path) -> Files:
        entries = self._listing(index).staged()
        return {self.from_root(path): Blob(mode, object_id) for path, mode, object_id in entries}

    def from_root(self, path: str) -> str:
        return path[len(self._prefix) :] if path.startswith(self._prefix) else self._up + path

    def from_top(self, path: str) -> str:
        return posixpath.normpath(self._prefix + path) if self._prefix else path


def with_files_of(files: Files, source: Files, paths: Iterable[str]) -> Files:
    """`files`, with these paths as `source` has them, or gone if it has none."""
    mixed = dict(files)
    for path in paths:
        mixed.pop(path, None)
        if path in source:
            mixed[path] = source[path]
    return mixed


def _has_commit(folder: Path) -> bool:
    return bool(git.text(folder, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"))


def _alternate(objects: Path, other: Path) -> None:
    (objects / "info").mkdir(parents=True, exist_ok=True)
    (objects / "info" / "alternates").write_bytes(os.fsencode(other) + b"\n")
