"""Tell test runs apart, and find the command and the files of a `prove` suite."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Hashable, Iterator, Sequence

from gates.catalog.discover import environments, tools
from gates.catalog.discover.model import COMPUTED, Command, Task
from gates.catalog.discover.project import Folder

# Options that change what a runner prints or measures, and not which tests it runs or how they end.
_OUTPUT_FLAG = (
    r"-[vqs]+|-r[a-zA-Z]+|--(cov|no-cov|coverage|junit|verbos|quiet|colou?r|durations|tb|basetemp|reporter|output"
    r"|showlocals|benchmark-disable).*|--ci|--run|--silent"
)
_OUTPUT_OPTION = (
    r"--(cov|cov-report|cov-config|cov-fail-under|junit-?xml|colou?r|durations|tb|basetemp|reporter)|-R"
)
_WHOLE_SUITE = ("run", "discover", ".", "test", "tests", "./...")
_THRESHOLD = r"fail[_-]under|[cC]overageThreshold|thresholds|check-?[cC]overage|--100\b"
_COVERAGE_SETTINGS = (
    r"pyproject\.toml|setup\.cfg|tox\.ini|package\.json"
    r"|\.(coverage|nyc|c8)rc.*|(vite|vitest|jest)\.config\..*"
)

_PYTHON_TESTS = {
    r"test_.*\.py": "test_*.py",
    r".*_test\.py": "*_test.py",
    r"tests\.py": "tests.py",
    r"test\.py": "test.py",
}
_SCRIPT_TESTS = {
    r".*\.test\.[cm]?[jt]sx?": "*.test.*",
    r".*\.spec\.[cm]?[jt]sx?": "*.spec.*",
    r".*\.test-d\.ts": "*.test-d.ts",
    r"test\.[cm]?[jt]s": "test.{js,cjs,mjs,ts}",
}
SCRIPT_FILE = r"\.[cm]?[jt]sx?$"
_TEST_FOLDERS = ("test", "tests", "testing", "spec", "__tests__")
_NOT_TESTS = ("docs", "doc", "examples", "example")


def identity(command: Command) -> Hashable:
    """Equal for two commands that give the same verdict."""
    args = [word.rstrip("/") or word for word in command.args]
    if command.kind == "test":
        computed = [word for word in args if COMPUTED in word and not re.fullmatch(_OUTPUT_FLAG, word)]
        selected = [word.rstrip("/") or word for word in selection(command)]
        args = [word for word in selected if word not in _WHOLE_SUITE] + computed
    return command.folder, command.tool, tuple(args), command.variables, command.variant


def selection(command: Command) -> list[str]:
    """A test command's arguments, without those about output and those that only its own task can fill in."""
    kept: list[str] = []
    args = list(command.args)
    while args:
        word = args.pop(0)
        if re.fullmatch(_OUTPUT_OPTION, word) and args and not args[0].startswith("-"):
            args.pop(0)
        elif "$" in word:
            kept = kept[:-1] if kept and kept[-1].startswith("-") and not word.startswith("-") else kept
        elif not re.fullmatch(_OUTPUT_FLAG, word) or (word == "-s" and command.tool == "unittest"):
            kept.append(word)
    return kept


def enforces_coverage(folder: Folder, commands: Sequence[Command]) -> bool:
    """Whether too little coverage fails these commands."""
    is_reported = any(command.kind == "coverage" for command in commands)
    for run in (command for command in commands if command.kind == "test"):
        # `coverage run` only measures. pytest-cov, c8 and nyc judge too.
        is_judged = run.under_coverage and (is_reported or run.tool not in tools.PYTHON_RUNNERS)
        if is_judged or any(word.startswith("--cov") for word in run.args):
            return _may_have_threshold(folder, commands)
    return False


def _may_have_threshold(folder: Folder, commands: Sequence[Command]) -> bool:
    """A plugin of coverage.py can set one that no file shows."""
    ini = folder.ini(".coveragerc", "setup.cfg", "tox.ini")
    in_ini = any(ini.has_option(section, "plugins") for section in ("run", "coverage:run"))
    if in_ini or "plugins" in folder.tool("coverage", "run"):
        return True
    settings = folder.text(*(file for file in folder.files if re.fullmatch(_COVERAGE_SETTINGS, file)))
    return bool(re.search(_THRESHOLD, settings)) or any(map(states_threshold, commands))


def states_threshold(command: Command) -> bool:
    return bool(re.search(_THRESHOLD, " ".join(command.args)))


def alone(command: Command, folder: Folder, name: str) -> Task | None:
    """A task that runs just these tests, in the project's own environment."""
    args = selection(command)
    is_own_script = bool(args) and args[0].endswith(".py") and "runtests" in args[0].replace("_", "")
    if is_own_script:
        start = environments.python(folder)
    elif command.tool in ("pytest", "unittest"):
        start = f"{environments.python(folder, command.tool)} -m {command.tool}"
    elif command.tool == "django test":
        start = (
            f"{environments.python(folder)} {'manage.py' if folder.has('manage.py') else '-m django'} test"
        )
    elif command.tool in tools.REPORTING:
        start, args = "node" if command.tool == "node --test" else command.tool, list(command.args)
    else:
        return None
    # The shell must still expand a glob for a runner that does not.
    run = " ".join(
        [start, *(word if re.fullmatch(r"[\w./-]*\*[\w./-]*", word) else shlex.quote(word) for word in args)]
    )
    env = dict(variable.partition("=")[::2] for variable in command.variables if "$" not in variable)
    own = Command(command.tool, "test", tuple(args), command.folder, command.variables)
    return Task(
        "config", name, run, (), command.folder, "Run the tests", env=env, commands=(own,), takes_args=True
    )


def is_python_test(file: str) -> bool:
    return any(re.fullmatch(pattern, os.path.basename(file)) for pattern in _PYTHON_TESTS)


def test_globs(folder: Folder, runner: str, members: Sequence[str]) -> list[str]:
    """From the root. `members` have suites of their own."""
    inner = tuple(f"{os.path.relpath(member, folder.name)}/" for member in members if member != folder.name)
    files = [
        file for file in folder.files if not file.startswith(inner) and file.split("/")[0] not in _NOT_TESTS
    ]
    found = dict.fromkeys(_globs(folder, files, is_python=runner in tools.PYTHON_RUNNERS))
    return [os.path.normpath(os.path.join(folder.name, glob)) for glob in found]


def _globs(folder: Folder, files: Sequence[str], is_python: bool) -> Iterator[str]:
    names = _PYTHON_TESTS if is_python else _SCRIPT_TESTS
    for file in files:
        *folders, name = file.split("/")
        glob = next((glob for pattern, glob in names.items() if re.fullmatch(pattern, name)), None)
        depth = next((at + 1 for at, each in enumerate(folders) if each in _TEST_FOLDERS), 0)
        holder = "/".join(folders[:depth])
        if not glob and (is_python or not depth or not re.search(SCRIPT_FILE, name)):
            continue
        if holder.endswith("__tests__"):
            yield "**/__tests__/**"
        elif re.fullmatch(r"[\w ./@-]+", holder):
            yield f"{holder}/**"
        elif glob and not (is_python and folders and "def test" not in folder.text(file)):
            yield f"**/{glob}" if folders else glob
