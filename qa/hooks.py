"""What the core asks of this gate."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gates.catalog import checks
from gates.catalog.model import Catalog
from gates.catalog.placeholders import used_by
from gates.errors import GatesError, Inconclusive, shown_path
from gates.findings import Report, Result, unjudged
from gates.formats.yamlfile import Document
from gates.reports.progress import Progress, Warnings

from . import PLUGIN
from .browser import devices
from .flows.library import SUFFIXES, Library
from .run import mailbox, plan
from .settings import ANONYMOUS, Options, Settings

if TYPE_CHECKING:
    from gates.engine.gate import GateCall


def gate(call: GateCall) -> Report:
    """Words after `--` choose flows and a `--shard`, as they do for `gates qa run`."""
    import click

    from .cli import entry_arguments
    from .record import page_targets
    from .results import stored
    from .run import suite

    try:
        chosen = entry_arguments.make_context(call.name, list(call.args)).params
    except click.UsageError as error:
        raise GatesError(f"{call.name}: {error.format_message()}") from None
    options = dataclasses.replace(
        call.options, flows=chosen["flows"] or call.options.flows, shard=chosen["shard"] or call.options.shard
    )
    options = dataclasses.replace(options, cache=options.cache and call.use_cache)
    root = call.catalog.root
    report = suite.run(call.catalog, options, root, Warnings(), call.name, chosen["beside"])
    print(page_targets.as_text(report), end="")
    if page := report.context.get("html"):
        print(f"report: {shown_path(page)}", flush=True)
        if not options.shard:
            stored.keep_for_entry(root, call.name, report)
    # Only results leave a gate's process, so the first one carries the trend to `gates run --html`.
    first, *rest = report.results
    first = dataclasses.replace(first, context={**first.context, "trend": report.context.get("trend", [])})
    return dataclasses.replace(report, results=(first, *rest))


def shards(index: int, count: int, beside: Sequence[str]) -> tuple[str, ...]:
    return (f"--shard={index}/{count}", *(f"--beside={name}" for name in beside))


def placeholders(settings: Settings) -> dict[str, tuple[str, ...]]:
    offered: dict[str, tuple[str, ...]] = {
        user.login: ("state_file", "base_url") for user in settings.users.values() if not _is_file(user.login)
    }
    offered["*"] = tuple(f"{mailbox.OWN_NAME}.{field}" for field in mailbox.FIELDS)
    if settings.agent:
        offered[settings.agent] = (
            "prompt_file",
            "base_url",
            "url",
            "state_file",
            "json_report",
            "markdown_report",
        )
    return offered


def check(catalog: Catalog, document: Document) -> None:
    for name, entry in catalog.entries.items():
        if entry.uses == "qa" and entry.cache:
            message = (
                "a cached pass would outlive an acceptance's expiry and a change of slack; remove `cache`"
            )
            raise document.error(("commands", name, "cache"), message)
    settings = Settings.of(catalog)
    if settings.app:
        if settings.base_url:
            raise document.error(("qa", "base_url"), "give `app` or `base_url`, not both", key=True)
        if not checks.require_entry(catalog, document, ("qa", "app"), settings.app).is_service:
            raise document.error(("qa", "app"), f"`{settings.app}` is not a service; give it `ready`")
        if "port" not in used_by(catalog.entries[settings.app]):
            message = f"`{settings.app}` is started once for each time zone, so it must listen on {{port}}"
            raise document.error(("qa", "app"), message)
    elif settings.seed:
        raise document.error(
            ("qa", "seed"), "only an `app` is ever seeded; add one, or remove `seed`", key=True
        )
    with contextlib.suppress(ModuleNotFoundError):  # without the extra, the other gates still work
        for name, screen in settings.viewports.items():
            if fault := devices.fault_in(screen):
                raise document.error(("qa", "viewports", name), fault)
    if not settings.timezones:
        raise document.error(("qa", "timezones"), "no flow could run; name a time zone, or remove the key")
    for index, name in enumerate(settings.seed):
        checks.require_entry(catalog, document, ("qa", "seed", index), name)
    if settings.agent:
        checks.require_entry(catalog, document, ("qa", "agent"), settings.agent)
    for name, user in settings.users.items():
        if name == ANONYMOUS:
            raise document.error(
                ("qa", "users", name), f"`{name}` means logged out; rename the user", key=True
            )
        if not _is_file(user.login):
            checks.require_entry(catalog, document, ("qa", "users", name, "login"), user.login)


def _is_file(login: str) -> bool:
    return login.endswith((*SUFFIXES, ".json"))


def _library(catalog: Catalog) -> Library:
    with PLUGIN.needing_extra():
        return Library(catalog, Settings.of(catalog))


def validate(catalog: Catalog) -> None:
    from .baseline import baseline_file

    library = _library(catalog)
    plan.cited_rules(catalog, library, library.flows.values())
    baseline_file.load(catalog.root / Settings.of(catalog).baseline)


def citations(catalog: Catalog) -> list[tuple[str, str, int]]:
    library = _library(catalog)
    return [
        (rule, flow.path or "", library.document(flow).locate(("domain_rules", index))[0])
        for flow in library.flows.values()
        for index, rule in enumerate(flow.written.domain_rules)
    ]


def doctor(catalog: Catalog) -> list[Result]:
    """A browser that is installed may still lack a library, so it is started."""
    import asyncio

    from playwright.async_api import async_playwright

    from .run import runner

    settings = Settings.of(catalog)

    async def version() -> str:
        async with async_playwright() as playwright:
            browsers = runner.browsers_for(playwright, plan.Plan(catalog, settings, Options()), Progress())
            return (await browsers.get()).version

    try:
        return [Result("qa: browser", "passed", note=f"{settings.browser} {asyncio.run(version())}")]
    except Inconclusive as error:
        return [unjudged("qa: browser", "browser:missing", str(error))]
