"""Which test files a command runs: as its runner lists them, or else as its arguments name them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from gates.catalog.discover import environments, suites, tools
from gates.catalog.discover.model import Command
from gates.catalog.discover.project import Folder, listed
from gates.repo import globs

# What makes a runner print its tests and run none. pytest's must override the project's `addopts`.
_LISTING = {
    "pytest": ("--collect-only", "--verbosity=-1", "--rootdir=.", "-p", "no:cacheprovider"),
    "jest": ("--listTests",),
    "vitest": ("list", "--filesOnly"),
}


def test_files(command: Command, folder: Folder) -> frozenset[str]:
    """From the root. It is empty where only a runner that cannot be asked knows."""
    files = listed_by_runner(command, folder) or _by_arguments(command, folder)
    return frozenset(os.path.normpath(os.path.join(folder.name, file)) for file in files)


def listed_by_runner(command: Command, folder: Folder) -> set[str]:
    """From the folder. Nothing if the runner cannot say, as when only tox installs what the tests import."""
    direct = suites.alone(command, folder, "test")
    if not direct or command.tool not in _LISTING:
        return set()
    argv = shlex.split(environments.without_manager(direct.run))  # which would install packages
    if command.tool == "vitest":
        argv = ["vitest", *_LISTING["vitest"], *(word for word in argv[1:] if word != "run")]
    elif command.tool == "jest" or argv[1] == "-m":
        argv += _LISTING[command.tool]
    else:  # a script of the project's own, which might run the tests whatever it is told
        return set()
    done = folder.run(argv, direct.env)
    if done.returncode:
        return set()
    paths = {word.partition("::")[0].removeprefix(f"{folder.path}/") for word in done.stdout.split()}
    return paths.intersection(folder.files)


def _by_arguments(command: Command, folder: Folder) -> set[str]:
    words = [word.partition("::")[0] for word in suites.selection(command) if not word.startswith("-")]
    if command.tool in tools.LOADING_PYTHON:
        return _python_files(command.tool, folder, words)
    named = globs.select(words, folder.files)
    if command.tool in tools.REPORTING:
        return {file for file in named if re.search(suites.SCRIPT_FILE, file)}
    return set(words).intersection(named)


def _python_files(runner: str, folder: Folder, words: Sequence[str]) -> set[str]:
    """A file that is named runs whatever it is called. In a folder, only those with a test's name do."""
    paths = [path for word in words for path in _as_paths(word)]
    named = {path for path in paths if path in folder.files and "def test" in folder.text(path)}
    searched = [path for path in paths if (folder.path / path).is_dir()]
    if not named and not searched:
        searched = (_testpaths(folder) if runner == "pytest" else []) or ["."]
    return named | set(filter(suites.is_python_test, globs.select(searched, folder.files)))


def _as_paths(word: str) -> Iterator[str]:
    """A word is a path, or a dotted name such as `tests.test_cart.Totals`."""
    yield os.path.normpath(word)
    parts = word.split(".")
    if all(part.isidentifier() for part in parts):
        yield "/".join(parts)
        for count in range(1, len(parts) + 1):
            yield "/".join(parts[:count]) + ".py"


def _testpaths(folder: Folder) -> list[str]:
    ini = folder.ini("setup.cfg", "tox.ini", "pytest.ini")
    settings = [ini.get(section, "testpaths", fallback="") for section in ("pytest", "tool:pytest")]
    for table in (folder.tool("pytest"), folder.tool("pytest", "ini_options")):
        settings += map(str, listed(table.get("testpaths")))
    return " ".join(settings).split()
