"""What its shape cannot say about the catalog's `effects` section."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gates.catalog import placeholders
from gates.catalog.checks import require_entry
from gates.catalog.model import Catalog
from gates.effects import settings as shapes
from gates.effects.settings import ANONYMOUS, KINDS, Service, Settings
from gates.errors import suggestion
from gates.formats.yamlfile import Document, Where

_REFERENCE = re.compile(r"[\w.]+:\w+")


def check(catalog: Catalog, document: Document) -> None:
    settings: Settings | None = catalog.settings("effects")
    if settings is None:
        name = next(name for name, entry in catalog.entries.items() if entry.uses == "effects")
        raise document.error(
            ("commands", name, "uses"), "this gate needs a top-level `effects` section; add it"
        )
    if settings.app and not require_entry(catalog, document, ("effects", "app"), settings.app).is_service:
        raise document.error(("effects", "app"), f"`{settings.app}` is no service; give it `ready`")
    for name in settings.seed:
        require_entry(catalog, document, ("effects", "seed"), name)
    for name, command in settings.commands.items():
        place = ("effects", "commands", name, "entry")
        entry = require_entry(catalog, document, place, command.entry) if command.entry else None
        if entry and (entry.is_service or entry.is_group or entry.uses == "effects"):
            raise document.error(
                place, f"`{command.entry}` is no command that ends; name an entry with `run`"
            )
    for where, message in (*_faults(settings), *_unknown_placeholders(catalog, settings)):
        raise document.error(("effects", *where), message)


def _faults(settings: Settings) -> Iterator[tuple[Where, str]]:
    for name, command in settings.commands.items():
        if [command.path, command.call, command.entry].count(None) != 2:
            yield ("commands", name), f"`{name}` takes `path`, `call` or `entry`; give it one of them"
        if command.path is None and (command.page or command.headers):
            yield ("commands", name), "`page` and `headers` are for a command with a `path`; remove them"
        if command.page is not None and not command.page.startswith("/"):
            yield ("commands", name, "page"), "a page is a path on the app, which starts with /"
        if command.path is not None and not settings.app:
            yield ("commands", name, "path"), "an HTTP command needs `app`; name the service that answers it"
        if command.path is not None and not command.path.startswith("/"):
            yield ("commands", name, "path"), "a path starts with /"
        if command.call is not None and not _REFERENCE.fullmatch(command.call):
            yield ("commands", name, "call"), "write it as `module:function`"
    if settings.default_actor not in (actors := (ANONYMOUS, *settings.actors)):
        yield ("default_actor",), f"unknown actor; {suggestion(settings.default_actor, actors)}"
    requests = [name for name, command in settings.commands.items() if command.path]
    for name, actor in settings.actors.items():
        for field, named in (("login", actor.login), ("signed_in", actor.signed_in)):
            if named is not None and named not in requests:
                yield ("actors", name, field), f"unknown HTTP command; {suggestion(named, requests)}"
        if actor.signed_in and not actor.login:
            yield ("actors", name, "signed_in"), "`signed_in` checks a `login`; add one"
    if not settings.services:
        yield (), "with no `services`, no effect would be seen; add the places that the app writes to"
    owners: dict[tuple[str, str], str] = {}
    for name, service in settings.services.items():
        for key, message in _service_faults(service, settings):
            yield ("services", name, *key), message
        for table in (service.tables or ("",)) if service.is_sql else ():
            if (owner := owners.setdefault((service.address, table), name)) != name:
                yield (
                    ("services", name),
                    f"`{owner}` already takes {table or 'these tables'}; list others in `tables`",
                )


def _service_faults(service: Service, settings: Settings) -> Iterator[tuple[Where, str]]:
    if len(service.kinds) != 1 or getattr(service, service.kinds[0]) == "":
        yield (), f"a service takes exactly one of {', '.join(KINDS)}, as in `smtp: {{}}` or `sqlite: app.db`"
    typed = service.is_sql or service.jsonl
    applies = {
        "tables": service.is_sql,
        "records": service.is_sql,
        "type_field": typed,
        "data_field": typed,
        "ignore": service.is_sql,
        "stream_field": typed or service.redis or service.adapter,
    }
    for key, fits in applies.items():
        if getattr(service, key) and not fits:
            yield (key,), f"`{key}` has no effect on this kind of service; remove it"
    if service.options and not service.adapter:
        yield ("with",), "`with` holds the options of an `adapter`; remove it"
    if service.adapter and not _REFERENCE.fullmatch(service.adapter):
        yield ("adapter",), "write it as `module:Class`"
    if service.deliver and service.deliver not in settings.commands:
        yield ("deliver",), f"unknown command; {suggestion(service.deliver, settings.commands)}"


def _unknown_placeholders(catalog: Catalog, settings: Settings) -> Iterator[tuple[Where, str]]:
    started = catalog.closure(filter(None, (settings.app, *settings.seed, *settings.entries)))
    known = {
        *placeholders.layout_values(catalog.layout),
        *shapes.placeholders(settings)["*"],
        *(
            f"{n}.{field}"
            for n in started
            if catalog.entries[n].is_service
            for field in placeholders.SERVICE_FIELDS
        ),
    }
    texts: dict[Where, str] = {
        **{("services", name): service.address for name, service in settings.services.items()},
        **{("env", name): value for name, value in settings.env.items()},
    }
    for where, text in texts.items():
        for name in placeholders.names_in(text):
            if name not in known:
                yield (
                    where,
                    f"`{{{name}}}` belongs to nothing that `app` or `seed` starts; {suggestion(name, known)}",
                )
