"""Tools that a project configures or its language brings, for where no task of its own runs them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from gates.catalog.discover import environments, suites
from gates.catalog.discover.model import Task
from gates.catalog.discover.project import Folder, listed

_NOT_THE_PROJECT = (".venv", "venv", ".tox", ".nox", ".gates", "node_modules")


def tasks(folder: Folder) -> Iterator[Task]:
    for name, description, run in (*_python(folder), *_compiled(folder)):
        takes_args = name == "test"
        yield Task("config", name, run, (run,), folder.name, description, takes_args=takes_args)


def _python(folder: Folder) -> Iterator[tuple[str, str, str]]:
    if not any(file.endswith(".py") for file in folder.files) and not folder.pyproject:
        return
    ini = folder.ini(".flake8", "mypy.ini", ".mypy.ini", "tox.ini", "setup.cfg")

    def launch(command: str) -> str:
        program, _, rest = command.partition(" ")
        return f"{environments.launch(folder, program)} {rest}".strip()

    tool = folder.tool()
    has_ruff = (
        "ruff" in tool or folder.has("ruff.toml", ".ruff.toml") or environments.requires(folder, "ruff")
    )
    if has_ruff:
        yield "lint", "Lint Python", launch("ruff check --no-fix")
    elif ini.has_section("flake8") or environments.requires(folder, "flake8"):
        yield "lint", "Lint Python", launch(f"flake8 {flake8_exclusion(folder)}")
    if "black" in tool or environments.requires(folder, "black"):
        yield "format", "Format Python", launch("black .")
    elif has_ruff:
        yield "format", "Format Python", launch("ruff format")
    if "mypy" in tool or ini.has_section("mypy"):
        settings = {*folder.tool("mypy"), *(ini["mypy"] if ini.has_section("mypy") else ())}
        targets = [] if settings & {"files", "packages", "modules"} else _packages(folder)
        yield "types", "Check types", launch(shlex.join(["mypy", *targets]))
    if "pyright" in tool or folder.has("pyrightconfig.json"):
        yield "pyright", "Check types", launch("pyright")
    if command := _python_tests(folder):
        yield "test", "Run the tests", command


def _python_tests(folder: Folder) -> str | None:
    if folder.name != "." and not _has_tests(folder):
        return None  # as in a sample app, whose empty run would keep `check` from ever passing
    settings = folder.text(
        "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py", "tests/conftest.py"
    )
    pytest_knows_django = re.search(
        r"DJANGO_SETTINGS_MODULE|--ds|django\.setup|settings\.configure", settings
    )
    if folder.has("manage.py") and not (
        pytest_knows_django and "pytest" in settings + " ".join(folder.files)
    ):
        return f"{environments.python(folder)} manage.py test"
    tests = list(filter(suites.is_python_test, folder.files))
    is_python_project = folder.has(
        "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "tox.ini"
    )
    if not is_python_project or not (tests or "pytest" in settings):
        return None
    if tests and "pytest" not in settings and not environments.requires(folder, "pytest"):
        sources = [source for source in map(folder.text, tests) if "def test" in source]
        if sources and all("unittest" in source and "pytest" not in source for source in sources):
            return _unittest(folder, tests)
    return _pytest(folder, tests)


def _has_tests(folder: Folder) -> bool:
    candidates = [file for file in folder.files if "test" in file and file.endswith(".py")]
    return any("def test" in folder.text(file) for file in candidates)


def _unittest(folder: Folder, tests: list[str]) -> str:
    """unittest looks only inside packages, unless it is told where to start."""
    top = tests[0].partition("/")[0]
    is_hidden = all(file.startswith(f"{top}/") for file in tests) and not folder.has(f"{top}/__init__.py")
    return f"{environments.python(folder)} -m unittest discover" + (
        f" -s {shlex.quote(top)}" if is_hidden else ""
    )


def _pytest(folder: Folder, tests: list[str]) -> str:
    # pytest does not look for these two names by itself.
    unusual = tests if tests and set(tests) <= {"test.py", "tests.py"} else []
    return " ".join([environments.python(folder, "pytest"), "-m", "pytest", *unusual])


def _packages(folder: Folder) -> list[str]:
    if folder.has("src"):
        return ["src"]
    found = [file.partition("/")[0] for file in folder.files if re.fullmatch(r"[^/]+/__init__\.py", file)]
    return [name for name in found if "test" not in name] or ["."]


def flake8_exclusion(folder: Folder) -> str:
    """flake8 does not read .gitignore, so without this option it would lint every installed package."""
    ini = folder.ini(".flake8", "tox.ini", "setup.cfg")
    settings = {**folder.tool("flake8"), **(ini["flake8"] if ini.has_section("flake8") else {})}
    own = ",".join(listed(settings.get("extend-exclude") or settings.get("extend_exclude")))
    # The option replaces the project's own setting, so it repeats it.
    names = [*re.findall(r"[^,\s]+", re.sub("#.*", "", own)), *_NOT_THE_PROJECT]
    return shlex.quote(f"--extend-exclude={','.join(dict.fromkeys(names))}")


def _compiled(folder: Folder) -> Iterator[tuple[str, str, str]]:
    if folder.has("go.mod"):
        yield "vet", "Look for likely mistakes", "go vet ./..."
        yield "test", "Run the tests", "go test ./..."
        yield "build", "Build every package", "go build ./..."
        yield "format", "Format Go", "go fmt ./..."
        yield "format-check", "Check the formatting", "gofmt -l . | (! grep .)"
    if folder.has("Cargo.toml"):
        yield "types", "Check that it compiles", "cargo check --all-targets"
        yield "test", "Run the tests", "cargo test"
        yield "build", "Build", "cargo build"
        yield "format", "Format Rust", "cargo fmt"
