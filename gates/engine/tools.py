"""The identity of the programs that a command runs, and of the packages installed for them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from gates.digests import Digests, Stamp, digest
from gates.engine.commands import Setting
from gates.engine.sources import Sources

T = TypeVar("T")

_WORD = re.compile(r"[\w./+@-]+")
_SCRIPT = re.compile(r".*\.(py|sh|bash|[cm]?[jt]s|rb|pl|php)")
_SMALL = 1 << 20
# What these start is written in the project's own files.
RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "yarn", "pnpm", "bun"), ("package.json",)),
}
_NODE_STATE = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
# The lines of a RECORD that depend on where and when the package was installed.
_LOCAL_RECORD = re.compile(
    rb"^(\.\./|__editable__|.*(\.pyc|\.pth|direct_url\.json|uv_cache\.json),).*\n", re.M
)
_VERSION_OPTIONS = {"go": "version", **dict.fromkeys(("cargo", "rustc", "node", "ruby", "java"), "--version")}
_ASK_PYTHON = "import sys; print(sys.executable, *sys.path, sep='\\n')"


class _Portable(Digests):
    """Digests that are the same in another checkout, although installers write its path into files."""

    def _read(self, path: str, stamp: Stamp) -> str:
        if not stat.S_ISREG(stamp[0]) or (stamp[3] > _SMALL and not path.endswith("/RECORD")):
            return super()._read(os.path.realpath(path), stamp)
        try:
            content = Path(path).read_bytes().replace(os.fsencode(self._root), b"{root}")
        except OSError:
            return f"unreadable {stamp}"
        return hashlib.sha256(
            _LOCAL_RECORD.sub(b"", content) if path.endswith("/RECORD") else content
        ).hexdigest()


class Tools:
    def __init__(self, sources: Sources) -> None:
        self._sources, self._root = sources, sources.root
        self._digests = _Portable(sources.root, sources.memo("tools"))
        self._seen: dict[object, Any] = {}

    def look_again(self) -> None:
        self._seen.clear()

    def identity(self, words: str, setting: Setting, *, gate: bool) -> dict[str, str]:
        """By path or name. `gate` adds this installation, which is what runs an entry with `uses`."""
        programs = self._programs(words, setting)
        found = self._digests.of(sorted(programs))
        venvs = [folder for folder in setting.folders if (folder / "pyvenv.cfg").exists()][:1]
        pythons = [sys.executable] * gate + [str(venv / "bin" / "python") for venv in venvs]
        for program in programs:
            pythons += _pythons_of(program)
            if _is_launcher(program) and (option := _VERSION_OPTIONS.get(os.path.basename(program))):
                found[f"{program} {option}"] = digest(self._ask([program, option], setting))
        for python in dict.fromkeys(pythons):
            found.update(self._once(("python", python), self._python_packages, python, setting))
        for folder in setting.folders:
            if folder.name == "node_modules" and folder.is_dir():
                found.update(self._once(folder, self._node_packages, folder))
        for folder_name in filter(None, setting.env.get("PYTHONPATH", "").split(":")):
            found.update(self._linked(setting.cwd / folder_name))
        return {path.replace(f"{self._root}/", ""): value for path, value in sorted(found.items())}

    def _once(self, key: object, find: Callable[..., T], *args: object) -> T:
        if key not in self._seen:
            self._seen[key] = find(*args)
        found: T = self._seen[key]
        return found

    def _programs(self, text: str, setting: Setting) -> set[str]:
        """Every word that names a program or a script, wherever it stands: one too many costs only a miss."""
        found: set[str] = set()
        texts, seen = [text], set[str]()
        while texts:
            for word in set(_WORD.findall(texts.pop())) - seen:
                seen.add(word)
                path = _find(word, setting.cwd, setting.env)
                if path and path not in found:
                    found.add(path)
                    texts.append(self._started_by(path, setting.cwd))
        return found

    def _started_by(self, program: str, cwd: Path) -> str:
        """Text that names what the program starts in turn."""
        first = _head(program)
        interpreter = first[2:] if first.startswith("#!") else ""
        if recipes := RECIPES.get(os.path.basename(program)):
            return " ".join([interpreter, *(_head(str(cwd / recipe), _SMALL) for recipe in recipes)])
        is_shell = program.endswith(".sh") or re.search(r"\b(ba|z)?sh\b", interpreter)
        return _head(program, _SMALL) if is_shell and program.startswith(f"{self._root}/") else interpreter

    def _python_packages(self, python: str, setting: Setting) -> dict[str, str]:
        prefix = Path(python).parent.parent
        if "include-system-site-packages = false" in _head(str(prefix / "pyvenv.cfg"), _SMALL):
            real, *folders = python, *map(str, prefix.glob("lib/*/site-packages"))
        else:
            real, *folders = self._ask([python, "-c", _ASK_PYTHON], setting).split("\n")
        found = self._digests.of([real])
        for folder in folders:
            if folder.endswith("-packages") and os.path.isdir(folder):
                found.update(self._once(folder, self._site_packages, folder))
        return found

    def _site_packages(self, folder: str) -> dict[str, str]:
        names = sorted(set(os.listdir(folder)) - {"__pycache__"})
        records = [f"{folder}/{name}/RECORD" for name in names if name.endswith(".dist-info")]
        loose = [f"{folder}/{name}" for name in names if name.endswith((".pth", ".py", ".egg-link"))]
        found = {folder: digest(names), **self._digests.of(records + loose)}
        for path in loose:
            if not path.endswith(".py") or "/__editable__" in path:
                # An editable install names its source folder on a line, or in quotes.
                for source in re.findall(r"""(?m)(?:^|['"])(/[^'"\n]+)(?:$|['"])""", _head(path, _SMALL)):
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
        return self._once(source, self._folder_digest, source)

    def _folder_digest(self, source: Path) -> dict[str, str]:
        from gates.tree import Tree

        files = sorted(f"{source}/{path}" for path in Tree(source, ".").stamp_of)
        return {str(source): digest(self._digests.of(files))}

    def _ask(self, argv: list[str], setting: Setting) -> str:
        return self._once((*argv, setting.cwd), _answer, argv, setting)


def _answer(argv: list[str], setting: Setting) -> str:
    try:
        done = subprocess.run(
            argv, cwd=setting.cwd, env=setting.env, input=b"", capture_output=True, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return os.urandom(8).hex()  # what cannot be identified never matches a stored key
    return os.fsdecode(done.stdout)


def _find(word: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    if word.startswith("-"):
        return None
    if "/" in word or _SCRIPT.fullmatch(word):
        path = os.path.normpath(os.path.join(cwd, word))
        if os.path.isfile(path) and (_SCRIPT.fullmatch(word) or os.access(path, os.X_OK)):
            return path
    return None if "/" in word else on_path(word, env.get("PATH", "").split(":"), cwd)


def on_path(name: str, folders: Iterable[str], cwd: Path) -> str | None:
    paths = (os.path.join(cwd, folder, name) for folder in folders)
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def _pythons_of(program: str) -> list[str]:
    """The interpreter whose packages the program may load. A script's own is found by its `#!` line."""
    if re.fullmatch(r"(python|pypy)[\d.]*", os.path.basename(program)):
        return [program]
    beside = os.path.join(os.path.dirname(program), "python3")
    return [beside] if _is_launcher(program) and os.path.exists(beside) else []


def _is_launcher(program: str) -> bool:
    """A version manager's stand-in, whose own content says nothing of the version that it starts."""
    folder, name = os.path.split(program)
    return name in ("cargo", "rustc") or folder.endswith(("/shims", "/.volta/bin"))


def _head(path: str, size: int = 0) -> str:
    """The first line, or the first `size` bytes."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read(size) if size else file.readline(256))
    return ""


def _node_folders(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("@") and entry.is_dir():
                yield from _node_folders(entry.path)
            elif not entry.name.startswith("."):
                yield entry
