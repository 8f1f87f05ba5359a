"""The app, with an adapter on each of its services."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gates import plugins
from gates.catalog import placeholders
from gates.catalog.model import Catalog, Entry
from gates.effects.adapters import BUILT_IN, Adapter, Place, Unsupported, taking_turns
from gates.effects.adapters.records import Captured, Reply
from gates.effects.model import Call, Case
from gates.effects.runtime import app, commands, inprocess, late, reach, waiting
from gates.effects.runtime.background import Background
from gates.effects.runtime.set_ups import SetUps
from gates.effects.runtime.watch import Watch
from gates.effects.settings import Service, Settings
from gates.engine.processes import Supervisor
from gates.errors import Inconclusive
from gates.storage import state


class Harness:
    """It starts at the first `prepare`, which from then on returns everything to that first state."""

    def __init__(self, catalog: Catalog, settings: Settings, cases: Sequence[Case] = ()) -> None:
        """If `cases` are given, only their actors will sign in."""
        self._catalog, self.settings = catalog, settings
        calls = [
            step
            for case in cases
            for step in (*case.scenario.given, case.scenario.when)
            if isinstance(step, Call)
        ]
        self._actors = (
            {settings.default_actor, *(call.actor for call in calls)} if cases else set(settings.actors)
        )
        self._stack = contextlib.ExitStack()
        self._adapters: dict[str, Adapter] = {}
        self.places: dict[str, Place] = {}
        self.values: dict[str, str] = {}
        self.late, self.set_ups = late.LateEffects(), SetUps()
        self.is_up = False
        self._fatal_error: Inconclusive | None = None  # why no later start can work
        # What the app wrote as it last stopped, and the scenario before that
        self._written_at_stop: tuple[Captured, Case | None] = {}, None
        self._usual_at_stop: late.Tally | None = None
        self._refused_logins: dict[str, Hashable] | None = None
        self._have_existed: set[str] = set()
        self.start_seconds = 0.0  # of the app's latest start
        self.waited = 0.0  # the seconds that scenarios have spent on pending work and windows

    @property
    def url(self) -> str:
        return self.values.get(f"{self.settings.app}.url", "")

    @property
    def not_reset(self) -> list[str]:
        """The services whose state carries over from one scenario to the next."""
        services = self.settings.services
        return [name for name, place in self.places.items() if not (place.disposable or services[name].jsonl)]

    def require_places_found(self) -> None:
        """A log or a folder may be made on first use, so a mistyped one shows only in that it never is."""
        for name in self.places:
            if name not in self._have_existed:
                service = self.settings.services[name]
                fix = f"correct `{service.kinds[0]}`, or have the app or a `seed` entry create it"
                raise Inconclusive(f"{name}: {service.address} never existed, so it showed nothing; {fix}")

    @property
    def has_found_places(self) -> bool:
        return self._have_existed >= self.places.keys()

    def trust_places(self) -> None:
        """Another instance of the app has shown that they exist."""
        self._have_existed.update(self.settings.services)

    @property
    def has_started(self) -> bool:
        """Each time that it was asked to."""
        return self._fatal_error is None

    def is_self_contained(self) -> bool:
        """Whether a second instance would have data and servers of its own, as far as this one shows now."""
        for name, place in self.places.items():
            is_own_server = not _owners(self.settings.services[name]).isdisjoint(self._app.instances)
            if not (place.temporary or (place.disposable and is_own_server)):
                return False
        fixed = [
            f"{name}.port"
            for name in self._app.instances
            if "port" not in placeholders.used_by(self._catalog.entries[name])
        ]
        ports = {
            int(port) for name, port in self.values.items() if name.endswith(".port") and name not in fixed
        }
        folders = [Path(value).resolve() for name, value in self.values.items() if name.endswith(".tmp")]
        folders.append((self._catalog.root / state.FOLDER).resolve())
        return reach.keeps_to(self.watch.background.pids, ports, folders)

    def prepare(self) -> None:
        if not self.is_up or self.settings.isolation == "restart" or not self._reset(self.places):
            self.stop()
            self._start()
        self.late.keep(self.drain(), self.watch.likeliest_cause)
        self.watch.has_changes = False
        self.caller = commands.Caller(self.settings, self.url, self._run_entry, self._refused_logins or {})
        if self._refused_logins is None:
            self._refused_logins = self.caller.refused_logins(self._actors)
            if self._refused_logins:  # what the wrong passwords did belongs to no scenario
                self.watch.set_up(None)
                self.prepare()

    def stop(self) -> None:
        """What the app writes as it stops is late, unless an app that has run nothing writes it too."""
        self.close()
        written, case = self._written_at_stop
        if case and any(written.values()):
            with self.late.watching(case):
                if self._usual_at_stop is None:
                    self._start()
                    self.drain()
                    self.close()
                    self._usual_at_stop = late.tally(self._written_at_stop[0])
                self.late.keep(late.beyond(self._usual_at_stop, written), case)
        self._written_at_stop = {}, None

    def close(self) -> None:
        self.is_up = False
        with self._stack, self.late.watching(self.late.after):
            self.linger()
        self.late.after = None

    def linger(self, *, is_last: bool = False) -> None:
        """Give the last scenario's effects the time to come."""
        if self.late.after:
            self.watch.linger(self.watch.last_linger if is_last else None)
            self.require_alive()

    def require_alive(self) -> None:
        self._app.require_alive()

    def require_listeners_known(self) -> None:
        """A server whose port the app was never told receives nothing, whatever the app does."""
        for name in self._unnamed_listeners:
            fix = f"give it {{effects.{name}.port}} or {{effects.{name}.url}} through `env`"
            raise Unsupported(f"nothing tells the app where {name} listens, so it would see nothing; {fix}")

    @contextlib.contextmanager
    def using(self, name: str) -> Iterator[Adapter]:
        try:
            yield self._adapters[name]
        except Inconclusive as error:
            raise type(error)(f"{name}: {error}") from None
        except (OSError, LookupError, UnicodeError) as error:
            raise Inconclusive(f"{name}: {error}") from None
        except Exception as error:
            if reference := self.settings.services[name].adapter:
                raise Inconclusive(f"{name}: {reference} raised {error!r}") from None
            raise

    def drain(self, names: Iterable[str] | None = None) -> Captured:
        captured = {}
        for name in self._adapters if names is None else names:
            with self.using(name) as adapter:
                captured[name] = list(adapter.drain())
                if adapter.has_existed():
                    self._have_existed.add(name)
            if captured[name] and self.places[name].disposable and adapter.service.holds_data:
                self.watch.has_changes = True
        return captured

    def _reset(self, names: Iterable[str]) -> bool:
        restored = True
        for name in names:
            place = self.places[name]
            try:
                with self.using(name) as adapter:
                    if place.disposable and not adapter.reset():
                        raise Inconclusive("an earlier scenario changed it in a way that cannot be undone")
            except Inconclusive as error:
                restored = False
                is_ours = bool(placeholders.names_in(self.settings.services[name].address))
                if not place.temporary and not (is_ours and self.settings.isolation == "restart"):
                    self._fatal_error = error
        return restored

    def _start(self) -> None:
        if self._fatal_error:
            raise self._fatal_error
        began = time.monotonic()
        try:
            self._enter_scratch()
            listeners = self._listen()
            self._start_app(listeners)
            self._open_adapters()
            self._start_watch()
        except Inconclusive as error:
            self._fatal_error = error
            self.close()
            raise
        self._stack.callback(self._wind_down, listeners)
        self.is_up, self.start_seconds = True, time.monotonic() - began

    def _enter_scratch(self) -> None:
        stack, root = self._stack, self._catalog.root
        stack.enter_context(inprocess.importing_from([root / folder for folder in self.settings.pythonpath]))
        layout = placeholders.layout_values(self._catalog.layout)
        self.values = {**layout, "effects.tmp": str(stack.enter_context(Supervisor()).scratch())}
        addresses = filter(None, (service.address for service in self.settings.services.values()))
        if any(layout.keys() >= set(placeholders.names_in(address)) for address in addresses):
            # Another run, or another worker of pytest-xdist, would write to the same place.
            stack.enter_context(taking_turns(state.folder(root) / "locks" / "effects"))

    def _listen(self) -> list[str]:
        """Returns the services that stand in for a server."""
        self._adapters = {name: _adapter(service) for name, service in self.settings.services.items()}
        self._unclosed, listeners = set(self._adapters), []
        for name in self._adapters:
            self._stack.callback(self._close_adapter, name)
            with self.using(name) as adapter:
                port = adapter.listen()
            if port:
                listeners.append(name)
                url = f"{'smtp' if adapter.service.smtp else 'http'}://127.0.0.1:{port}"
                listening = {"host": "127.0.0.1", "port": str(port), "url": url}
                self.values.update({f"effects.{name}.{key}": value for key, value in listening.items()})
        return listeners

    def _start_app(self, listeners: list[str]) -> None:
        catalog, settings = self._catalog, self.settings
        names = [name for name in (settings.app, *settings.seed) if name]
        for entry in settings.entries:  # what it needs is no part of what it does
            for need in catalog.entries[entry].needs:
                names += [] if need in catalog.closure(names) else [need]
        self._app = self._stack.enter_context(app.started(catalog, names, self.values))
        for instance in self._app.instances.values():
            self.values.update(instance.values)
        env = {name: placeholders.fill(text, self.values) for name, text in settings.env.items()}
        self._stack.enter_context(inprocess.environment(env))
        used = catalog.closure([*names, *settings.entries])
        named = _services_named_by([catalog.entries[name] for name in used], settings.env)
        self._unnamed_listeners = [name for name in listeners if name not in named]

    def _open_adapters(self) -> None:
        self._stack.callback(self._leave, list(self._adapters))
        self.places = {}
        shared: dict[Any, Any] = {}
        for name, service in self.settings.services.items():
            self.places[name] = self._place(name, service, shared)
            with self.using(name) as adapter:
                adapter.open(self.places[name])

    def _start_watch(self) -> None:
        settings, pids = self.settings, self._app.pids
        # A database server keeps a thread or a process for each connection, which is not the app at work.
        servers = {
            owner for each in settings.services.values() if not each.is_path for owner in _owners(each)
        }
        services = [
            each for name, each in self._app.instances.items() if name not in servers - {settings.app}
        ]
        waiting.until_idle(pids)
        background = Background(
            services, in_process=any(command.call for command in settings.commands.values())
        )
        shares_data = not all(place.temporary for place in self.places.values())
        self.watch = Watch(settings, self.drain, self.late, background, pids, shares_data, self._pause)

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)
        self.waited += seconds

    def _run_entry(self, name: str, params: Mapping[str, str]) -> Reply:
        reply = self._app.run_entry(name, params)
        self.watch.background.disown_children()
        return reply

    def _place(self, name: str, service: Service, shared: dict[Any, Any]) -> Place:
        root, address = self._catalog.root, placeholders.fill(service.address, self.values)
        services = self._app.instances
        scratch = [Path(self.values[f"{owner}.tmp"]).resolve() for owner in ("effects", *services)]
        in_scratch = service.is_path and any(map((root / address).resolve().is_relative_to, scratch))
        temporary = bool(service.smtp or service.http) or in_scratch
        marked = any(
            self._catalog.entries[owner].disposable for owner in _owners(service).intersection(services)
        )
        disposable = temporary or service.disposable or marked
        return Place(name, root, address, temporary, disposable, self.values, shared)

    def _wind_down(self, listeners: list[str]) -> None:
        """An app that works in batches writes the rest as it stops. A database server may stop with it."""
        services, case = self.settings.services, self.late.after
        on_disk = [name for name, service in services.items() if service.is_on_disk]
        servers = [name for name in services if name not in (*on_disk, *listeners)]
        self._put_back(servers)
        with self.late.watching(case):
            self.late.keep(self.drain(servers), case)
        self._leave(servers)
        self._app.stop()
        with self.late.watching(case):
            self.late.keep(self.drain(listeners), case)
        with self.late.watching(case):
            self._written_at_stop = self.drain(on_disk), case
        self._put_back([*on_disk, *listeners])

    def _put_back(self, names: Iterable[str]) -> None:
        self._reset(name for name in names if not self.places[name].temporary)

    def _leave(self, names: list[str]) -> None:
        """An adapter that the app's locks hold back tries again once the app is gone."""
        for name in reversed(names):
            with contextlib.suppress(Inconclusive), self.using(name) as adapter:
                if name in self._unclosed:
                    adapter.close()
                    self._unclosed.remove(name)

    def _close_adapter(self, name: str) -> None:
        try:
            with self.using(name) as adapter:
                if name in self._unclosed:
                    adapter.close()
        except Inconclusive as error:
            print(f"warning: {error}; the next run removes what this one left there", file=sys.stderr)


def _owners(service: Service) -> set[str]:
    """The entries whose placeholders are in its address."""
    return {used.rpartition(".")[0] for used in placeholders.names_in(service.address)}


def _services_named_by(entries: Iterable[Entry], env: Mapping[str, str]) -> set[str]:
    """Those whose address reaches the app, through a placeholder such as `{effects.email.port}`."""
    used = {name for entry in entries for name in placeholders.used_by(entry)}
    used.update(name for text in env.values() for name in placeholders.names_in(text))
    return {name.split(".")[1] for name in used if name.startswith("effects.")}


def _adapter(service: Service) -> Adapter:
    if not service.adapter:
        built_in: Adapter = plugins.resolve(BUILT_IN[service.kinds[0]])(service)
        return built_in
    kind = commands.imported(service.adapter)
    try:
        theirs: Adapter = kind(service)
    except Exception as error:
        raise Inconclusive(f"{service.adapter} raised {error!r}; subclass `Adapter`") from None
    return theirs
