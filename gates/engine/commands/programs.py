"""The one answer to "what does this command run?". It reads the command's text, and runs nothing.

It follows `cd`, the project's shell scripts, and the recipes of make, just and npm. `started` gives what
surely runs, for callers that must accuse no honest file. `possibly_used` gives all that might, for the
cache, where one too many costs only a miss. A name that a script computes is found by neither.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from gates.engine.commands import recipes
from gates.formats import textfile

# A cache hit loads this module, so each expression is compiled only when it is used.
_WORD = r"[\w./+@-]+"
_FILE_NAME = r"[\w./][\w./+@-]*"
_SCRIPT_NAME = r".*\.(py|sh|bash|[cm]?[jt]s|rb|pl|php)"
_SHELL = r"\b(?:ba|z)?sh\b"
# These start the file that follows them. A variable may hold any of them.
_INTERPRETER = r"\.|source|exec|(?:ba|z)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|php|\$.+"
_CHANGE_OF_FOLDER = rf"""(?<![\w-])(?:cd|-C|--prefix|--cwd|--dir|--directory)[ =]["']?({_FILE_NAME})"""
_CONFIG_OPTION = (
    r"(?<!\S)(?:--[\w-]*config[\w-]*|--rcfile|--ignore-path|(?:make|just) -f"
    r"|-c(?= \S+\.(?:ini|toml|cfg|json|ya?ml)))"
    rf"""[ =]["']?({_FILE_NAME})"""
)
_PERMISSION_MODEL = r"--(?:experimental-)?permission(?![\w-])"
# -I, -E and -S, by themselves or among Python's other options.
_ISOLATED_PYTHON = r"\b(?:python|pypy)[\d.]*(?: +-[bBdiOPqRsuvx]+| +-[WX] *\S+)* +-[bBdiOPqRsuvx]*[IES]"
_HIDING = (
    r"\b(PYTHONPATH|NODE_OPTIONS)=(?![^\n;]*\$[{(]?\1)"
    rf"|{_ISOLATED_PYTHON}|\benv -i\b|{_PERMISSION_MODEL}"
)
_TASK_FILES = {"nox": "noxfile.py", "invoke": "tasks.py", "inv": "tasks.py", "rake": "Rakefile"}
_MAX_FOLDERS_UP = 3


How = Literal["script", "module", "setting"]


class Use(NamedTuple):
    how: How
    path: str  # from the project's root; a module's has no extension


class Named(NamedTuple):
    programs: set[str]  # absolute paths, of scripts too
    settings: set[str]  # absolute paths of the config files that options name
    words: set[str]
    hiding: set[str]  # the pieces of its text that keep a Python or a Node from being observed


def words(text: str) -> set[str]:
    """All in it that could name a program or a file."""
    return set(re.findall(_WORD, text))


def on_path(name: str, folders: Iterable[str], cwd: Path) -> str | None:
    for folder in folders:
        path = os.path.join(cwd, folder, name)
        if os.access(path, os.X_OK) and os.path.isfile(path):
            return path
    return None


def started(root: Path, command: str, cwd: str) -> set[Use]:
    """The scripts and modules that it starts, and the config files that it hands to tools. They need not exist."""
    found: set[Use] = set()

    def read(text: str, folder: Path) -> Iterator[str]:
        for how, name in _uses_in(text):
            path = os.path.normpath(folder / name)
            found.add(Use(how, os.path.relpath(path, root)))
            if how == "script":
                yield _shell_script(path)
        yield from recipes.named_in(text, folder)

    _follow(command, root / cwd, read)
    return found


def possibly_used(root: Path, command: str, cwd: Path, path_folders: Sequence[str]) -> Named:
    """All that any word names, wherever that word stands."""
    found = Named(set(), set(), set(), set())
    asked: set[tuple[str, Path]] = set()

    def read(text: str, folder: Path) -> Iterator[str]:
        found.hiding.update(hiding(text))
        if "-" in text:
            found.settings.update(
                os.path.normpath(folder / name) for name in re.findall(_CONFIG_OPTION, text)
            )
        for word in words(text):
            if (word, folder) in asked:
                continue
            asked.add((word, folder))
            found.words.add(word)
            if program := locate(word, folder, path_folders):
                found.programs.add(program)
                yield _interpreter_of(program)
                for name in recipes.FILES.get(os.path.basename(program), ()):
                    yield textfile.load_if_any(folder / name)
                if program.startswith(f"{root}/"):
                    yield _shell_script(program)

    _follow(command, cwd, read)
    return found


def hiding(text: str) -> list[str]:
    """The pieces of it that keep a Python or a Node from being observed."""
    return [match[0] for match in re.finditer(_HIDING, text)]


def uses_permission_model(text: str) -> bool:
    """Node's, under which it refuses to load the observer."""
    return bool(re.search(_PERMISSION_MODEL, text))


def is_python(program: str) -> bool:
    return bool(re.fullmatch(r"(python|pypy)[\d.]*", os.path.basename(program)))


def is_observable(program: str) -> bool:
    """Whether it is Python or Node, or one of their scripts."""
    if is_python(program) or os.path.basename(program) in ("node", "env"):
        return True
    return program.endswith((".py", "js")) or bool(re.search("python|node", _interpreter_of(program)))


def _follow(command: str, cwd: Path, read: Callable[[str, Path], Iterable[str]]) -> None:
    """Have `read` take each text in each folder where it may run. It returns the texts that this one leads to."""
    waiting = [(command, Path(os.path.normpath(cwd)))]
    seen = set(waiting)
    while waiting:
        text, start = waiting.pop()
        for folder in _folders_entered(text, start):
            new = {(more, folder) for more in read(text, folder) if more} - seen
            seen |= new
            waiting += new


def _folders_entered(text: str, start: Path) -> set[Path]:
    folders = {start}
    for name in re.findall(_CHANGE_OF_FOLDER, text):
        if not os.path.isabs(name) and name.count("..") <= _MAX_FOLDERS_UP:
            # Without resolving it, a link that leads back would make the path longer for ever.
            folder = Path(os.path.normpath(start / name))
            if folder.is_dir() and folder.resolve() != start.resolve():
                folders.add(folder)
    return folders


def _uses_in(text: str) -> Iterator[tuple[How, str]]:
    from gates.catalog import shell  # a cache hit parses no shell

    for command in shell.commands(text):
        if re.fullmatch(_FILE_NAME, command[0]):
            yield "script", command[0]
        for index, word in enumerate(command):
            is_interpreter = re.fullmatch(_INTERPRETER, os.path.basename(word)) and (
                word != "." or index == 0
            )
            if is_interpreter or command[index - 1 : index + 1] == ["uv", "run"]:
                yield from _given_to_interpreter(command[index + 1 :])
    for name in re.findall(_CONFIG_OPTION, text):
        yield "setting", name
    for word in words(text) & _TASK_FILES.keys():
        yield "setting", _TASK_FILES[word]


def _given_to_interpreter(arguments: Sequence[str]) -> Iterator[tuple[How, str]]:
    option = ""
    for argument in arguments:
        if argument.startswith("-"):
            option = argument
            continue
        if option == "-m":
            yield "module", argument
        else:  # a file's name, or after `-c` a whole command
            yield from _uses_in(argument)
        return


def locate(word: str, cwd: Path, path_folders: Sequence[str]) -> str | None:
    if word.startswith("-"):
        return None
    is_script = re.fullmatch(_SCRIPT_NAME, word)
    if is_script or "/" in word:
        path = os.path.normpath(os.path.join(cwd, word))
        if os.path.isfile(path) and (is_script or os.access(path, os.X_OK)):
            return path
    return None if "/" in word else on_path(word, path_folders, cwd)


def _interpreter_of(program: str) -> str:
    """What follows `#!` on its first line."""
    with contextlib.suppress(OSError), open(program, "rb") as file:
        if (line := file.readline(256)).startswith(b"#!"):
            return os.fsdecode(line[2:])
    return ""


def _shell_script(path: str) -> str:
    """Its text, if it is one."""
    if os.path.isfile(path) and (path.endswith(".sh") or re.search(_SHELL, _interpreter_of(path))):
        return textfile.load_if_any(Path(path))
    return ""
