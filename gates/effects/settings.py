"""The catalog's `effects` section."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from gates.catalog.model import Catalog
from gates.errors import GatesError
from gates.schema import Duration, Shape, Texts, key

KINDS = ("sqlite", "postgres", "mysql", "redis", "smtp", "http", "files", "jsonl", "adapter")
ANONYMOUS = "anonymous"


@dataclass(frozen=True)
class Command(Shape):
    method: str = key("The HTTP method.", "POST")
    path: str | None = key("The path on the app. `{field}` takes a field out of the payload.", None)
    form: bool = key("Send the payload as a form, not as JSON.", False)
    call: str | None = key("`module:function`, called in-process with the payload.", None)
    entry: str | None = key("A catalog entry to run, with the payload as its `params`.", None)
    page: str | None = key("The page with the form or its CSRF token. A form's default is `path`.", None)
    csrf: bool = key("`false`: the app checks no CSRF token here, so none is fetched or sent.", True)
    headers: dict[str, str] = key("Headers for this command's requests.", {})


@dataclass(frozen=True)
class Actor(Shape):
    headers: dict[str, str] = key("Headers for this actor's requests.", {})
    login: str | None = key(
        "A command that signs the actor in. Its cookies go with each later request.", None
    )
    payload: dict[str, str] = key("The payload of `login`.", {})
    signed_in: str | None = key("A command that succeeds only once the login has.", None)
    context: dict[str, str] = key("What a called function gets in its second argument.", {})


@dataclass(frozen=True)
class CannedReply(Shape):
    method: str | None = key("The method that it answers. The default is any.", None)
    path: str | None = key("A glob of the paths that it answers. The default is any.", None)
    status: int = key("The status.", 200)
    body: str = key("The body, as text.", "{}")
    headers: dict[str, str] = key("Headers. The content type defaults to JSON.", {})


@dataclass(frozen=True)
class Http(Shape):
    replies: tuple[CannedReply, ...] = key("The first that fits a request answers it.", ())


@dataclass(frozen=True)
class Smtp(Shape):
    """It has no options."""


@dataclass(frozen=True)
class Service(Shape):
    sqlite: str | None = key("The path of an SQLite database.", None)
    postgres: str | None = key("The connection string of a PostgreSQL database.", None)
    mysql: str | None = key("The URL of a MySQL or MariaDB database.", None)
    redis: str | None = key("The URL of a Redis database.", None)
    smtp: Smtp | None = key("Receive mail on `{effects.NAME.port}`.", None)
    http: Http | None = key("Record requests to `{effects.NAME.url}`.", None)
    files: str | None = key("A folder.", None)
    jsonl: str | None = key("A JSON Lines log.", None)
    adapter: str | None = key("`module:Class` of another adapter.", None)
    options: dict[str, Any] = key("The options of `adapter`.", {}, name="with")
    tables: Texts = key("The tables that are this service. Without it, all that no other one takes.", ())
    ignore: Texts = key("Noise that needs no prediction: `TABLE` or `TABLE.COLUMN`, with `*`.", ())
    records: dict[str, str] = key("The table of each record type that `seed` or `contains` names.", {})
    type_field: str | None = key("The column or field that holds an event's type.", None)
    data_field: str | None = key("The column or field that holds an event's JSON.", None)
    stream_field: str | None = key("The column or field that holds an event's stream, for `stream`.", None)
    deliver: str | None = key("A command that takes what is delivered, as `type` and `data`.", None)
    disposable: bool = key("Its data may be seeded and reset, although it is outside a `tmp`.", False)
    eventual: bool = key("Its records may arrive after the response.", False)
    quiet: Duration = key("An eventual service has settled after this long without a record.", 0.2)
    window: Duration = key("How long an eventual service is watched after each command.", 2.0)

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in KINDS if getattr(self, kind) is not None]

    @property
    def is_path(self) -> bool:
        """Its address is no URL of a server."""
        return not (self.postgres or self.mysql or self.redis)

    @property
    def address(self) -> str:
        return self.sqlite or self.postgres or self.mysql or self.redis or self.files or self.jsonl or ""

    @property
    def is_sql(self) -> bool:
        return bool(self.sqlite or self.postgres or self.mysql)

    @property
    def holds_data(self) -> bool:
        """The app may read back what it has put there."""
        return not (self.smtp or self.http or self.jsonl)

    @property
    def is_on_disk(self) -> bool:
        return bool(self.sqlite or self.files or self.jsonl)


@dataclass(frozen=True)
class Settings(Shape):
    specs: Texts = key("Globs of the specs.", ("specs/**/*.feat",))
    app: str | None = key("The service entry that answers HTTP commands.", None)
    seed: Texts = key("Entries that run once for each start of the app, before capture begins.", ())
    commands: dict[str, Command] = key("How to invoke each command that specs name.", {})
    services: dict[str, Service] = key("Where effects are captured, by the name that specs use.", {})
    actors: dict[str, Actor] = key("Who `(as NAME)` stands for. `anonymous` is built in.", {})
    default_actor: str = key("The actor of a command without `(as NAME)`.", ANONYMOUS)
    clock_header: str | None = key("The request header that tells the app the time of `clock at`.", None)
    env: dict[str, str] = key("Variables for commands that are called in-process.", {})
    pythonpath: Texts = key("Folders to import called commands and adapters from.", (".",))
    isolation: Literal["undo", "restart"] = key("`restart` also clears what the app has in memory.", "undo")
    linger: Duration | None = key(
        "How long the app runs after its last command: 200ms, or 2s if its timers cannot be seen.", None
    )
    patience: Duration = key("The longest wait for threads and processes that a command left at work.", 5.0)
    pending: Literal["wait", "linux", "ignore"] = key(
        "`ignore` is for an app whose new threads never end. `linux` ignores them only on other systems.",
        "wait",
    )
    instances: int | None = key(
        "The most instances of the app that may run, so that scenarios wait together. The default is one.",
        None,
    )
    timeout: Duration = key("The longest wait for an HTTP command's response.", 30.0)

    @property
    def entries(self) -> list[str]:
        """The catalog entries that are commands."""
        return [command.entry for command in self.commands.values() if command.entry]


@dataclass(frozen=True)
class Options(Shape):
    verbs: tuple[Literal["audit", "verify", "run"], ...] = key("What the entry does.", ("run",))


def settings_of(catalog: Catalog) -> Settings:
    settings: Settings | None = catalog.settings("effects")
    if settings is None:
        raise GatesError(
            f"{catalog.path.name} has no `effects` section; add one, with `commands` and `services`"
        )
    return settings


def placeholders(settings: Settings) -> dict[str, list[str]]:
    names = ["effects.tmp"]
    for name, service in settings.services.items():
        if not service.address:
            names += [f"effects.{name}.{field}" for field in ("host", "port", "url")]
    return {"*": names}
