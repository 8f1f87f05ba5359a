"""Choose the flows to run, and the cells of each."""

from __future__ import annotations

import dataclasses
import graphlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gates.catalog.model import Catalog
from gates.errors import GatesError, suggestion

from ..browser import devices
from ..flows.library import SUFFIXES, Flow, Library, files_in
from ..results.records import Cell
from ..settings import Options, Settings


@dataclass(frozen=True)
class Job:
    flow: Flow
    cells: tuple[Cell, ...]
    is_dropped: bool = False  # it was asked for by name, and the selection leaves it none of its cells


@dataclass(frozen=True)
class Plan:
    catalog: Catalog
    settings: Settings  # with the run's options applied
    options: Options
    jobs: tuple[Job, ...] = ()  # each after those that it requires
    logins: Mapping[str, Flow] = dataclasses.field(default_factory=dict)
    rules: Mapping[str, str] = dataclasses.field(default_factory=dict)  # the text of the cited ones
    failing_on_5xx: frozenset[str] = frozenset()  # the flows in which neither baseline nor slack excuses one

    @property
    def caps(self) -> dict[str, dict[str, int | None]]:
        return {job.flow.name: dataclasses.asdict(job.flow.written.expected) for job in self.jobs}

    @property
    def commands(self) -> dict[str, list[str]]:
        """What runs each flow again from the project's root. A password in the address is left out."""
        address = re.sub(r"//[^/]*@", "//", self.options.base_url or "")
        chosen = {"--base-url": address, "--browser": self.options.browser}
        flags = [word for flag, value in chosen.items() if value for word in (flag, value)]

        def word(flow: Flow) -> str:
            return (
                flow.path
                if flow.path and not Path(flow.path).is_relative_to(self.settings.flows)
                else flow.name
            )

        return {job.flow.name: ["gates", "qa", "run", word(job.flow), *flags] for job in self.jobs}


def settings_for(catalog: Catalog, options: Options) -> Settings:
    settings = Settings.of(catalog)
    if options.base_url:
        settings = dataclasses.replace(settings, app=None, seed=(), base_url=options.base_url)
    for name in options.viewports:
        if fault := devices.fault_in(name, settings.sizes):
            raise GatesError(fault)
    return dataclasses.replace(settings, browser=options.browser or settings.browser)


def plan(catalog: Catalog, options: Options, here: Path) -> Plan:
    """`here` is the folder that paths in `options.flows` start from."""
    settings = settings_for(catalog, options)
    if not settings.app and not settings.base_url:
        raise GatesError("there is no app to visit; pass --base-url URL, or set `qa.app` in catalog.yaml")
    if options.cross and not settings.app:
        raise GatesError("--cross sets the server's time zone, so it needs `qa.app` in place of an address")
    files = {word: _files(here / word) for word in options.flows}
    library = Library(catalog, settings, [path for paths in files.values() for path in paths or ()])
    selected = _selected(library, files, options)
    chosen = [flow for flow in selected if _is_in_groups(flow, options) and cells(flow, settings, options)]
    jobs = tuple(
        Job(flow, cells(flow, settings, options) or _cells_of_prerequisite(flow, settings, options))
        for flow in _with_required(chosen, library.flows)
    )
    users = {user for job in jobs for user in job.flow.users}
    logins = {user: flow for user, flow in library.logins.items() if user in users}
    for flow in (*(job.flow for job in jobs), *logins.values()):
        library.check_environment(flow)
    running = {job.flow.name for job in jobs}
    for flow in _named(library, files) if jobs else ():
        if flow.name not in running:
            jobs += (Job(flow, cells(flow, settings, Options()), is_dropped=True),)
    return Plan(
        catalog,
        settings,
        options,
        jobs,
        logins,
        cited_rules(catalog, library, (job.flow for job in jobs if not job.is_dropped)),
    )


