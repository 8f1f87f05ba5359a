"""The variables that a command sees."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from gates.repo import git

if TYPE_CHECKING:  # every verb loads this module, and not every verb reads a catalog
    from gates.catalog.model import Entry
    from gates.engine.request import Request

# These tie a process to the runs that own it and to the locks that they hold. They are in no key.
BOOKKEEPING = "GATES_OWNER_"
HELD_LOCKS = BOOKKEEPING + "LOCKS"
INVOCATION = "GATES_INVOCATION"
AGENT_TASK = "GATES_AGENT_TASK"  # the prompt of an agent that a gate has started, and will judge itself

# These describe a terminal, a hook or a CI job. A variable that is missing here costs a miss, and never a verdict.
_INCIDENTAL = frozenset(
    (
        *(
            "_",
            "SHLVL",
            "PWD",
            "OLDPWD",
            "PS1",
            "VIRTUAL_ENV_PROMPT",
            "HOSTNAME",
            "GIT_EXEC_PATH",
            "GIT_EDITOR",
            "GIT_AUTHOR_NAME",
            "GIT_AUTHOR_EMAIL",
            "GIT_AUTHOR_DATE",
        ),
        *("TERM", "COLORTERM", "COLUMNS", "LINES", "TTY", "GPG_TTY", "STY", "WINDOW", "WINDOWID", "SKIP"),
        *("SHELL_SESSION_ID", "SECURITYSESSIONID", "LaunchInstanceID", "DBUS_SESSION_BUS_ADDRESS"),
        *("INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "GIT_TRACE2_EVENT", "GIT_TRACE2_PARENT_SID"),
        *("BUILD_NUMBER", "BUILD_ID", "BUILD_TAG", "BUILD_URL", "BUILD_DISPLAY_NAME", "EXECUTOR_NUMBER"),
    )
)
_INCIDENTAL_FAMILIES = (
    *(
        "TERM_",
        "TERMINAL_",
        "SSH_",
        "TMUX",
        "ZELLIJ",
        "ITERM_",
        "VSCODE_",
        "KITTY_",
        "WEZTERM_",
        "ALACRITTY_",
    ),
    *("KONSOLE_", "GNOME_TERMINAL_", "WT_", "XDG_SESSION_", "XPC_", "__CF", "STARSHIP_", "ATUIN_", "DIRENV_"),
    *("PRE_COMMIT", "PREK_", "GATES_CACHE_", "GITHUB_", "RUNNER_", "ACTIONS_", "CI_", "GITLAB_", "CIRCLE_"),
    *("BUILDKITE_", "TRAVIS_"),
)


def is_incidental(name: str) -> bool:
    """Such a variable is in a key only if the command names it, or the project's code was seen to read it."""
    return name in _INCIDENTAL or name.startswith(_INCIDENTAL_FAMILIES)


def variables(entry: Entry, own: Mapping[str, str], request: Request, folders: list[Path]) -> dict[str, str]:
    """`own` is the entry's `env`, filled in. `folders` are its virtual environments and node_modules."""
    outside = dict(os.environ) if entry.git_env else git.without_hook_variables(os.environ)
    outside.pop(INVOCATION, None)
    outside.update(request.outside)
    tools = [str(folder / (".bin" if folder.name == "node_modules" else "bin")) for folder in folders]
    # Git puts its own programs first for a hook, which would give the hook a cache of its own.
    inherited = [p for p in outside.get("PATH", os.defpath).split(":") if p != os.getenv("GIT_EXEC_PATH")]
    outside["PATH"] = ":".join(dict.fromkeys([*request.path, *tools, *inherited]))
    if venv := next((folder for folder in folders if (folder / "pyvenv.cfg").exists()), None):
        outside["VIRTUAL_ENV"] = str(venv)
    return {**outside, **own, **request.env}


def tool_folders(root: Path, cwd: Path) -> list[Path]:
    """Each .venv and node_modules from the working folder up to the top of the repository, nearest first."""
    return [
        folder / name
        for folder in folders_up(root, cwd)
        for name in (".venv", "node_modules")
        if folder == root or (folder / name).is_dir()  # the root's may be made by the entry itself
    ]


def folders_up(root: Path, cwd: Path) -> list[Path]:
    """From the working folder, through the project's root, to the top of the repository."""
    above = [root, *root.parents]
    top = next((index for index, folder in enumerate(above) if (folder / ".git").exists()), 0)
    below = [folder for folder in (cwd, *cwd.parents) if root in folder.parents]
    return [*below, *above[: top + 1]]


def passed_on(entry: Entry, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that the entry's `pass_env` names, sorted."""
    return {
        name: value
        for name, value in sorted(environ.items())
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in entry.pass_env)
    }


def ahead(ours: str, separator: str, theirs: str | None) -> str:
    """For a variable that holds a list, such as PYTHONPATH."""
    return ours + separator + theirs if theirs else ours


def node_preload(script: Path) -> str:
    """The words of NODE_OPTIONS that make each Node run it first."""
    escaped = str(script).replace("\\", "\\\\").replace('"', '\\"')
    return f'--require "{escaped}"'


def is_ci() -> bool:
    return os.getenv("CI", "").lower() not in ("", "0", "false")
