"""tox's environments, as tox lists them."""

from __future__ import annotations

import configparser
import contextlib
import re
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gates.catalog.discover import environments, launchers, tools
from gates.catalog.discover.model import OTHER_VERSIONS, Task
from gates.catalog.discover.project import Folder, Unlisted
from gates.catalog.discover.sources import variants

_TOX_VARIABLES = r"PIP_.*|TOX_.*|UV_.*|COVERAGE_.*|PYTHONHASHSEED|PYTHONIOENCODING|VIRTUAL_ENV"
_PER_ENVIRONMENT = r"(?m)^(TOX_\w+|COVERAGE_FILE|PYTHONHASHSEED|VIRTUAL_ENV)=.*"
_SETUP_KEYS = (
    "commands_post",
    "commands_pre",
    "constraints",
    "dependency_groups",
    "deps",
    "extras",
    "pip_pre",
    "set_env",
    "uv_resolution",
)
_TOX_KEYS = ("base_python", "change_dir", "commands", "depends", "description", "ignore_outcome", "platform")
_PYTHON_FACTOR = r"(py|pypy|graalpy)?\d[\d.]*t?|pypy|graalpy"
_MOST_VARIANTS = 4  # of the same commands in `check`, which runs them one after another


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
    setups: dict[Task, str] = {}
    matrices: list[Task] = []
    for alike in by_commands.values():
        if alike[0].name.startswith(("py", "3")):
            alike, unknown = [*alike, *unknown], []
        if len(alike) == 1:
            setups[alike[0]] = _setup(config[f"testenv:{alike[0].name}"])
            continue
        here = _for_this_python(folder, alike, config)
        setups.update(here)
        matrices += _matrix(folder, alike, list(here))
    usual = next((setups[task] for task in setups if not _other_factors(task.name)), None)
    yield from variants.told_apart(setups, usual)
    yield from matrices
    yield from (replace(task, aside="its Python is not installed") for task in unknown)


def _ask(folder: Folder) -> tuple[configparser.RawConfigParser, list[str]]:
    """The settings of each environment, and the names of the default ones."""
    tox = environments.for_listing(folder, "tox")
    with tempfile.TemporaryDirectory() as scratch:
        quietly = ["--workdir", scratch, "-qq"]
        defaults = folder.ask([*tox, "list", "--no-desc", "-d", *quietly]).split() or ["py"]
        names = list(dict.fromkeys([*defaults, *folder.ask([*tox, "list", "--no-desc", *quietly]).split()]))
        # It fails if any environment's Python is missing, and still prints the others.
        keys = (*_TOX_KEYS, *_SETUP_KEYS)
        shown = folder.run([*tox, "config", "-e", ",".join(names), "-k", *keys, *quietly]).stdout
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
    task = Task("tox", name, _tox(folder, [name]), script, folder.name, settings.get("description", ""))
    if not re.fullmatch(settings.get("platform") or ".*", sys.platform):
        return replace(task, aside="it is for another platform")
    return replace(task, aside="tox lets it fail") if settings.get("ignore_outcome") == "True" else task


def _setup(settings: Mapping[str, str]) -> str:
    """What it installs and sets before its commands."""
    values = [re.sub(_PER_ENVIRONMENT, "", settings.get(key, "")).split() for key in _SETUP_KEYS]
    return repr(values)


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
            runs_here = _is_for_this_python(folder, other) or not _names_a_python(other)
            if runs_here and other in defaults and other not in names:
                names.append(other)
    names.reverse()
    return replace(report, run=_tox(folder, names), before=tuple(names[:-1]))


def _is_for_this_python(folder: Folder, name: str) -> bool:
    major, minor = environments.python_version(folder)
    return bool(re.search(rf"(^|-)(py)?{major}\.?{minor}($|-)", name))


def _names_a_python(name: str) -> bool:
    return any(re.fullmatch(_PYTHON_FACTOR, factor) for factor in name.split("-"))


def _other_factors(name: str) -> str:
    """`dj52` for `py311-dj52`."""
    return "-".join(each for each in name.split("-") if not re.fullmatch(f"py|{_PYTHON_FACTOR}", each))


def _runs_here(folder: Folder, name: str, settings: Mapping[str, str]) -> bool:
    if _names_a_python(name):
        return _is_for_this_python(folder, name)
    python = settings.get("base_python", "").strip().replace("python", "py")
    return python == "py3" or not re.fullmatch(_PYTHON_FACTOR, python) or _is_for_this_python(folder, python)


def _for_this_python(
    folder: Folder, alike: Sequence[Task], config: configparser.RawConfigParser
) -> dict[Task, str]:
    """Of environments with the same commands, one for each set-up that this machine can run, with that."""
    twins: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for task in sorted(
        alike, key=lambda task: (bool(_other_factors(task.name)), not _names_a_python(task.name))
    ):
        settings = config[f"testenv:{task.name}"]
        if _runs_here(folder, task.name, settings):
            twins[_setup(settings), task.aside].append(task)
    if not twins:
        setup = _setup(config[f"testenv:{alike[0].name}"])
        twins[setup, ""] = [replace(alike[0], name="py", run=_tox(folder, ["py"]), aside="")]

    # An environment for another Python is stood in for by the one with its other factors, or else the first.
    groups = list(twins.values())
    runnable = {task for group in groups for task in group}
    by_factors = {_other_factors(task.name): group for group in reversed(groups) for task in group}
    for task in alike:
        if task not in runnable:
            by_factors.get(_other_factors(task.name), groups[0]).append(task)
    chosen = {}
    for (setup, _), group in twins.items():
        aliases = [task.name for task in group] + (["py"] if group is groups[0] else [])
        is_default = any(task.is_default for task in group)
        chosen[replace(group[0], aliases=tuple(aliases), is_default=is_default)] = setup

    enforced = [task for task in chosen if task.is_default and not task.aside]
    between = enforced[1:-1] if len(enforced) > _MOST_VARIANTS else []
    why = f"`check` runs the first and last of these {len(enforced)} variants"
    return {replace(task, aside=why) if task in between else task: setup for task, setup in chosen.items()}


def _matrix(folder: Folder, alike: Sequence[Task], here: Sequence[Task]) -> Iterator[Task]:
    """One task for them all, whose row names the variants that have no entry of their own."""
    own_names = [task.name for task in here]
    if all(task.name in own_names for task in alike):
        return
    runnable = [task for task in alike if task.name in own_names or _is_for_this_python(folder, task.name)]
    present = {"", *(_other_factors(task.name) for task in runnable)}
    missing = [each for task in alike if (each := _other_factors(task.name)) not in present]
    lacking = f", and with {', '.join(dict.fromkeys(missing))}" if missing else ""
    names = [task.name for task in alike if task.is_default] or [task.name for task in alike]
    yield replace(
        here[0],
        name=f"{here[0].name}-matrix",
        run=_tox(folder, names),
        description="",
        aliases=(),
        is_default=False,
        aside=f"{OTHER_VERSIONS}{lacking}; run it in CI",
    )


def _tox(folder: Folder, names: Sequence[str]) -> str:
    # By default tox passes an environment whose Python is missing.
    tox = environments.launch(folder, "tox")
    return f"{tox} run --skip-missing-interpreters=false -e {shlex.quote(','.join(names))}"