def cells(flow: Flow, settings: Settings, options: Options) -> tuple[Cell, ...]:
    viewports = list(flow.written.viewports or options.viewports or settings.sizes)
    if options.viewports:  # a flow may give the size that a chosen name stands for
        screens = {settings.screen_of(name) for name in options.viewports}
        viewports = [name for name in viewports if name in options.viewports or name in screens]
    own = flow.written.timezones
    zones = [zone for zone in options.timezones or own or settings.timezones if zone in (own or [zone])]
    servers = dict.fromkeys([*zones, *(own or settings.timezones)])
    return tuple(
        Cell(viewport, zone, server if settings.app else None)
        for viewport in dict.fromkeys(viewports)
        for zone in dict.fromkeys(zones)
        for server in (servers if options.cross else [zone])
    )


def cited_rules(catalog: Catalog, library: Library, flows: Iterable[Flow]) -> dict[str, str]:
    """An agent is given the rules' text, so the rules that its flows cite must exist."""
    citing = [flow for flow in flows if flow.written.domain_rules and flow.written.instructions]
    if not citing:
        return {}
    from gates.formats import rulebook

    folder = getattr(catalog.settings("rules"), "folder", "rules")
    written = rulebook.load(catalog.root, folder, getattr(catalog.settings("rules"), "files", ()))
    rules = {rule.id: f"{rule.id} {rule.title}\n\n{rule.text}" for rule in written}
    for flow in citing:
        for index, name in enumerate(flow.written.domain_rules):
            if name not in rules:
                message = f"no rule `{name}` in {folder}/; {suggestion(name, rules)}"
                raise library.error(flow, ("domain_rules", index), message)
    return rules


def _files(path: Path) -> list[Path] | None:
    if os.path.isdir(path):
        return [file.resolve() for file in files_in(path)]
    return [path.resolve()] if os.path.isfile(path) else None


def _selected(library: Library, files: Mapping[str, list[Path] | None], options: Options) -> list[Flow]:
    by_path = {flow.path: flow for flow in library.flows.values()}
    flows = [] if files else list(library.flows.values())
    for word, paths in files.items():
        if word in library.flows:
            flows.append(library.flows[word])
        elif paths is None:
            raise GatesError(f"there is no flow or file `{word}`; {suggestion(word, library.flows)}")
        else:
            flows += [by_path[library.relative(path)] for path in paths]
    groups = {flow.written.group for flow in library.flows.values() if flow.written.group}
    for group in options.groups:
        if group not in groups:
            raise GatesError(f"no flow is in the group `{group}`; {suggestion(group, groups)}")
    return flows


def _is_in_groups(flow: Flow, options: Options) -> bool:
    return not options.groups or flow.written.group in options.groups


def _named(library: Library, files: Mapping[str, list[Path] | None]) -> list[Flow]:
    """The flows that were asked for one by one, and not by their folder."""
    single = {
        word: paths for word, paths in files.items() if word in library.flows or _is_one_file(word, paths)
    }
    return (
        list({flow.name: flow for flow in _selected(library, single, Options())}.values()) if single else []
    )


def _is_one_file(word: str, paths: list[Path] | None) -> bool:
    return bool(paths) and word.lower().endswith(SUFFIXES)


def _with_required(chosen: Iterable[Flow], flows: Mapping[str, Flow]) -> list[Flow]:
    graph: dict[str, tuple[str, ...]] = {}
    names = [flow.name for flow in chosen]
    for name in names:
        if name not in graph:
            graph[name] = flows[name].written.requires
            names += graph[name]
    return [flows[name] for name in graphlib.TopologicalSorter(graph).static_order()]


def _cells_of_prerequisite(flow: Flow, settings: Settings, options: Options) -> tuple[Cell, ...]:
    """The selection left it no cell, but a chosen flow needs what it does."""
    any_viewport = dataclasses.replace(options, viewports=())
    return cells(flow, settings, any_viewport) or cells(flow, settings, Options())
