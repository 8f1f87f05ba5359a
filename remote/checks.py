"""What the schema cannot say about the `remote` section."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gates.catalog import placeholders
from gates.catalog.checks import require_entry
from gates.catalog.model import Catalog
from gates.catalog.parse import with_layout
from gates.errors import InputError, suggestion

from .model import ON_THE_DEVICE, Device, Job, Runner, Settings

if TYPE_CHECKING:
    from gates.formats.yamlfile import Document, Where

_LOCAL_ONLY = ("uses", "ready", "interactive", "python", "deps", "fixes")


def check(catalog: Catalog, document: Document) -> None:
    settings: Settings = catalog.settings("remote") or Settings()
    for name, runner in settings.runners.items():
        _runner(catalog, document, ("remote", "runners", name), runner)
    for name, job in settings.jobs.items():
        _job(catalog, document, ("remote", "jobs", name), job, settings)
    for name, entry in catalog.entries.items():
        if entry.uses == "remote" and (wanted := catalog.options(name).job) not in settings.jobs:
            message = f"unknown remote job `{wanted}`; {suggestion(wanted, settings.jobs)}"
            raise document.error(("commands", name, "with", "job"), message)


def validate(catalog: Catalog) -> None:
    from . import ci
    from .ci.source import Refusals

    refusals = []
    for job in (catalog.settings("remote") or Settings()).jobs.values():
        if job.ci:
            try:
                ci.read(catalog.root, job.ci, for_real=False)
            except InputError as error:
                refusals.append(error)
    if refusals:
        raise Refusals(*refusals)


def _runner(catalog: Catalog, document: Document, where: Where, runner: Runner) -> None:
    if not re.fullmatch(r"[^\s\0-][^\s\0]*", runner.host):
        raise document.error((*where, "host"), "`host` takes user@host:port, or an alias from the ssh config")
    if not runner.workdir.strip():
        raise document.error((*where, "workdir"), "`workdir` is empty; name a folder on the box")
    if runner.probe:
        _entry(catalog, document, (*where, "probe"), runner.probe, alone=True)
    if runner.device:
        _device(catalog, document, (*where, "device"), runner.device)


def _device(catalog: Catalog, document: Document, where: Where, device: Device) -> None:
    entries = {role: name for role in ("ready", "boot", "kill") if (name := getattr(device, role))}
    if bool(entries) + bool(device.android) + bool(device.ios) != 1 or len(entries) in (1, 2):
        raise document.error(where, "a device has `android`, or `ios`, or all of `ready`, `boot` and `kill`")
    if device.port not in range(5554, 5683, 2):
        raise document.error((*where, "port"), "an emulator's `port` is an even number from 5554 to 5682")
    for role, name in entries.items():
        _entry(catalog, document, (*where, role), name, alone=True)


def _job(catalog: Catalog, document: Document, where: Where, job: Job, settings: Settings) -> None:
    if not re.fullmatch(r"\w[\w-]*", str(where[-1])):
        raise document.error(where, "a job's name is made of letters, digits, `-` and `_`", key=True)
    for name in job.runner or ("",):
        if name not in settings.runners:
            message = f"unknown runner `{name}`; {suggestion(name, settings.runners)}"
            raise document.error((*where, "runner"), message, at=name)
    if bool(job.run) == bool(job.ci):
        raise document.error(where, "a job has `run` or `ci`; give it exactly one", key=True)
    for step in ON_THE_DEVICE:
        if name := getattr(job, step):
            _entry(catalog, document, (*where, step), name)
    for key in ("include", "report", "fetch"):
        for pattern in getattr(job, key):
            filled = with_layout(pattern, catalog.layout, document, (*where, key)).removeprefix("!")
            if filled.startswith(("/", "~")) or ".." in filled.split("/"):
                message = f"`{pattern}` is outside the project; use a path below the catalog's folder"
                raise document.error((*where, key), message, at=pattern)


def _entry(catalog: Catalog, document: Document, where: Where, name: str, alone: bool = False) -> None:
    named = require_entry(catalog, document, where, name)
    if alone and named.needs:
        raise document.error(where, f"`{name}` runs by itself here; remove its `needs`")
    lacking = {"port", "message_file", *(("files", "report", "tmp") if alone else ())}
    refused = (*_LOCAL_ONLY, "report") if alone else _LOCAL_ONLY
    for reached in catalog.closure([name]):
        entry = catalog.entries[reached]
        unusable = [key for key in refused if getattr(entry, key)]
        unusable += [f"{{{used}}}" for used in sorted(lacking & placeholders.used_by(entry))]
        if unusable:
            message = (
                f"`{reached}` cannot run on a box, because it has `{unusable[0]}`; name an entry without it"
            )
            raise document.error(where, message)
