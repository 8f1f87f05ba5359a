"""The cache key: everything that an entry's result depends on. `--since` and the hooks ask it too."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gates import __version__
from gates.catalog import placeholders
from gates.catalog.model import Catalog
from gates.engine.cache.tools import Tools
from gates.engine.commands import environment, launch, programs, python_envs
from gates.engine.commands.launch import Launch
from gates.engine.request import Request
from gates.engine.tree_view import TreeView
from gates.repo import globs
from gates.repo.digests import differing_keys, digest
from gates.repo.stamps import Stamp, stamps
from gates.repo.tree import on_disk

if TYPE_CHECKING:
    from gates.engine.plan import Step

# For each kind of thing, the digest of each thing, so that a miss can be explained.
Parts = dict[str, dict[str, str]]
Scope = tuple[str, ...] | None  # globs; None means every file that git sees


@dataclass
class Key:
    """What is known before the entry runs. `cache.observed` adds what a run was seen to read."""

    own_outputs: Sequence[str]  # globs; what an entry makes is not among what it reads
    parts: Parts = field(default_factory=dict)
    scopes: set[Scope] = field(default_factory=set)  # of the files that git sees, its prerequisites' too
    other_files: set[str] = field(default_factory=set)  # ignored inputs, config files, prerequisites' outputs
    unmatched: list[str] = field(default_factory=list)  # globs in `inputs` that match nothing

    @property
    def id(self) -> str:
        return digest((__version__, sys.platform, os.uname().machine, self.parts))

    def add(self, kind: str, things: Mapping[str, str]) -> None:
        self.parts.setdefault(kind, {}).update(things)

    def without_own_outputs(self, paths: Sequence[str]) -> list[str]:
        made = set(globs.select(self.own_outputs, paths)) if self.own_outputs else set()
        return [path for path in paths if path not in made]


class Keys:
    def __init__(self, catalog: Catalog, request: Request, view: TreeView) -> None:
        self._catalog = catalog
        self._request = request
        self._view = view
        self.tools = Tools(view)

    def of(self, step: Step, steps: Mapping[str, Step]) -> Key:
        with self._view.steady():
            key = self.surroundings(step, steps)
            self._add_inputs(key, step.entry.inputs, step.entry.files)
        return key

    def surroundings(self, step: Step, steps: Mapping[str, Step]) -> Key:
        """The key without the entry's own `inputs` and `files`."""
        key = Key(step.entry.outputs)
        with self._view.steady():
            self._add_command(key, step)
            self._add_needs(key, step, self._inherited(step, steps))
        return key

    def launch(self, step: Step) -> Launch:
        """Ports and fresh paths stay as placeholders: they differ from run to run and mean the same."""
        python_env = python_envs.location(self._catalog, step, self._request)
        return launch.prepare(self._catalog, step, self._request, step.values, python_env)

    def named(self, step: Step) -> programs.Named:
        return self.tools.named(placeholders.fill(step.entry.words, step.values), self.launch(step))

    def file_digests(self, key: Key) -> dict[str, str]:
        """The digest of each file behind the key's scopes."""
        digests: dict[str, str] = {}
        for scope in key.scopes:
            digests |= self._view.digests(scope, key.own_outputs)
        return digests

    def input_stamps(self, key: Key) -> dict[str, Stamp]:
        """They differ afterwards if an input was written at all, even if its content was put back."""
        others = list(key.other_files)
        found = dict(zip(others, stamps(self._catalog.root, others), strict=True))
        with self._view.steady():
            listed = self._view.stamps()
            for scope in key.scopes:
                for path in self._view.paths(scope, key.own_outputs):
                    found.setdefault(path, listed[path])
        return found

    def portable_digest(self, text: str) -> str:
        """The same in another checkout of the project."""
        return digest(text.replace(str(self._catalog.root), "{root}"))

    def _inherited(self, step: Step, steps: Mapping[str, Step]) -> dict[str, Key]:
        """What each prerequisite hands on. Each is worked out once, so a long chain takes linear time."""
        if not step.entry.needs:
            return {}
        known: dict[str, Key] = self._view.derived((type(self).__name__, id(steps), step.entry.outputs), dict)
        # Only the files that git sees differ with the outputs that are left out of them.
        for_all: dict[str, Key] = self._view.derived((type(self).__name__, id(steps)), dict)
        waiting = list(step.entry.needs)
        while waiting:
            name = waiting[-1]
            if name in for_all:
                known[name] = for_all[name]
            if name in known:
                waiting.pop()
            elif missing := [need for need in steps[name].entry.needs if need not in known]:
                waiting += missing
            else:
                known[name] = self._handed_on(steps[name], step.entry.outputs, known)
                if not known[name].scopes:
                    for_all[name] = known[name]
        return known

    def _handed_on(self, prerequisite: Step, outputs: Sequence[str], known: Mapping[str, Key]) -> Key:
        entry, key = prerequisite.entry, Key(outputs)
        self._add_needs(key, prerequisite, known)
        if entry.outputs:
            key.add("command", {prerequisite.name: self._definition(prerequisite)})
            self._add_files(key, "output", on_disk(self._catalog.root, entry.outputs))
        elif not entry.is_group:  # what it makes is unknown, so what it reads stands in
            self._add_command(key, prerequisite)
            self._add_inputs(key, (entry.inputs or ()) if entry.files else entry.inputs, entry.files)
        return key

    def _add_needs(self, key: Key, step: Step, known: Mapping[str, Key]) -> None:
        for name in step.entry.needs:
            key.add("prerequisite", {name: known[name].id})
            key.scopes |= known[name].scopes
            key.other_files |= known[name].other_files
            key.unmatched = list(dict.fromkeys([*key.unmatched, *known[name].unmatched]))

    def _definition(self, step: Step) -> str:
        entry = step.entry
        keys = [(each.name, getattr(entry, each.name)) for each in dataclasses.fields(entry)]
        # A gate is handed every value. The message file counts by its content, and not by its name.
        names = set(step.values if entry.uses else step.used) - {"message_file"}
        values = {name: step.values.get(name) for name in sorted(names)}
        changed = step.changed if entry.files or entry.uses else None
        hook = (self._request.hook, self._request.changed) if entry.uses else None
        return self.portable_digest(ascii((keys, values, changed, hook)))

    def _add_command(self, key: Key, step: Step) -> None:
        entry, request, root = step.entry, self._request, self._catalog.root
        key.add("command", {step.name: self._definition(step)})
        if request.message_file:
            message = self._view.current_digests([request.message_file])
            key.add("command", {"the commit message": digest(list(message.values()))})

        how, command = self.launch(step), placeholders.fill(entry.words, step.values)
        named = self.tools.named(command, how)
        asked_for = {*named.words, *entry.env, *environment.passed_on(entry, how.env)}
        counted = [name for name in how.env if self._is_counted(name, asked_for)]
        variables = {
            name: how.env[name] for name in sorted(counted) if not name.startswith(environment.BOOKKEEPING)
        }
        key.add(
            "variable",
            self._view.derived(("variables", *variables.items()), lambda: self._digested(variables)),
        )

        tools = self.tools.identity(command, how, gate=entry.uses is not None)
        key.add("tool", {name: tools[name] for name in key.without_own_outputs(list(tools))})
        config = [
            *self._view.config(entry.cwd),
            *sorted(os.path.relpath(path, root) for path in named.settings),
        ]
        self._add_files(key, "config file", key.without_own_outputs(config))

    def _is_counted(self, variable: str, asked_for: Collection[str]) -> bool:
        return variable in asked_for or not environment.is_incidental(variable)

    def _digested(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self.portable_digest(value) for name, value in variables.items()}

    def _add_inputs(self, key: Key, inputs: Scope, files: tuple[str, ...]) -> None:
        if inputs is None:
            self._add_scope(key, None)
            return
        if inputs:
            unmatched = self._add_scope(key, inputs)
            ignored = self._view.ignored(inputs)
            self._add_files(key, "ignored input", key.without_own_outputs(ignored))
            key.unmatched += globs.unmatched(unmatched, ignored)
        if files:
            self._add_scope(key, files)

    def _add_scope(self, key: Key, scope: Scope) -> list[str]:
        """Returns its globs that match no file that git sees."""
        summary = self._view.summary(scope, key.own_outputs)
        key.scopes.add(scope)
        key.add("inputs", {" ".join(scope or ["every file"]): summary.digest})
        self._add_files(key, "nested config file", key.without_own_outputs(summary.config))
        return summary.unmatched

    def _add_files(self, key: Key, kind: str, paths: Sequence[str]) -> None:
        key.add(kind, self._view.current_digests(paths))
        key.other_files.update(
            path for path in paths if not os.path.isdir(os.path.join(self._catalog.root, path))
        )


def differences(last: Parts, now: Parts) -> Iterator[str]:
    for kind in {**now, **last}:
        before, after = last.get(kind, {}), now.get(kind, {})
        for name in differing_keys(before, after):
            if name not in before:
                yield f"{kind} {name} is new"
            elif name not in after:
                yield f"{kind} {name} is gone"
            else:
                yield f"{kind} {name} changed"
