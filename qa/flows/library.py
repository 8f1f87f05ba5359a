"""Read flow files, and check what their schema cannot."""

from __future__ import annotations

import graphlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from gates.catalog.model import Catalog
from gates.errors import GatesError, InputError, suggestion
from gates.formats import validation, yamlfile
from gates.formats.yamlfile import Document, Where

from ..browser import devices
from ..run import mailbox
from ..settings import ANONYMOUS, Settings
from . import functions, step_faults, values
from .shapes import FlowFile

SUFFIXES = (".yaml", ".yml")
MAX_STEPS = 1000
_NEED_NO_PAGE = ("stub", "run", "as", "request", "dialog", "mail", "python")


@dataclass(frozen=True)
class Action:
    """A step and its place. `path` is from the project's root."""

    verb: str
    argument: Any
    path: str | None = None
    line: int | None = None
    column: int = 1

    @property
    def variables(self) -> list[str]:
        """The names that it keeps values under."""
        return [name for key in ("variable", "link_as") if (name := getattr(self.argument, key, None))]

    @property
    def learns_secret(self) -> bool:
        return self.verb in ("remember", "run") and bool(self.argument.secret)

    def __str__(self) -> str:
        """As it was written, and without the value that it enters, which may be a secret."""
        wordings: dict[str, Callable[[Any], str]] = {
            "press": lambda press: f"{press.keys} {press}",
            "remember": lambda remember: remember.variable,
            "stub": lambda stub: stub.url,
            "request": lambda call: f"{call.method.upper()} {call.url}",
            "run": lambda run: run.entry,
        }
        shown = wordings.get(self.verb, str)
        return self.verb if self.argument is True else f"{self.verb} {shown(self.argument)}".strip()


@dataclass(frozen=True)
class Flow:
    name: str
    path: str | None
    written: FlowFile
    actions: tuple[Action, ...]  # the route first, and each `use` replaced by its steps

    @property
    def users(self) -> set[str]:
        switched = {action.argument for action in self.actions if action.verb == "as"}
        return {self.written.user_context, *switched} - {ANONYMOUS}


