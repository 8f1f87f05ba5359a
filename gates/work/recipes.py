"""The project's files that a command line uses: directly, or through a shell script, make, just or npm."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from gates.engine.tools import RECIPES

_LAUNCHER = (
    r"(?:exec|source|(?:ba|z)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|php|uv run|then|do|\$[({]\w+[)}])"
)
_STARTED = re.compile(
    rf"(?:^[ \t]*[@+-]*(?:\. )?|[;&|(!]|(?<![\w.-]){_LAUNCHER}(?: +-\w+)*? )"
    r"""(?=[ \t]*(?:\w+=\S*[ \t]+)*(?P<module>-m[ \t]+)?["']?(?P<name>[\w./][\w./+@-]*))""",
    re.M,
)
_GIVEN = re.compile(
    r"(?<!\S)(?:--[\w-]*config[\w-]*|--rcfile|--ignore-path|(?:make|just) -f"
    r"|-c(?= \S+\.(?:ini|toml|cfg|json|ya?ml)))"
    r"""[ =]["']?([\w./][\w./+@-]*)"""
)
_FOLDER = re.compile(r"""(?<![\w-])(?:cd|-C|--prefix|--cwd|--dir|--directory)[ =]["']?([\w./][\w./+@-]*)""")
_TARGET = re.compile(r"^@?([^\s:=#][^:=\n]*):(?!=)(.*(?:\n+[ \t].*)*)", re.M)
_WORD = re.compile(r"[\w:./@-]+")
_TASK_FILES = {"nox": "noxfile.py", "invoke": "tasks.py", "inv": "tasks.py", "rake": "Rakefile"}
_SHELL = re.compile(r"#!.*\b(?:ba|z)?sh\b")
_READ_BYTES = 1 << 20


class Use(NamedTuple):
    how: Literal["script", "module", "setting"]
    path: str  # a module's has no extension


def uses(root: Path, line: str, cwd: str) -> set[Use]:
    """It reads words and runs nothing, so a name that a script computes is not found."""
    found: set[Use] = set()
    pending, seen = [(line, os.path.normpath(cwd))], set[tuple[str, str]]()
    while pending:
        if (item := pending.pop()) in seen:
            continue
        seen.add(item)
        text, start = item
        for folder in {start, *(_within(start, name) for name in _FOLDER.findall(text))}:
            if (root / folder).is_dir() and not os.path.isabs(folder) and folder.count("..") < 4:
                fresh = set(_named(text, folder)) - found
                found |= fresh
                scripts = (_shell_script(root / use.path) for use in fresh if use.how == "script")
                pending += [(more, folder) for more in (*scripts, *_recipes(root / folder, text)) if more]
    return found


def _named(text: str, folder: str) -> Iterator[Use]:
    for match in _STARTED.finditer(text):
        yield Use("module" if match["module"] else "script", _within(folder, match["name"]))
    for name in (*_GIVEN.findall(text), *filter(None, map(_TASK_FILES.get, _WORD.findall(text)))):
        yield Use("setting", _within(folder, name))


def _recipes(folder: Path, text: str) -> Iterator[str]:
    """The commands of the targets that the text names, and of those that they name in turn."""
    words = _WORD.findall(text)
    for file in {folder / name for word in words for name in RECIPES.get(word, ())}:
        targets = _scripts(_head(file)) if file.suffix == ".json" else _targets(_head(file))
        wanted = [word for word in words if word in targets]
        if not wanted and file.suffix != ".json":
            wanted = [name for name in targets if not name.startswith(".")][:1]
        while wanted:
            name = wanted.pop()
            if commands := targets.pop(name, ""):
                yield commands
                wanted += [f"pre{name}", f"post{name}", *_WORD.findall(commands)]


def _targets(text: str) -> dict[str, str]:
    """The `:` keeps a target's first prerequisite from being read as a command."""
    found: dict[str, str] = {}
    for names, commands in _TARGET.findall(text):
        for name in names.split():
            found[name] = f"{found.get(name, '')}: {commands}\n"
    return found


def _scripts(text: str) -> dict[str, str]:
    try:
        return {name: str(command) for name, command in json.loads(text)["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _shell_script(file: Path) -> str:
    text = _head(file)
    return text if file.suffix == ".sh" or _SHELL.match(text) else ""


def _head(file: Path) -> str:
    if not os.path.isfile(file):
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        return opened.read(_READ_BYTES)


def _within(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name))
