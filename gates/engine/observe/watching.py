"""The variables that make a command's Python, Node and git processes take notes."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from gates.engine.commands import programs
from gates.engine.commands.environment import BOOKKEEPING, ahead, node_preload

SETTING = BOOKKEEPING + "OBSERVER"
INSIDE = Path(__file__).with_name("inside")
GIT_TRACE = "GIT_TRACE2_EVENT"


def is_off(env: Mapping[str, str]) -> bool:
    return env.get("GATES_OBSERVE") == "0"


def notes_file(log: Path) -> Path:
    return log.with_suffix(".notes")


def git_trace_file(log: Path) -> Path:
    return log.with_suffix(".git")


def discard(log: Path) -> None:
    """Its notes hold command lines, secrets and all."""
    notes_file(log).unlink(missing_ok=True)
    git_trace_file(log).unlink(missing_ok=True)


def watched(env: Mapping[str, str], log: Path, top: Path, command: str) -> dict[str, str]:
    """`env`, with notes going beside the log. A run that started this one goes on getting them too."""
    notes_file(log).touch(mode=0o600)
    added = {
        SETTING: ahead(f"{notes_file(log)}\n{top}", "\n", env.get(SETTING)),
        "PYTHONPATH": ahead(str(INSIDE), ":", env.get("PYTHONPATH")),
        "NODE_OPTIONS": ahead(node_preload(INSIDE / "observer.cjs"), " ", env.get("NODE_OPTIONS")),
    }
    if is_off(env):
        added = {}
    elif programs.uses_permission_model(command):
        del added["NODE_OPTIONS"]
    is_users_own = GIT_TRACE in env and SETTING not in env
    if not is_users_own:
        git_trace_file(log).touch(mode=0o600)
        added[GIT_TRACE] = str(git_trace_file(log))
    return {**env, **added}
