"""tox's environments, as tox lists them."""

from __future__ import annotations

import configparser
import contextlib
import re
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gates.catalog.discover import environments, launchers, tools
from gates.catalog.discover.model import OTHER_VERSIONS, Task
from gates.catalog.discover.project import Folder, Unlisted

_TOX_VARIABLES = r"PIP_.*|TOX_.*|UV_.*|COVERAGE_.*|PYTHONHASHSEED|PYTHONIOENCODING|VIRTUAL_ENV"
_TOX_KEYS = ("change_dir", "commands", "depends", "description", "set_env")
_VERSIONED = r"(^|-)(py|pypy|graalpy)?\d"


def tasks(folder: Folder) -> Iterator[Task]:
    in_ini = re.search(r"(?m)^\[(tox|testenv)", folder.text("tox.ini", "setup.cfg"))
    if not (in_ini or folder.has("tox.toml") or folder.tool("tox")):
        return
    config, defaults = _ask(folder)
    by_commands: dict[tuple[str, ...], list[Task]] = defaultdict(list)
    unknown = []
    for section in config.sections():
        name, commands = section.removeprefix("testenv:"), config[section].get("commands", "").strip()
        if not commands:
            continue
        task = replace(_tox_task(folder, name, config[section]), is_default=name in defaults)
        if commands.startswith("#"):  # tox's remark that it has no such Python
            unknown.append(task)
            continue
        if all(map(_reads_coverage, task.script)):
            task = _after_its_tests(folder, task, config, defaults)
        directory = _own_directory(config, section)
        if directory != ".":
            task = replace(task, script=tuple(f"cd {shlex.quote(directory)}; {line}" for line in task.script))
        by_commands[directory, commands].append(task)
    for alike in by_commands.values():
        if alike[0].name.startswith(("py", "3")):
            alike, unknown = [*alike, *unknown], []
        yield from alike if len(alike) == 1 else _here_and_elsewhere(folder, alike)
    yield from (replace(task, aside="its Python is not installed") for task in unknown)


def _ask(folder: Folder) -> tuple[configparser.RawConfigParser, list[str]]:
    """The settings of each environment, and the names of the default ones."""
    tox = environments.for_listing(folder, "tox")
    with tempfile.TemporaryDirectory() as scratch:
        quietly = ["--workdir", scratch, "-qq"]
        defaults = folder.ask([*tox, "list", "--no-desc", "-d", *quietly]).split() or ["py"]
        names = list(dict.fromkeys([*defaults, *folder.ask([*tox, "list", "--no-desc", *quietly]).split()]))
        # It fails if any environment's Python is missing, and still prints the others.
        shown = folder.run([*tox, "config", "-e", ",".join(names), "-k", *_TOX_KEYS, *quietly]).stdout
    shown = re.sub(rf"{re.escape(scratch)}/[^/\s]+/bin/", "", shown)
    shown = re.sub(rf"{re.escape(scratch)}[^\s']*", "$TOX", shown)
    shown = shown.replace(f"{folder.path}/", "").replace(str(folder.path), ".")
    config = configparser.RawConfigParser(strict=False)
    with contextlib.suppress(configparser.Error):
        config.read_string(shown[shown.find("[testenv:") :])
    if not config.sections():
        raise Unlisted("`tox config` showed no environment; tox 4 or newer is needed")
    return config, defaults


def _own_directory(config: configparser.RawConfigParser, section: str) -> str:
    """Its `change_dir`, where that tells it from another environment with the same commands."""
    commands = config[section]["commands"]
    alike = [config[other] for other in config.sections() if config[other].get("commands") == commands]
    if len({other.get("change_dir") for other in alike}) == 1:
        return "."
    return config[section].get("change_dir", ".")


def _tox_task(folder: Folder, name: str, settings: Mapping[str, str]) -> Task:
    exported = ""
    for line in settings.get("set_env", "").strip().splitlines():
        variable, _, value = line.partition("=")
        if not re.fullmatch(_TOX_VARIABLES, variable) and "$" not in value:
            exported += f"{variable}={shlex.quote(value)} "
    script = tuple(
        exported + line.lstrip("-! ") for line in settings.get("commands", "").strip().splitlines()
    )
    return Task("tox", name, _tox(folder, [name]), script, folder.name, settings.get("description", ""))


def _reads_coverage(line: str) -> bool:
    words = launchers.unwrap(line.split()).words
    return bool(words) and tools.identify(words)[1] == "coverage"


def _after_its_tests(
    folder: Folder, report: Task, config: configparser.RawConfigParser, defaults: Sequence[str]
) -> Task:
    """A coverage report, in one run with what it `depends` on, as far as this machine's Python goes."""
    names = [report.name]
    for name in names:  # it grows
        for other in config.get(f"testenv:{name}", "depends", fallback="").split():
            runs_here = _is_for_this_python(folder, other) or not re.search(_VERSIONED, other)
            if runs_here and other in defaults and other not in names:
                names.append(other)
    names.reverse()
    script = [line for name in names for line in _tox_task(folder, name, config[f"testenv:{name}"]).script]
    return replace(report, run=_tox(folder, names), script=tuple(script))


def _is_for_this_python(folder: Folder, name: str) -> bool:
    major, minor = environments.python_version(folder)
    return bool(re.search(rf"(^|-)(py)?{major}\.?{minor}($|-)", name))


def _here_and_elsewhere(folder: Folder, alike: Sequence[Task]) -> Iterator[Task]:
    """One task for this machine's Python, and one for the whole matrix."""
    names = [task.name for task in alike]
    here = [task for task in alike if _is_for_this_python(folder, task.name)]
    unversioned = [task for task in alike if not re.search(_VERSIONED, task.name)]
    chosen = next(iter(here or unversioned), None) or replace(alike[0], name="py", run=_tox(folder, ["py"]))
    yield replace(chosen, aliases=(*names, "py"), is_default=any(task.is_default for task in alike))
    run = _tox(folder, [task.name for task in alike if task.is_default] or names)
    yield replace(
        chosen, name=f"{chosen.name}-matrix", run=run, description="", is_default=False, aside=OTHER_VERSIONS
    )


def _tox(folder: Folder, names: Sequence[str]) -> str:
    # By default tox passes an environment whose Python is missing.
    tox = environments.launch(folder, "tox")
    return f"{tox} run --skip-missing-interpreters=false -e {shlex.quote(','.join(names))}"
