"""The cache key: everything that a cached entry's result depends on."""

from __future__ import annotations

import dataclasses
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gates import __version__, globs
from gates.catalog import placeholders
from gates.catalog.model import Catalog
from gates.digests import Stamp, digest, stamps
from gates.engine import commands, environment, python_envs
from gates.engine.plan import Step
from gates.engine.request import Request
from gates.engine.sources import Sources
from gates.engine.tools import Tools
from gates.tree import on_disk

# A service sees every variable, so its dependants' keys hold them all, but for these, which describe a shell.
_SHELL_STATE = (
    "_",
    "SHLVL",
    "PWD",
    "OLDPWD",
    "COLUMNS",
    "LINES",
    "PS1",
    "GIT_EXEC_PATH",
    "VIRTUAL_ENV_PROMPT",
)
_SESSION_PREFIXES = (environment.BOOKKEEPING, "PRE_COMMIT", "TERM", "SSH_", "TMUX", "ITERM_", "VSCODE_")


@dataclass
class Key:
    """`parts` maps a kind of thing to the digest of each thing of that kind, so that a miss can be explained."""

    without: Sequence[str]  # the entry's own outputs
    parts: dict[str, dict[str, str]] = field(default_factory=dict)
    scopes: list[Sequence[str] | None] = field(default_factory=list)  # of the files that git sees
    loose: list[str] = field(default_factory=list)  # the other files that were read
    unmatched: list[str] = field(default_factory=list)  # globs in `inputs` that match nothing

    @property
    def id(self) -> str:
        return digest((__version__, sys.platform, os.uname().machine, self.parts))

    def add(self, kind: str, things: Mapping[str, str]) -> None:
        self.parts.setdefault(kind, {}).update(things)


class Keys:
    def __init__(self, catalog: Catalog, request: Request) -> None:
        self._catalog, self._request = catalog, request
        self.sources = Sources(catalog.root)
        self._tools = Tools(self.sources)
        self.lock = threading.RLock()

    def look_again(self) -> None:
        with self.lock:
            self.sources.look_again()
            self._tools.look_again()

    def of(self, step: Step, steps: Mapping[str, Step]) -> Key:
        key = Key(step.entry.outputs)
        with self.lock:
            self._add_command(key, step)
            self._add_inputs(key, step.entry.inputs, step.entry.files)
            for other in (steps[name] for name in self._catalog.prerequisites(step.name)):
                entry = other.entry
                if entry.is_service:
                    self._add_command(key, other)
                    self._add_inputs(key, entry.inputs)
                elif not entry.is_group:
                    key.add("command", {other.name: self._definition(other)})
                    if entry.outputs:
                        self._add_loose(
                            key, "prerequisite's output", on_disk(self._catalog.root, entry.outputs)
                        )
                    else:
                        # What it makes is unknown, so what it reads stands in: every file, unless it says.
                        inputs = entry.inputs or () if entry.files else entry.inputs
                        self._add_inputs(key, inputs, entry.files)
        return key

    def files(self, key: Key) -> dict[str, str]:
        """The digest of each file behind the key's `inputs` part."""
        with self.lock:
            return self.sources.digests(self._paths(key))

    def witness(self, key: Key) -> dict[str, Stamp]:
        """Differs afterwards if an input was written at all, even if its content was put back."""
        with self.lock:
            seen = {path: self.sources.tree.stamp_of[path] for path in self._paths(key)}
        return {**seen, **dict(zip(key.loose, stamps(self._catalog.root, key.loose), strict=True))}

    def _paths(self, key: Key) -> list[str]:
        return sorted({path for scope in key.scopes for path in self.sources.paths(scope, key.without)})

    def _definition(self, step: Step) -> str:
        entry = [(f.name, getattr(step.entry, f.name)) for f in dataclasses.fields(step.entry)]
        wanted = set(step.values) - {"message_file"} if step.entry.uses else step.used - {"message_file"}
        values = {name: step.values.get(name) for name in sorted(wanted)}
        return self._portable(
            ascii((entry, values, step.changed if step.entry.files or step.entry.uses else None))
        )

    def _add_command(self, key: Key, step: Step) -> None:
        entry, request = step.entry, self._request
        # Ports and fresh paths stay as placeholders: they differ from run to run and mean the same.
        python_env = python_envs.location(self._catalog, step, request)
        setting = commands.setting(self._catalog, step, request, step.values, python_env)
        key.add("command", {step.name: self._definition(step)})
        if request.message_file:
            message = self.sources.loose.of([request.message_file])
            key.add("command", {"the commit message": digest(list(message.values()))})
        owner = f" (for {step.name})" if entry.is_service else ""
        hidden = _SESSION_PREFIXES if entry.is_service else environment.BOOKKEEPING
        for name, value in sorted(setting.env.items()):
            if not name.startswith(hidden) and not (entry.is_service and name in _SHELL_STATE):
                key.add("variable", {name + owner: self._portable(value)})
        words = placeholders.fill(entry.words, step.values)
        tools = self._tools.identity(words, setting, gate=entry.uses is not None)
        made = globs.select(key.without, tools) if key.without else ()
        key.add("tool", {name: value for name, value in tools.items() if name not in made})
        self._add_loose(key, "config file", self.sources.settings(entry.cwd))

    def _add_inputs(self, key: Key, inputs: Sequence[str] | None, files: Sequence[str] = ()) -> None:
        for scope in (inputs, files if inputs is not None else ()):
            if scope is None or scope:
                summary, dead = self.sources.summary(scope, key.without)
                key.scopes.append(scope)
                key.add("inputs", {" ".join(scope or ["every file"]): summary})
                if scope and scope is inputs:
                    ignored = self.sources.tree.ignored(scope)
                    self._add_loose(key, "ignored input", ignored)
                    key.unmatched += globs.unmatched(dead, ignored)

    def _add_loose(self, key: Key, kind: str, paths: Sequence[str]) -> None:
        own = set(globs.select(key.without, paths)) if key.without and "output" not in kind else ()
        paths = [path for path in paths if path not in own]
        key.add(kind, self.sources.loose.of(paths))
        key.loose += [path for path in paths if not Path(self._catalog.root, path).is_dir()]

    def _portable(self, text: str) -> str:
        return digest(text.replace(str(self._catalog.root), "{root}"))
