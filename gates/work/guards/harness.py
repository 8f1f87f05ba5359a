"""The files that decide what the run's gates do. To edit one is to edit the gate."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator

from gates import plugins
from gates.catalog.model import STAGES, Entry
from gates.engine.commands import programs
from gates.formats import rule_files
from gates.repo import globs
from gates.rules.model import Project
from gates.rules.weakening import Weakening
from gates.work.definition import model, values
from gates.work.guards import configuration
from gates.work.run.context import StepContext


class Harness:
    def __init__(self, context: StepContext) -> None:
        self._context = context

    def role(self, path: str) -> str | None:
        """What the file is to a gate, if the change to it could alter a verdict."""
        if self._is_program(path):
            return "a gate of this run starts this file"
        if os.path.basename(path) in STAGES and any(step.commit for step in self._steps):
            return "git starts a hook of this name for a commit"
        if self._is_criterion(path):
            return "a gate of this run judges the product by this file"
        if self._is_setting(path):
            return "this file sets what the gates' tools do"
        return None

    def _is_program(self, path: str) -> bool:
        """A script that is missing may be written. A module may not, for it would hide the installed one."""
        for use in self._uses:
            if use.how == "module" and path in (f"{use.path}.py", f"{use.path}/__init__.py"):
                return path == f"{use.path}.py" or not self._existed(path)
            if use.how == "script" and path == use.path:
                return self._existed(path)
        return False

    def _is_criterion(self, path: str) -> bool:
        """New rules, flows and specs are welcome. A new baseline would accept findings."""
        context = self._context
        gates = {entry.uses for entry in self._entries} | ({"qa"} & context.state.values.keys())
        criteria = ["pins"] if "pins" in gates else []
        if "qa" in gates:
            qa = context.catalog.settings("qa") or plugins.resolve("gates.qa.settings:Settings")()
            if globs.select(context.texts([qa.baseline]), [path]):
                return True
            criteria += context.texts([qa.flows])
        if "effects" in gates and (effects := context.catalog.settings("effects")):
            criteria += context.texts(effects.specs)
        if ("rules" in gates or any(step.rules for step in self._steps)) and self._weakens_rules(path):
            return True
        return bool(globs.select(criteria, [path])) and not self._is_own_test(path) and self._existed(path)

    def _weakens_rules(self, path: str) -> bool:
        """A step that writes rules may edit them, but no step may accept a breach."""
        context = self._context
        before, now = context.content_before(path), context.content_now(path)
        if self._weakening.accepts_more(path, before, now):
            return True
        if context.step.rules in ("contract", "added"):
            return False
        is_in_folder = bool(globs.select([context.state.values["rules_folder"]], [path]))
        if is_in_folder and rule_files.is_markdown(path):
            return self._existed(path)
        return self._weakening.loses_a_rule(path, before, now)

    def _is_setting(self, path: str) -> bool:
        context = self._context
        if path.endswith("conftest.py") and self._is_own_test(path):
            return False
        if globs.select(context.texts(["{contract_files}"]), [path]):
            return False
        folders = {os.path.normpath(entry.cwd) for entry in self._entries}
        is_given = programs.Use("setting", path) in self._uses
        if not is_given and not configuration.is_setting(context.root, path, folders):
            return False
        return not configuration.only_dependencies_differ(
            path, context.content_before(path), context.content_now(path)
        )

    def _is_own_test(self, path: str) -> bool:
        suite = self._context.written_suite
        return bool(suite and globs.select(suite.tests, [path]))

    def _existed(self, path: str) -> bool:
        return self._context.content_before(path) != b""

    @functools.cached_property
    def _weakening(self) -> Weakening:
        return Weakening(Project.of(self._context.catalog))

    @functools.cached_property
    def _steps(self) -> list[model.WorkflowStep]:
        return list(model.walk(model.from_data(task.step) for task in self._context.state.agenda))

    @functools.cached_property
    def _uses(self) -> set[programs.Use]:
        found: set[programs.Use] = set()
        for entry in self._entries:
            line = values.text(entry.words, {"layout": self._context.values["layout"]})
            found.update(programs.started(self._context.root, line, entry.cwd))
        return found

    @functools.cached_property
    def _entries(self) -> list[Entry]:
        """A service is the product, not a judge of it."""
        catalog = self._context.catalog
        names = catalog.closure(name for name in self._gate_names() if name in catalog.entries)
        return [catalog.entries[name] for name in names if not catalog.entries[name].is_service]

    def _gate_names(self) -> Iterator[str]:
        context, steps = self._context, self._steps
        yield from context.texts(name for step in steps for name in (*step.gate, step.survey or ""))
        yield from (suite["command"] for suite in context.state.values["suites"].values())
        # A team's gates are named through lanes that are not known yet.
        if team := context.state.values.get("team"):
            for member in filter(None, (team["backend"], *team["clients"].values())):
                yield from (*member["real_api"], *member["smoke"])
        if any(step.commit for step in steps):
            yield from (name for name, entry in context.catalog.entries.items() if entry.hooks)
