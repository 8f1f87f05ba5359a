"""Find a project's specs, hold them against its catalog, and turn them into cases."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gates.catalog import placeholders
from gates.catalog.model import Catalog
from gates.effects.language import contracts, parser
from gates.effects.model import (
    At,
    Call,
    Case,
    Exactly,
    Footprint,
    Golden,
    Pattern,
    Response,
    Scenario,
    Seed,
    Spec,
    rewrite,
    walk,
)
from gates.effects.settings import ANONYMOUS, Settings, settings_of
from gates.errors import GatesError, Inconclusive, InputError, suggestion
from gates.repo import globs
from gates.repo.tree import on_disk

NO_SCENARIO = "this spec has no scenario, so it proves nothing; add one"


@dataclass(frozen=True)
class Loaded:
    spec: Spec
    file: str  # from the project's root
    schemas: Mapping[str, Any]
    scenarios: tuple[Scenario, ...]  # expanded


def spec_globs(catalog: Catalog) -> list[str]:
    return [placeholders.in_path(pattern, catalog.layout) for pattern in settings_of(catalog).specs]


def spec_files(catalog: Catalog) -> list[str]:
    return [file for file in on_disk(catalog.root, spec_globs(catalog)) if file.endswith(".feat")]


def load(catalog: Catalog, only: Sequence[Path] = (), *, complete: bool = True) -> list[Loaded]:
    """Every spec, or those in the given files and folders. `complete`: every prediction names every service."""
    files = spec_files(catalog)
    if dead := globs.unmatched(spec_globs(catalog), files):
        raise Inconclusive(f"no .feat file matches {', '.join(dead)}; write one, or correct `effects.specs`")
    chosen = set() if only else set(files)
    for path in only:
        below = [file for file in files if (catalog.root / file).resolve().is_relative_to(path.resolve())]
        if not below:
            raise GatesError(f"{path} is none of the specs; {suggestion(os.fspath(path), files)}")
        chosen.update(below)
    return [_loaded(catalog, file, complete) for file in sorted(chosen)]


def _loaded(catalog: Catalog, file: str, complete: bool) -> Loaded:
    spec, services = parser.read(catalog.root / file, drafting=not complete), settings_of(catalog).services
    scenarios = tuple(_with_services(spec, each, list(services), complete) for each in spec.expanded)
    return Loaded(spec, file, contracts.schemas(spec, catalog.root), scenarios)


def _with_services(spec: Spec, scenario: Scenario, services: list[str], complete: bool) -> Scenario:
    for part in (*scenario.given, *scenario.deliveries, *scenario.has, *scenario.contains):
        if (name := getattr(part, "service", None)) and name not in services:
            raise spec.error(part.at, f"the catalog has no service `{name}`; {suggestion(name, services)}")
    left_out = [name for name in services if all(line.service != name for line in scenario.has)]
    if left_out and complete and not spec.is_query:
        fix = f"write `{left_out[0]} has []` if nothing happens there (`run --suggest` shows what does)"
        raise spec.error(scenario.predicted_at, f"this prediction leaves out {', '.join(left_out)}; {fix}")
    return replace(
        scenario, has=(*scenario.has, *(Footprint(scenario.predicted_at, name) for name in left_out))
    )


def unknown_names(loaded: Loaded, settings: Settings) -> Iterator[tuple[str, At, str]]:
    """Each schema, command and actor that the spec names in vain: its kind, place and message."""
    declared = {line.name: line for line in loaded.spec.lines(*contracts.DECLARATIONS)}
    for name, line in declared.items():
        if name not in loaded.schemas:
            place = f"{line.text}.json" if line.text else loaded.spec.path.with_suffix(".contract.json").name
            yield "schema", line.at, f"unknown schema `{name}`; define it in {place}"
    actors = (ANONYMOUS, *settings.actors)
    for part in walk(loaded.spec.scenarios):
        if isinstance(part, Pattern | Response) and part.schema and part.schema not in declared:
            yield (
                "schema",
                part.at,
                f"`contract` has no schema `{part.schema}`; {suggestion(part.schema, declared)}",
            )
        if isinstance(part, Call) and part.command not in settings.commands:
            fix = suggestion(part.command, settings.commands)
            yield "command", part.at, f"`effects.commands` has no `{part.command}`; {fix}"
        if isinstance(part, Call) and part.actor not in (None, *actors):
            yield (
                "actor",
                part.at,
                f"`effects.actors` has no `{part.actor}`; {suggestion(part.actor or '', actors)}",
            )


def cases(loaded: Loaded, catalog: Catalog) -> list[Case]:
    for _, at, message in unknown_names(loaded, settings_of(catalog)):
        raise loaded.spec.error(at, message)
    if not loaded.scenarios:
        raise loaded.spec.error(At(1, 1), NO_SCENARIO)
    scenarios = [with_fixtures(loaded, catalog.root, scenario) for scenario in loaded.scenarios]
    streams = tuple(line.name for line in loaded.spec.lines("stream"))
    return [
        Case(loaded.file, replace(scenario, streams=streams), loaded.spec.variables, loaded.schemas)
        for scenario in scenarios
    ]


def sources(loaded: Loaded, root: Path) -> set[str]:
    """The files that its cases are made from."""
    spec, parts = loaded.spec, list(walk(loaded.spec.scenarios))
    names = {part.path for part in parts if isinstance(part, Golden)}
    names |= {part.fixture for part in parts if isinstance(part, Seed) and part.fixture}
    paths = [
        spec.path,
        spec.path.with_suffix(".contract.json"),
        *(contracts.schema_file(spec, root, line) for line in spec.lines(*contracts.DECLARATIONS)),
        *(contracts.beside(spec, root, name) for name in names),
        *(root / file for schema in loaded.schemas.values() for file in contracts.referred_files(schema)),
    ]
    return {os.path.relpath(path, root) for path in paths if path}


def with_fixtures(loaded: Loaded, root: Path, scenario: Scenario) -> Scenario:
    def find(name: str, at: At) -> Path:
        if path := contracts.beside(loaded.spec, root, name):
            return path
        raise loaded.spec.error(at, f"there is no fixture {name}, beside the spec or from the project's root")

    def seeded(seed: Seed) -> Seed:
        if seed.fixture is None:
            return seed
        items = contracts.read_json(path := find(seed.fixture, seed.at))
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise InputError(
                path, 1, 1, 'a seed fixture is a list of {"type": ..., "values": {...}}, or of rows'
            )
        records = tuple(_seed_record(seed.at, item) for item in items)
        for schema in {record.schema for record in records} - {None, *loaded.schemas}:
            raise InputError(
                path, 1, 1, f"the `contract` of {loaded.file} has no schema `{schema}`; add it there"
            )
        return Seed(seed.at, seed.service, records)

    filled: Scenario = rewrite(
        scenario, Golden, lambda it: Exactly(contracts.read_json(find(it.path, it.at)))
    )
    return replace(filled, given=rewrite(filled.given, Seed, seeded))


def _seed_record(at: At, item: dict[str, Any]) -> Pattern:
    if isinstance(item.get("values"), dict) and isinstance(item.get("type"), str):
        return Pattern(at, item["type"], item.get("schemaName") and str(item["schemaName"]), item["values"])
    return Pattern(at, values=item)
