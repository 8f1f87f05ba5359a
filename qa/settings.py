"""The catalog's `qa` section, and what one run may choose."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from gates.errors import suggestion
from gates.repo.catalog_file import CATALOGS
from gates.schema import Before, Duration, Shape, Texts, key, listed

if TYPE_CHECKING:
    from gates.catalog.model import Catalog

ANONYMOUS = "none"
VIEWPORTS = {"desktop": "1440x900", "mobile": "375x812"}
TESTS = ("**/{test,tests,__tests__,spec,specs,e2e}/**", "**/test_*", "**/*[._]{test,spec}.*")
Engine = Literal["chromium", "firefox", "webkit"]


def catalog_here() -> Catalog:
    """With no catalog, the current folder is the project."""
    from gates.catalog import loading
    from gates.catalog.model import Catalog

    return loading.load_if_any() or Catalog(Path.cwd() / CATALOGS[0], Path.cwd(), {})


def zone(name: Any) -> Any:
    import zoneinfo

    try:
        zoneinfo.ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"unknown time zone `{name}`; {suggestion(str(name), zoneinfo.available_timezones())}"
        ) from None
    return name


def address(text: Any) -> Any:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", str(text)):
        raise ValueError(f"`{text}` is not an address; write it like http://localhost:8000")
    return text


def share(text: Any) -> Any:
    match = re.fullmatch(r"([1-9][0-9]{0,2})/([1-9][0-9]{0,2})", str(text))
    if not match or int(match[1]) > int(match[2]):
        raise ValueError(f"`{text}` is not a shard; write it like 2/3, counting from 1, with at most 999")
    return text


def _endpoint(text: Any) -> Any:
    if not re.fullmatch(
        r"((cdp\+)?wss?|https?)://[^\s/?#\[\]]\S*|\w+://\[[0-9a-f:]+\]\S*|\$\{\w+\}", str(text)
    ):
        fix = "write ws://host:3000/ for a Playwright server, or http://host:9222 for CDP"
        raise ValueError(f"`{text}` is not a browser's address; {fix}")
    return text


def size_in(viewport: str) -> tuple[int, int] | None:
    """The width and height, if it is a size and not a name."""
    match = re.fullmatch(r"([1-9][0-9]{1,3}) ?[xX\u00d7] ?([1-9][0-9]{1,3})", viewport)
    return (int(match[1]), int(match[2])) if match else None


def _pattern(text: Any) -> Any:
    if isinstance(text, str) and not text.strip():
        raise ValueError("an empty pattern would allow everything; give it some text")
    return text


def _count(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("-"):
        raise ValueError(f"`{value}` is below zero; give a count")
    return value


def shorthand(field: str) -> Before:
    """A bare text stands for a mapping with that one key."""
    return Before(
        lambda value: {field: value} if isinstance(value, str) else value,
        lambda schema: {"anyOf": [schema, {"type": ["string", "number", "boolean"]}]},
    )


Count = Annotated[int, Before(_count)]
Zones = Annotated[tuple[Annotated[str, Before(zone)], ...], listed()]
Pattern = Annotated[str, Before(_pattern)]
Patterns = Annotated[tuple[Pattern, ...], listed()]


@dataclass(frozen=True)
class Allowed(Shape):
    url: Pattern = key("Part of the address. `*` is a wildcard.")
    status: Annotated[tuple[int | Literal["failed"], ...], listed()] = key(
        "Statuses, or `failed` for no answer. The default is any.", ()
    )
    method: str | None = key("The request's method. The default is any.", None)


Allowlist = Annotated[tuple[Annotated[Allowed, shorthand("url")], ...], listed()]


@dataclass(frozen=True)
class User(Shape):
    login: str = key("A flow file, a storage-state .json file, or an entry that writes `{state_file}`.")


@dataclass(frozen=True)
class Slack(Shape):
    high: Count = key("New high findings that are let through.", 0)
    medium: Count = key("New medium findings that are let through.", 0)
    low: Count = key("New low findings that are let through.", 0)


@dataclass(frozen=True)
class Settings(Shape):
    """Journeys in a browser."""

    flows: str = key("The folder of flow files.", "qa/flows")
    app: str | None = key("The service to start, once for each time zone.", None)
    base_url: Annotated[str, Before(address)] | None = key("The address of an app that already runs.", None)
    seed: Texts = key("Entries to run once for each instance of the app, if its data is disposable.", ())
    viewports: dict[str, str] = key(
        "Sizes or devices by name, such as `mobile: 375x812` or `phone: Pixel 7`.", {}
    )
    timezones: Zones = key("IANA time zones.", ("America/Los_Angeles", "Europe/London"))
    locale: str = key("The browser's language.", "en-US")
    users: dict[str, Annotated[User, shorthand("login")]] = key("How each user logs in, by name.", {})
    secrets: Texts = key("Environment variables whose values are kept out of every report.", ())
    console_allowlist: Patterns = key("Console errors that are no finding in any flow.", ())
    network_allowlist: Allowlist = key("Failed requests that are no finding in any flow.", ())
    log_allowlist: Patterns = key("Exceptions in the app's log that are no finding in any flow.", ())
    a11y_impact: Literal["serious", "moderate", "minor"] = key(
        "The lowest impact that is a finding.", "serious"
    )
    a11y_disable: Patterns = key("Rules of axe that are not run, such as `color-contrast`.", ())
    a11y_exclude: Patterns = key("CSS selectors of what axe leaves out, with all that is inside.", ())
    a11y_timeout: Duration = key("How long axe may take on one page.", 60.0)
    timeout: Duration = key("How long a step waits for its condition.", 10.0)
    browser: Engine = key("The browser's engine.", "chromium")
    executable: str | None = key("The browser's program. GATES_BROWSER overrides it.", None)
    browsers: Annotated[tuple[Annotated[str, Before(_endpoint)], ...], listed()] = key(
        "Playwright servers or CDP endpoints to spread the cells over.", ()
    )
    agent: str | None = key("The entry that follows a flow's `instructions`.", None)
    baseline: str = key("The file of accepted findings.", "qa/baseline.json")
    slack: Slack = key("New findings that are let through, by severity.", Slack())
    regression_tests: Texts = key("The files, besides flows, whose comments may lock a finding.", TESTS)

    @staticmethod
    def of(catalog: Catalog) -> Settings:
        """The catalog's, or the defaults if it has no `qa` section."""
        return catalog.settings("qa") or Settings()

    @property
    def sizes(self) -> dict[str, str]:
        return self.viewports or VIEWPORTS

    @property
    def disabled_axe_rules(self) -> tuple[str, ...]:
        """By axe's own names. They may be written as findings show them, like `a11y:label`."""
        return tuple(rule.strip().removeprefix("a11y:") for rule in self.a11y_disable)

    def screen_of(self, viewport: str) -> str:
        """The size or the device that it stands for. A flow may give one in place of a name."""
        return self.sizes.get(viewport, viewport)

    def fault_in_user(self, name: str) -> str | None:
        known = [*self.users, ANONYMOUS]
        return None if name in known else f"unknown user `{name}` (see `qa.users`); {suggestion(name, known)}"


@dataclass(frozen=True)
class Options(Shape):
    """What to run, and how."""

    flows: Texts = key("Flows by name, file or folder. The default is all.", ())
    groups: Texts = key("Only the flows of these groups.", ())
    viewports: Texts = key("Only these viewports.", ())
    timezones: Zones = key("Only these time zones.", ())
    targets: bool = key("Print a step for each target on the page that a flow stopped or ended on.", False)
    cross: bool = key("Also run with the server in one zone and the browser in another.", False)
    base_url: Annotated[str, Before(address)] | None = key("Use the app at this address.", None)
    browser: Engine | None = key("The browser's engine.", None)
    headed: bool = key("Show the browser.", False)
    trace: bool = key("Record page snapshots and requests in traces, which is slower.", False)
    cache: bool = key("Reuse the audit of a page that is the same in all that axe reads.", True)
    jobs: Count | None = key("How many cells run at once.", None)
    shard: Annotated[str, Before(share)] | None = key("Only this share of the flows, such as 2/3.", None)