def files_in(folder: Path) -> list[Path]:
    """A name that starts with `_` marks steps for `use`, and one with `.` an editor's file."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    )


class Library:
    """The project's flows by name, with those in `extra`, and the users' login flows."""

    def __init__(self, catalog: Catalog, settings: Settings, extra: Iterable[Path] = ()) -> None:
        self._catalog, self._settings, self._root = catalog, settings, catalog.root
        self._read: dict[Path, tuple[FlowFile, Document]] = {}
        logins = {
            name: (self._root / user.login).resolve()
            for name, user in settings.users.items()
            if user.login.endswith(SUFFIXES)
        }
        found = [path.resolve() for path in files_in(self._root / settings.flows)]
        self._files: dict[str, Path] = {}
        for path in dict.fromkeys([*(path for path in found if path not in logins.values()), *extra]):
            name = self._name(path)
            if (other := self._files.setdefault(name, path)) != path:
                message = f"{self.relative(other)} is also named `{name}`; rename one of them"
                raise self._load(path)[1].error(("name",), message)
        self.flows = {name: self._flow(path) for name, path in self._files.items()}
        self.logins = {user: self._flow(path) for user, path in logins.items()}
        self._check_order()
        for flow in self.logins.values():
            if flow.users:
                raise self.error(flow, ("user_context",), "a login flow starts logged out; remove the user")
            for action in flow.actions:
                if action.verb == "looks":
                    raise self._at(
                        action, "a login's pages are not judged; move `looks` to a flow of its own"
                    )

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self._root)

    def document(self, flow: Flow) -> Document:
        return self._load((self._root / (flow.path or "")).resolve())[1]

    def error(self, flow: Flow, where: Where, message: str) -> InputError:
        return self.document(flow).error(where, message)

    def check_environment(self, flow: Flow) -> None:
        for action, reference in _unresolved(flow.actions):
            if (name := values.environment_name(reference)) not in os.environ:
                raise self._at(action, f"the environment variable {name} is not set; export it")

    def _load(self, path: Path) -> tuple[FlowFile, Document]:
        if path not in self._read:
            document = yamlfile.load(path)
            if not isinstance(document.data, dict):
                raise document.error((), "a flow is a mapping with a `route`, `steps` or both")
            data = {name: value for name, value in document.data.items() if not name.startswith("x-")}
            self._read[path] = validation.validate(FlowFile, data, document), document
        return self._read[path]

    def _name(self, path: Path) -> str:
        return self._load(path)[0].name or path.stem

    def _flow(self, path: Path) -> Flow:
        written, document = self._load(path)
        actions: list[Action] = []
        for action in self._actions(path, {}, ()):
            self._check(action)
            if action.verb == "looks" and str(action) in map(str, actions):
                raise self._at(
                    action, f"this flow has a picture `{action.argument}` already; rename one of them"
                )
            actions.append(action)
            if len(actions) > MAX_STEPS:
                raise document.error(("steps",), f"more than {MAX_STEPS} steps; split the flow", key=True)
        if not _reaches_the_app(actions):
            raise document.error((), "this flow opens no page; give it a `route`, or start with `goto`")
        for index, viewport in enumerate(written.viewports):
            if fault := devices.fault_in(viewport, self._settings.sizes):
                raise document.error(("viewports", index), fault)
        if fault := self._settings.fault_in_user(written.user_context):
            raise document.error(("user_context",), fault)
        for action, reference in _unresolved(actions):
            if not values.environment_name(reference):
                known = ["unique", "today", *(name for each in actions for name in each.variables)]
                fix = "remember it earlier" if reference in known else suggestion(reference, known)
                raise self._at(
                    action, f"unknown value `${{{reference}}}`; {fix} (a variable is `${{env.NAME}}`)"
                )
        return Flow(self._name(path), self.relative(path), written, tuple(actions))

    def _actions(self, path: Path, given: Mapping[str, str], users: tuple[Path, ...]) -> Iterator[Action]:
        written, document = self._load(path)
        shown = self.relative(path)
        actions = [
            Action(*values.given(step, given).action, shown, *document.locate(("steps", index)))
            for index, step in enumerate(written.steps)
        ]
        if written.route is not None:
            # Leading stubs are in place before the route is opened.
            place = next((i for i, action in enumerate(actions) if action.verb != "stub"), len(actions))
            route = values.given(written.route, given)
            actions.insert(place, Action("goto", route, shown, *document.locate(("route",))))
        if not actions and users:
            raise document.error((), "this file has no steps to use; add `steps`")
        for action in actions:
            if action.verb != "use":
                yield action
                continue
            name = action.argument.flow
            used = self._files.get(name) or self._steps_file(action, name)
            if not used:
                known = [
                    *self._files,
                    *(file.stem for file in (self._root / self._settings.flows).rglob("_*.y*ml")),
                ]
                raise self._at(action, f"no flow or file `{name}`; {suggestion(name, known)}")
            if used in (*users, path):
                raise self._at(action, f"`{name}` ends up using itself; remove this `use`")
            yield from self._actions(used, {**given, **action.argument.values}, (*users, path))

    def _steps_file(self, action: Action, name: str) -> Path | None:
        """Beside the step, from the root or from the flows' folder, with or without its suffix."""
        for folder in ("", self._settings.flows):
            for suffix in ("", *SUFFIXES):
                if found := beside(self._root, action, os.path.join(folder, name + suffix)):
                    return found
        return None

    def _check(self, action: Action) -> None:
        for fault in chain(step_faults.faults_in(action.verb, action.argument), self._missing(action)):
            raise self._at(action, fault)

    def _missing(self, action: Action) -> Iterator[str]:
        """What the step needs of the project, and does not find there."""
        argument = action.argument
        if action.verb == "python" and (fault := functions.fault_in(self._root, argument)):
            yield fault
        if action.verb == "mail" and self._settings.app and not mailbox.names_used(self._catalog):
            yield 'the app is not told where to send mail; give its `env` a variable with "{qa.mail.port}"'
        if action.verb == "as" and (fault := self._settings.fault_in_user(argument)):
            yield fault
        if action.verb == "run" and argument.entry not in self._catalog.entries:
            yield f"unknown entry `{argument.entry}`; {suggestion(argument.entry, self._catalog.entries)}"
        if action.verb == "upload":
            for name in argument.file:
                if not values.references(name) and not beside(self._root, action, name):
                    yield f"no file `{name}` beside the flow or in the project's root; correct the path"

    def _check_order(self) -> None:
        for flow in self.flows.values():
            for index, name in enumerate(flow.written.requires):
                if name not in self.flows:
                    message = f"unknown flow `{name}`; {suggestion(name, self.flows)}"
                    raise self.error(flow, ("requires", index), message)
        try:
            graphlib.TopologicalSorter({name: f.written.requires for name, f in self.flows.items()}).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            message = f"a cycle in `requires`: {' -> '.join(cycle)}; remove one of these"
            raise self.error(self.flows[cycle[0]], ("requires",), message) from None

    def _at(self, action: Action, message: str) -> GatesError:
        return InputError(self._root / (action.path or ""), action.line or 1, action.column, message)


def beside(root: Path, action: Action, name: str) -> Path | None:
    """A file that a step names, from the step's own folder or from the project's root."""
    places = ((root / (action.path or "")).parent / name, root / name)
    return next((path.resolve() for path in places if os.path.isfile(path)), None)


def _reaches_the_app(actions: Sequence[Action]) -> bool:
    """It opens a page before any step needs one, or else it makes a request."""
    for action in actions:
        if action.verb not in _NEED_NO_PAGE:
            return action.verb == "goto"
    return any(action.verb == "request" for action in actions)


def _unresolved(actions: Iterable[Action]) -> Iterator[tuple[Action, str]]:
    """The references that are neither built in nor remembered by an earlier step."""
    known = {"unique"}
    may_be_any = False  # a `python` step can keep values under names of its own
    for action in actions:
        for reference in values.references(action.argument):
            is_known = reference in known or values.TODAY.fullmatch(reference)
            if not is_known and not (may_be_any and not values.environment_name(reference)):
                yield action, reference
        known.update(action.variables)
        may_be_any = may_be_any or action.verb == "python"
