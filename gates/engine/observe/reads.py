"""Turn a run's notes into `Reads`: leave out what tools keep for themselves, and what the run itself made."""

from __future__ import annotations

import functools
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from gates.engine.commands import environment, programs
from gates.engine.commands.launch import Launch
from gates.engine.observe import notes, watching
from gates.engine.observe.model import ANY_VARIABLE, Reads
from gates.engine.observe.notes import Notes
from gates.formats import textfile
from gates.repo.stamps import is_since
from gates.repo.tree import TOOL_MADE, is_tool_made

_NODE_SOURCE = re.compile(r"\.(?:[cm]?[jt]sx?|vue|svelte)$")
# As pytest clears away its old temporary folders, it looks at the locks of other runs.
_PYTESTS_LOCK = "pytest-of-*/*/.lock"
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]+\b")


def _caches() -> list[str]:
    """The folders outside the project in which tools keep files for themselves."""
    variables = {name.lower(): value for name, value in os.environ.items()}  # npm takes either case
    npm = variables.get("npm_config_cache") or "~/.npm"
    npm_logs = f"{npm}/_logs"  # the rest of its folder holds the programs that `npx` runs
    users = os.getenv("XDG_CACHE_HOME") or "~/.cache"
    return [users, "~/Library/Caches", npm_logs, "/run", str(watching.INSIDE)]


class Places:
    """Gives the paths in notes the names that `Reads` has for them."""

    def __init__(self, root: Path, top: Path, began_ns: int) -> None:
        self._root, self._top, self._began_ns = str(root), f"{top}/", began_ns
        self._temporary = os.path.realpath(tempfile.gettempdir()) + "/"
        self._caches = tuple(os.path.realpath(os.path.expanduser(folder)) + "/" for folder in _caches())
        self._real = functools.cache(os.path.realpath)
        self._is_tools = functools.cache(self._belongs_to_a_tool)

    def names(self, paths: Iterable[str]) -> set[str]:
        return set(filter(None, map(self.name, paths)))

    def name(self, path: str) -> str | None:
        """None for a path that no verdict should rest on."""
        path = self.absolute(path)
        if f"{path}/".startswith(self._top):
            return None if self._is_tools(path) else os.path.relpath(path, self._root)
        if f"{path}/".startswith(self._caches) or self._top.startswith(path.rstrip("/") + "/"):
            return None
        if "/__pycache__/" in path or path.endswith(("/site-packages", "/dist-packages")):
            return None
        return None if self.is_temporary(path) else path

    def absolute(self, path: str) -> str:
        """Links on the way are followed only where they lead into the repository from outside it."""
        path = self._real(path) if "/../" in path else os.path.normpath(path)
        if not path.startswith(self._top):
            folder, name = os.path.split(path)
            return os.path.join(self._real(folder), name)
        return path

    def is_temporary(self, path: str) -> bool:
        """It is in the temporary folder, and is not a file that was there before the run."""
        if path.startswith(self._top) or not f"{path}/".startswith(self._temporary):
            return False
        if path.startswith(self._temporary + "gates-") or Path(path).match(_PYTESTS_LOCK):
            return True
        if not os.path.isfile(path):
            return True
        return is_since(os.stat(path).st_ctime_ns, self._began_ns)

    def _belongs_to_a_tool(self, path: str) -> bool:
        folder, name = os.path.split(path)
        if not path.startswith(self._top):
            return False
        return name in TOOL_MADE or (name.startswith(".") and is_tool_made(path)) or self._is_tools(folder)


