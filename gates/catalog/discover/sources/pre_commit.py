"""pre-commit's hooks. pre-commit goes on running them; the catalog only asks it to."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import Any

from gates.catalog.discover import environments
from gates.catalog.discover.model import Hook, Row, Task
from gates.catalog.discover.project import Folder, listed, mapping
from gates.catalog.hook_ids import hook_id
from gates.formats import yamlfile

CONFIG = ".pre-commit-config.yaml"
_ON_A_BRANCH = "no-commit-to-branch"  # it judges where a commit goes, and fails on the default branch
_TOOL_OF_HOOK = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
}


def hooks(folder: Folder) -> Iterator[Task | Row]:
    if not folder.has(CONFIG):
        return
    config = mapping(yamlfile.load(folder.path / CONFIG).data)
    start = f"{environments.launch(folder, 'pre-commit')} run"
    on_commit = []
    for hook in (
        mapping(hook) for repo in listed(config.get("repos")) for hook in listed(mapping(repo).get("hooks"))
    ):
        name = str(hook.get("id", ""))
        given = listed(hook.get("stages") or config.get("default_stages") or "commit")
        stages = {str(stage).removeprefix("pre-") for stage in given}
        if name.startswith("gates-"):
            continue
        if name == _ON_A_BRANCH or not stages & {"commit", "push", "manual"}:
            yield Row(
                f"pre-commit {name}",
                "left out",
                "it judges a commit and not the files; pre-commit still runs it",
            )
        elif "commit" in stages:
            on_commit.append(hook)
        else:
            stage = "pre-push" if "push" in stages else "manual"
            yield Task(
                "pre-commit",
                name,
                f"{start} {shlex.quote(name)} --all-files --hook-stage {stage}",
                folder=folder.name,
                hooks=(_hook(hook),),
                is_default=stage == "pre-push",
                aside="" if stage == "pre-push" else "a hook for the manual stage",
            )
    if on_commit:
        yield Task(
            "pre-commit",
            "hooks",
            f"{start} --all-files",
            folder=folder.name,
            description="Run the hooks of .pre-commit-config.yaml on all files",
            # Or the gate's own hook would run the catalog from within the catalog.
            env={"SKIP": f"{hook_id('pre-commit', '.')},{_ON_A_BRANCH}"},
            hooks=tuple(map(_hook, on_commit)),
            is_default=True,
            labels=tuple(dict.fromkeys(f"pre-commit {hook.get('id')}" for hook in on_commit)),
        )


def _hook(settings: dict[str, Any]) -> Hook:
    name = str(settings.get("id"))
    return Hook(name, _TOOL_OF_HOOK.get(name, name), str(settings.get("entry") or ""))
