"""Entries for the Python tools that a project's config files name."""

from __future__ import annotations

import configparser
import contextlib
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gates.catalog.discover.proposal import Proposal, text_of
from gates.errors import InputError

_TEST_FOLDERS = ("test", "tests", "testing", "*/test", "*/tests", "src/*/test", "src/*/tests")
_NOT_THE_PROJECT = (".venv", "venv", ".gates", "node_modules")
_ON_COMMIT = {"cache": True, "hooks": ["pre-commit"]}


def proposals(root: Path) -> Iterator[Proposal]:
    project_files = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "tox.ini")
    if not any((root / name).exists() for name in (*project_files, "manage.py")):
        return
    try:
        tool = tomllib.loads(text_of(root / "pyproject.toml")).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        line, column = map(int, (re.findall(r"line (\d+), column (\d+)", str(error)) or [(1, 1)])[0])
        raise InputError(root / "pyproject.toml", line, column, f"not valid TOML: {error}") from None
    others = [root / name for name in (*project_files, ".pre-commit-config.yaml", "Makefile")]
    said = "\n".join(map(text_of, [*others, *root.glob("requirements*.txt"), *root.glob("requirements/*")]))

    def uses(name: str, *files: str) -> bool:
        return bool(re.search(rf"\b{name}\b", said)) or any((root / file).exists() for file in files)

    def on_files(description: str, command: str, **keys: Any) -> dict[str, Any]:
        return {"description": description, "run": f"{command} {{files}}", "files": ["**/*.py"], **keys}

    if uses("ruff", "ruff.toml", ".ruff.toml"):
        lint = on_files("Lint Python", "ruff check --no-fix --force-exclude", **_ON_COMMIT)
        yield Proposal("python", "lint", lint, True)
    elif uses("flake8", ".flake8"):
        lint = {"description": "Lint Python", "run": _flake8(root, tool), **_ON_COMMIT}
        yield Proposal("python", "lint", lint, True)
    if "black" in tool or uses("ruff", "ruff.toml", ".ruff.toml"):
        formatter = "black" if "black" in tool else "ruff format --force-exclude"
        yield Proposal("python", "format", on_files("Format Python", formatter, fixes=True))
    settings = "".join(text_of(root / name) for name in ("mypy.ini", ".mypy.ini"))
    if "mypy" in tool or settings:
        has_targets = {"files", "packages", "modules"} & set(tool.get("mypy", {})) or "\nfiles" in settings
        packages = [p.parent.name for p in sorted(root.glob("*/__init__.py")) if "test" not in p.parent.name]
        targets = [] if has_targets else ["src"] if (root / "src").is_dir() else packages or ["."]
        keys = {"description": "Check types", "run": " ".join(["mypy", *targets]), **_ON_COMMIT}
        yield Proposal("python", "types", keys, True)
    django = re.findall(r"""DJANGO_SETTINGS_MODULE['"],\s*['"]([\w.]+)""", text_of(root / "manage.py"))
    tests = _python_tests(root, bool(django))
    if uses("pytest", "pytest.ini", "conftest.py") or tests:
        options = _tox_marks(root)
        # Django's own runner writes no report, and exits with 0 when it finds no test.
        set_up = "".join(text_of(root / name) for name in ("conftest.py", "tests/conftest.py"))
        if django and not re.search(
            r"DJANGO_SETTINGS_MODULE|--ds|pytest.django|django\.setup", said + set_up
        ):
            options.append(f"--ds={django[0]}")
        # pytest does not look for these two names by itself.
        if (django or tests in (("test.py",), ("tests.py",))) and not re.search(
            "testpaths|python_files", said
        ):
            options += ["-o", "python_files=test*.py *_test.py"]
        run = f"{shlex.join(['python', '-m', 'pytest', *options])} --junitxml={{report}} {{args}}"
        keys = {"description": "Run the tests", "run": run, "hooks": ["pre-push"]}
        yield Proposal("python", "test", keys, True, tests)


def _ini(*paths: Path) -> configparser.RawConfigParser:
    """A file that cannot be read gives no hints. Its own tool says why."""
    parser = configparser.RawConfigParser(strict=False)
    for path in paths:
        with contextlib.suppress(configparser.Error):
            parser.read_string(text_of(path))
    return parser


def _tox_arguments(root: Path, program: str) -> list[str]:
    """What tox.ini gives to the first call of a program, as far as that needs none of tox's own values."""
    tox = _ini(root / "tox.ini")
    for section in sorted(tox.sections(), key=lambda name: name != "testenv"):
        for line in tox[section].get("commands", "").replace("\\\n", " ").splitlines():
            line = re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line.replace("{toxinidir}", "."))
            with contextlib.suppress(ValueError):  # an open quote, or another program
                words = shlex.split(line, comments=True)
                at = words.index(program)
                if at == 0 or words[at - 1] == "-m":
                    return [] if program != "pytest" and "{" in line else words[at + 1 :]
    return []


def _flake8(root: Path, tool: dict[str, Any]) -> str:
    """flake8 does not read .gitignore, so alone it would lint every installed package."""
    arguments = _tox_arguments(root, "flake8")
    if not any(word != "." and (root / word).exists() for word in arguments):
        settings = {**tool.get("flake8", {})}
        ini = _ini(root / ".flake8", root / "tox.ini", root / "setup.cfg")
        settings.update(ini["flake8"] if ini.has_section("flake8") else {})
        own = settings.get("extend-exclude") or settings.get("extend_exclude") or ""
        # The option replaces the project's own setting, so it repeats it.
        names = re.findall(r"[^,\s]+", re.sub("#.*", "", own)) if isinstance(own, str) else own
        arguments = [f"--extend-exclude={','.join(dict.fromkeys([*names, *_NOT_THE_PROJECT]))}", *arguments]
    return shlex.join(["flake8", *arguments])


def _tox_marks(root: Path) -> list[str]:
    """Tests that tox leaves out by their marks usually need a server or a browser."""
    arguments = _tox_arguments(root, "pytest")
    at = arguments.index("-m") if "-m" in arguments else len(arguments)
    marks = arguments[at : at + 2]
    return marks if marks[1:] and re.fullmatch(r"not [\w ()]+", marks[1]) else []


def _python_tests(root: Path, is_django: bool) -> tuple[str, ...]:
    folders = [
        f"{folder.relative_to(root)}/**"
        for pattern in _TEST_FOLDERS
        for folder in sorted(root.glob(pattern))
        if _is_own(folder.relative_to(root)) and any(folder.rglob("test*.py"))
    ]
    of_apps = [file.relative_to(root) for file in sorted(root.glob("*/tests.py")) if is_django]
    return (
        *folders,
        *map(str, filter(_is_own, of_apps)),
        *(name for name in ("test.py", "tests.py", "test_*.py") if any(root.glob(name))),
    )


def _is_own(path: Path) -> bool:
    first = path.parts[0]
    is_nested = len(path.parts) > 1 and first in _TEST_FOLDERS
    return bool(re.fullmatch(r"\w[\w /.-]*", str(path))) and first not in _NOT_THE_PROJECT and not is_nested