def from_notes(
    taken: Notes,
    places: Places,
    root: Path,
    top: Path,
    how: Launch,
    named: programs.Named,
    is_claimed: Callable[[str], object],
) -> Reads:
    """`named` is what the command's text names. `is_claimed` says what its key holds already."""
    made, made_first = places.names(taken.of(notes.WRITTEN)), places.names(taken.written_first)
    opened = places.names(taken.of(notes.READ, notes.IMPORTED)) - made_first
    used = opened | (places.names(taken.of(notes.STATUS)) - made)
    files = {path for path in used if os.path.isfile(root / path)}
    if taken.of(notes.NODE):
        files |= _manifests_above(root, files)
    absent = {path for path in used - files if path not in made}
    probed = (places.names(taken.of(notes.PROBED)) - made) | absent
    listed = {path for path in places.names(taken.of(notes.LISTED)) - made if os.path.isdir(root / path)}

    started, odd_ones = _programs(taken, places, how, root)
    files |= odd_ones
    git = taken.git_use(top, any(os.path.basename(program) == "git" for program in named.programs))
    if any(places.absolute(path).startswith(f"{top}/.git/") for path in taken.of(notes.READ)):
        git = "history"
    noticed = places.names(taken.asked_by_project(notes.PROBED)) - made
    noticed |= {f"{folder}/" for folder in places.names(taken.asked_by_project(notes.LISTED)) - made}
    claimed = set(filter(is_claimed, files))
    by_project = _variables(taken, root, files)
    by_libraries = taken.of(notes.VARIABLE) - by_project
    if ANY_VARIABLE in by_project or taken.of(notes.NODE):  # Node's observer sees no variables
        by_libraries.add(ANY_VARIABLE)
    return Reads(
        files=sorted(files - claimed),
        claimed=sorted(claimed),
        listed=sorted(listed),
        probed=_by_folder(root, probed - files),
        modules=_by_folder(root, places.names(taken.of(notes.MODULE))),
        noticed=sorted(path for path in noticed if os.path.lexists(root / path)),
        made=sorted(path for path in made if os.path.lexists(root / path)),
        programs=sorted(started),
        packages=sorted(folder.removeprefix(f"{root}/") for folder in taken.of(notes.PACKAGES)),
        variables=sorted(filter(environment.is_incidental, by_project)),
        git=git,
        has_unobserved=_has_unobserved(taken, named, how),
        is_complete=_is_complete(taken, named.programs) and not named.hiding,
        project_variables=sorted(by_project),
        library_variables=sorted(by_libraries),
    )


def _programs(taken: Notes, places: Places, how: Launch, root: Path) -> tuple[set[str], set[str]]:
    """The words that name what was started, and the files of those that no plain word can name."""
    words, files = set(), set()
    for program in taken.of(notes.PROGRAM):
        if "/" not in program:
            words.add(program)
        elif not places.is_temporary(path := places.absolute(program)):
            word = "./" + os.path.relpath(path, how.cwd) if Path(path).is_relative_to(root) else path
            if programs.words(word) == {word}:
                words.add(word)
            else:
                files |= places.names([path])
    for script in taken.of(notes.SCRIPT):
        folders = how.env.get("PATH", "").split(":")
        for word in programs.words(script):
            found = programs.locate(word, how.cwd, folders)
            if found and not places.is_temporary(found):
                words.add(word)
    return words, files


def _has_unobserved(taken: Notes, named: programs.Named, how: Launch) -> bool:
    """Whether a Python or a Node ran that took no notes."""
    if named.hiding or watching.is_off(how.env):
        return True
    if any(map(programs.hiding, taken.of(notes.SCRIPT, notes.COMMAND_LINE))):
        return True
    if any(map(programs.is_python, named.programs)) and not taken.of(notes.PYTHON):
        return True
    folders = how.env.get("PATH", "").split(":")
    unwatched = (programs.locate(name, how.cwd, folders) for name in taken.of(notes.UNWATCHED))
    return any(program and programs.is_observable(program) for program in unwatched)


def _is_complete(taken: Notes, named: Collection[str]) -> bool:
    if taken.of(notes.PROGRAM) or not taken.of(notes.PYTHON, notes.NODE):
        return False
    return all(map(programs.is_observable, named))


def _variables(taken: Notes, root: Path, files: Iterable[str]) -> set[str]:
    """A read from `process.env` or a copy of `os.environ` is not seen, so what the source names counts."""
    names = taken.asked_by_project(notes.VARIABLE)
    for path in files:
        sign = "environ" if path.endswith(".py") else "env" if _NODE_SOURCE.search(path) else None
        if sign and not path.startswith("/") and sign in (text := textfile.load_if_any(root / path)):
            names.update(_VARIABLE.findall(text))
    return names


def _manifests_above(root: Path, files: Iterable[str]) -> set[str]:
    folders = {str(above) for path in files if _NODE_SOURCE.search(path) for above in Path(path).parents}
    manifests = {os.path.normpath(f"{folder}/package.json") for folder in folders}
    return {path for path in manifests if os.path.isfile(root / path)}


def _by_folder(root: Path, paths: Iterable[str]) -> dict[str, list[str]]:
    """A path below a folder that is not there stands for that folder, which must appear first."""
    is_folder = functools.cache(lambda folder: os.path.isdir(root / folder))
    names = defaultdict(set)
    for path in paths:
        folder, name = os.path.split(path)
        while not is_folder(folder):
            folder, name = os.path.split(folder)
        if name not in ("", ".", ".."):
            names[folder or "."].add(name)
    return {folder: sorted(names[folder]) for folder in sorted(names)}
