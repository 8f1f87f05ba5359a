"""Decide which entries run and with which values, before anything starts."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gates.catalog import placeholders
from gates.catalog.model import Catalog, Entry
from gates.engine.request import Request
from gates.engine.tree_view import TreeView
from gates.errors import GatesError, suggestion


@dataclass(frozen=True)
class Step:
    name: str
    entry: Entry
    used: frozenset[str]  # the placeholders in it
    values: Mapping[str, placeholders.Value] = field(default_factory=dict)  # those known before it starts
    named: bool = False  # asked for, by itself or through a group
    needed: bool = True
    changed: tuple[str, ...] | None = None  # narrows `{files}`
    prepares_service: bool = False  # later entries may rely on what it does to a service, so it must run


def select(catalog: Catalog, names: Sequence[str], tags: Sequence[str] = ()) -> list[str]:
    """The entries that a command line means."""
    chosen = list(names)
    for tag in tags:
        tagged = [name for name, entry in catalog.entries.items() if tag in entry.tags]
        if not tagged:
            known = {tag for entry in catalog.entries.values() for tag in entry.tags}
            raise GatesError(f"no entry has the tag `{tag}`; {suggestion(tag, known)}")
        chosen += tagged
    if not chosen and not catalog.default:
        raise GatesError(f"name an entry (see `gates list`), or add `default: [...]` to {catalog.path.name}")
    return list(dict.fromkeys(chosen or catalog.default))


def plan(
    catalog: Catalog, names: Sequence[str], request: Request, view: TreeView | None = None
) -> dict[str, Step]:
    """A step for each entry that the names reach, prerequisites first."""
    steps = full_run(catalog, names, request)
    if request.changed is not None:
        from gates.engine.scope import Dependencies

        dependencies = Dependencies(catalog, steps, request, view or TreeView(catalog.root))
        scopes = dependencies.affected(names, request.changed)
        steps = {
            name: replace(step, needed=name in scopes, changed=scopes.get(name))
            for name, step in steps.items()
        }
    for step in steps.values():
        if step.needed:
            _check_parameters(step)
    return steps


def full_run(catalog: Catalog, names: Sequence[str], request: Request) -> dict[str, Step]:
    """The steps, whatever has changed."""
    order, named = catalog.closure(names), set(catalog.members(names))
    _check_request(catalog, order, [name for name in order if name in named], request)
    preparing = _preparing(catalog, order)
    steps = {}
    for name in order:
        entry = catalog.entries[name]
        used, values = frozenset(placeholders.used_by(entry)), _values(catalog, name, request, name in named)
        steps[name] = Step(name, entry, used, values, name in named, prepares_service=name in preparing)
    return steps


def split_args(text: str) -> tuple[str, ...]:
    """For Invoke, whose `--args` is one text."""
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise GatesError(f"--args cannot be split: {error}") from None


def takes_args(entry: Entry) -> bool:
    return entry.uses is not None or "args" in placeholders.used_by(entry)


def parameters_of(catalog: Catalog, names: Sequence[str]) -> set[str]:
    """Those that the entries and their prerequisites declare."""
    return {param for name in catalog.closure(names) for param in catalog.entries[name].params}


def confirm(steps: Mapping[str, Step]) -> None:
    for step in steps.values():
        if step.needed and step.entry.confirm:
            if not sys.stdin.isatty():
                fix = f"run it on a terminal, or with `gates run {step.name} --yes`"
                raise GatesError(f"`{step.name}` is destructive and asks first; {fix}")
            question = step.entry.confirm if isinstance(step.entry.confirm, str) else "It is destructive."
            print(f"Run `{step.name}`? {question} [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise GatesError(f"`{step.name}` was not confirmed; nothing ran")


def _check_request(catalog: Catalog, order: list[str], named: list[str], request: Request) -> None:
    declared = parameters_of(catalog, order)
    for param in request.params:
        if param not in declared:
            raise GatesError(f"no entry in this run has a parameter `{param}`; {suggestion(param, declared)}")
    if request.args and not any(takes_args(catalog.entries[name]) for name in named):
        raise GatesError(f"nothing takes the arguments after `--`; add {{args}} to `{named[0]}`")


def _values(catalog: Catalog, name: str, request: Request, named: bool) -> dict[str, placeholders.Value]:
    values: dict[str, placeholders.Value] = {**placeholders.layout_values(catalog.layout), **request.values}
    values["args"] = request.args if named else ()
    if request.message_file:
        values["message_file"] = request.message_file
    for key, param in catalog.entries[name].params.items():
        value = request.params.get(key, request.values.get(key, param.default))
        if value is not None:
            values[key] = value
    return values


def _check_parameters(step: Step) -> None:
    for key, param in step.entry.params.items():
        if key not in step.values:
            about = f" ({param.description})" if param.description else ""
            raise GatesError(f"`{step.name}` needs its parameter `{key}`{about}; add --set {key}=VALUE")
        value = str(step.values[key])
        if param.choices and value not in param.choices:
            raise GatesError(f"`{value}` is not a choice for `{key}`; {suggestion(value, param.choices)}")


def _preparing(catalog: Catalog, order: list[str]) -> set[str]:
    """The entries that need a service and that another command follows."""
    served: set[str] = set()
    followed: set[str] = set()
    for name in order:
        if any(need in served or catalog.entries[need].is_service for need in catalog.entries[name].needs):
            served.add(name)
    for name in reversed(order):
        if name in followed or not catalog.entries[name].is_group:
            followed.update(catalog.entries[name].needs)
    return served & followed
