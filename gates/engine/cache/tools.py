"""The identity of the programs that a command runs, and of the packages installed for them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from gates.engine.commands import programs
from gates.engine.commands.launch import Launch
from gates.engine.tree_view import TreeView
from gates.repo.digests import Digests, digest
from gates.repo.stamps import MODE, SIZE, Stamp
from gates.repo.tree import Tree

_SMALL = 1 << 20
_NODE_STATE = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
# The lines of a RECORD that depend on where and when the package was installed.
_LOCAL_RECORD = re.compile(
    rb"^(\.\./|__editable__|.*(\.pyc|\.pth|direct_url\.json|uv_cache\.json),).*\n", re.M
)
_VERSION_OPTIONS = {"go": "version", **dict.fromkeys(("cargo", "rustc", "node", "ruby", "java"), "--version")}
_ASK_PYTHON = "import sys; print(sys.executable, *sys.path, sep='\\n')"


class _PortableDigests(Digests):
    """Digests that are the same in another folder, although installers write its path into files."""

    def _read(self, path: str, stamp: Stamp) -> str:
        if not stat.S_ISREG(stamp[MODE]) or (stamp[SIZE] > _SMALL and not path.endswith("/RECORD")):
            return super()._read(os.path.realpath(path), stamp)
        try:
            content = Path(path).read_bytes()
        except OSError:
            return f"unreadable {stamp}"
        # A script's own Python counts as a tool by itself.
        beside = b"#!" + os.fsencode(os.path.dirname(path))
        content = content.replace(beside, b"#!{bin}", 1).replace(os.fsencode(self._root), b"{root}")
        return hashlib.sha256(
            _LOCAL_RECORD.sub(b"", content) if path.endswith("/RECORD") else content
        ).hexdigest()


class Tools:
    def __init__(self, view: TreeView) -> None:
        self._view = view
        self._root = view.root
        self._digests = _PortableDigests(view.root, view.memo("programs"))

    def named(self, command: str, how: Launch) -> programs.Named:
        folders = how.env.get("PATH", "").split(":")
        find = partial(programs.possibly_used, self._root, command, how.cwd, folders)
        return self._view.derived(("named", command, how.cwd, *folders), find)

    def digests(self, paths: Sequence[str]) -> dict[str, str]:
        return self._digests.of(paths)

    def packages(self, folder: str) -> dict[str, str]:
        """Of one site-packages folder."""
        path = os.path.join(self._root, folder)
        if not os.path.isdir(path):
            return {}
        return self._relative(self._view.derived(("site", path), partial(self._site_packages, path)))

    def identity(self, command: str, how: Launch, *, gate: bool) -> dict[str, str]:
        """By path or name. `gate` adds this installation, which is what runs an entry with `uses`."""
        started = self.named(command, how).programs
        found = self._digests.of(sorted(started))
        for program in filter(_is_shim, started):
            if option := _VERSION_OPTIONS.get(os.path.basename(program)):
                found[f"{program} {option}"] = digest(self._ask([program, option], how))
        for python in _pythons(started, how, gate):
            found |= self._view.derived(("python", python), partial(self._python_packages, python, how))
        for folder in how.folders:
            if folder.name == "node_modules" and folder.is_dir():
                found |= self._view.derived(("node", folder), partial(self._node_packages, folder))
        for folder_name in filter(None, how.env.get("PYTHONPATH", "").split(":")):
            found |= self._linked(how.cwd / folder_name)
        return self._relative(found)

    def _relative(self, found: dict[str, str]) -> dict[str, str]:
        return {path.replace(f"{self._root}/", ""): value for path, value in sorted(found.items())}

    def _python_packages(self, python: str, how: Launch) -> dict[str, str]:
        prefix = Path(python).parent.parent
        if "include-system-site-packages = false" in _head(str(prefix / "pyvenv.cfg")):
            real, *folders = python, *map(str, prefix.glob("lib/*/site-packages"))
        else:
            real, *folders = self._ask([python, "-c", _ASK_PYTHON], how).split("\n")
        found = self._digests.of([real])
        for folder in folders:
            if folder.endswith("-packages") and os.path.isdir(folder):
                found.update(self._view.derived(("site", folder), partial(self._site_packages, folder)))
        return found

    def _site_packages(self, folder: str) -> dict[str, str]:
        names = sorted(set(os.listdir(folder)) - {"__pycache__"})
        records = [f"{folder}/{name}/RECORD" for name in names if name.endswith(".dist-info")]
        loose = [f"{folder}/{name}" for name in names if name.endswith((".pth", ".py", ".egg-link"))]
        found = {folder: digest(names), **self._digests.of(records + loose)}
        for path in loose:
            if not path.endswith(".py") or "/__editable__" in path:
                # An editable install names its source folder on a line, or in quotes.
                for source in re.findall(r"""(?m)(?:^|['"])(/[^'"\n]+)(?:$|['"])""", _head(path)):
                    found.update(self._linked(Path(source)))
        return found

    def _node_packages(self, folder: Path) -> dict[str, str]:
        packages = list(_node_folders(str(folder)))
        manifests = [f"{package.path}/package.json" for package in packages]
        listed = self._digests.of(sorted(manifests) + [f"{folder}/{name}" for name in _NODE_STATE])
        found = {str(folder): digest([(os.path.relpath(p, folder), d) for p, d in listed.items()])}
        for package in packages:
            if package.is_symlink() and "/node_modules/" not in os.path.realpath(package):
                found.update(self._linked(Path(package)))
        return found

    def _linked(self, source: Path) -> dict[str, str]:
        """Code that is installed by a link, from outside the project, changes without an install."""
        source = source.resolve()
        if source.is_relative_to(self._root) or self._root.is_relative_to(source):
            return {}
        if not source.is_dir():
            return self._digests.of([str(source), f"{source}.py"])
        return self._view.derived(("linked", source), partial(self._folder_digest, source))

    def _folder_digest(self, source: Path) -> dict[str, str]:
        files = sorted(f"{source}/{path}" for path in Tree(source, ".").stamp_of)
        digests = {path.removeprefix(f"{source}/"): value for path, value in self._digests.of(files).items()}
        return {str(source): digest(digests)}

    def _ask(self, argv: list[str], how: Launch) -> str:
        return self._view.derived((*argv, how.cwd), partial(_answer, argv, how))


def _answer(argv: list[str], how: Launch) -> str:
    try:
        done = subprocess.run(
            argv, cwd=how.cwd, env=how.env, input=b"", capture_output=True, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return os.urandom(8).hex()  # what cannot be identified never matches a stored key
    return os.fsdecode(done.stdout)


def _pythons(started: Iterable[str], how: Launch, gate: bool) -> set[str]:
    """The interpreters whose packages the command may load. A script's own is among `started`, by its `#!` line."""
    pythons = {sys.executable} if gate else set()
    venvs = [folder for folder in how.folders if (folder / "pyvenv.cfg").exists()]
    if venvs:
        pythons.add(str(venvs[0] / "bin" / "python"))
    for program in started:
        beside = os.path.join(os.path.dirname(program), "python3")
        if programs.is_python(program):
            pythons.add(program)
        elif _is_shim(program) and os.path.exists(beside):
            pythons.add(beside)
    return pythons


def _is_shim(program: str) -> bool:
    """A version manager's stand-in, whose own content says nothing of the version that it starts."""
    folder, name = os.path.split(program)
    return name in ("cargo", "rustc") or folder.endswith(("/shims", "/.volta/bin"))


def _head(path: str) -> str:
    """The start of a file that an installer wrote. Such a file holds paths, so it is read as a path is."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read(_SMALL))
    return ""


def _node_folders(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("@") and entry.is_dir():
                yield from _node_folders(entry.path)
            elif not entry.name.startswith("."):
                yield entry
