"""`report: auto`: have each test runner that a command starts write JUnit XML, however deep it is started.

A project's tests often hide behind `make test`, a chained package script or tox, where no option can reach the
runner. The programs in `inside/` load into every Python and Node of the command, and wait for a runner.
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path

from gates.engine.commands.environment import BOOKKEEPING, ahead, node_preload

EXTENDED = ("PYTHONPATH", "NODE_OPTIONS", "PYTEST_ADDOPTS")  # `asking_for` adds to what these hold
_FOLDER = BOOKKEEPING + "REPORTS"
_INSIDE = Path(__file__).with_name("inside")


def programs() -> list[Path]:
    """What another machine needs a copy of."""
    return [file for file in _INSIDE.iterdir() if file.is_file()]


def asking_for(folder: Path, env: Mapping[str, str], inside: Path = _INSIDE) -> dict[str, str]:
    """`env`, with what makes each runner write a file of its own into the folder.

    The first runner makes the folder, so a command that fails before any has started has no report.
    `inside` is where the command finds the programs.
    """
    preload = node_preload(inside / "reporters.cjs")
    # For a recipe such as `PYTHONPATH=src pytest`, which keeps our sitecustomize out.
    junit_option = shlex.quote(f"--junitxml={folder / 'pytest.xml'}")
    return {
        **env,
        _FOLDER: str(folder),
        "PYTHONPATH": ahead(str(inside), ":", env.get("PYTHONPATH")),
        "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} {preload}".lstrip(),
        "PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} {junit_option}".lstrip(),
    }
