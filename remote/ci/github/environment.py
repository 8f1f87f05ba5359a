"""What a GitHub job's scripts are told: the contexts that describe the box, and their variables."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field, replace
from typing import Any

from gates.findings import Finding

from ..model import left_out, words
from ..stage import Stage
from .scope import STEP_FILES, Scope, triggers, variable_for

_ARCHITECTURES = {"x86_64": "X64", "amd64": "X64", "aarch64": "ARM64", "arm64": "ARM64", "i686": "X86"}
# By the first word of a runner's label.
_SYSTEMS = {"ubuntu": "Linux", "linux": "Linux", "macos": "macOS", "windows": "Windows"}


@dataclass
class Environment:
    """What lasts from one step to the next."""

    variables: dict[str, str]
    path: list[str] = field(default_factory=list)  # what steps have put first on PATH

    def words_for(self, scope: Scope, more_path: str = "") -> dict[str, str]:
        """As shell words. GitHub lets no `env` overwrite its own variables, but for CI."""
        events = triggers(scope.source.document.data)
        usual = {"CI": "true", "GITHUB_EVENT_NAME": "push" if "push" in events else events[0]}
        own = {"GITHUB_ACTIONS": "true"}
        for context in ("github", "runner"):
            own |= {
                variable_for(context, name): value for name, value in scope.known[context].items() if value
            }
        env = words({**usual, **scope.env, **own})
        first = "".join(shlex.quote(f"{folder}:") for folder in self.path)
        return {**env, "PATH": more_path + first + env.get("PATH", '"$PATH"')}


def other_system(scope: Scope, job: Any) -> list[Finding]:
    """`runs-on` only schedules the job, so what it reads need not be known."""
    lenient = replace(scope, source=replace(scope.source, refusals={}))
    written, system = job.get("runs-on"), scope.known["runner"]["os"]
    findings = []
    for each in written if isinstance(written, list) else [written]:
        label = lenient.text({"runs-on": each}, "runs-on")
        if _SYSTEMS.get(label.lower().partition("-")[0], system) != system:
            findings.append(left_out(f"`runs-on: {label}`, because the box runs {system}", "medium"))
    return findings


def on_the_box(scope: Scope, stage: Stage) -> dict[str, Any]:
    link, folder = stage.link, stage.folder
    github = {"workspace": link.tree, "event_path": f"{folder}/event.json", "action": "", "action_path": ""}
    github |= {name: f"{folder}/{name}" for name in STEP_FILES}
    runner = {
        "os": "macOS" if link.system == "Darwin" else link.system,
        "arch": _ARCHITECTURES.get(link.machine, link.machine.upper()),
        "name": link.name,
        "temp": f"{folder}/temp",
        "tool_cache": f"{folder}/tools",
        "environment": "self-hosted",
        "debug": scope.source.given.get("RUNNER_DEBUG", ""),
    }
    link.tell("mkdir", runner["temp"])
    link.tell("mkdir", runner["tool_cache"])
    link.tell("write", github["event_path"], "{}")
    return {**scope.known, "github": scope.known["github"] | github, "runner": runner}
