"""Look at the runners, stop their devices, and prune their folders."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from gates.catalog.model import Catalog
from gates.findings import Finding, Report, Result, Verdict, judged, unjudged
from gates.reports.wording import counted

from .model import BoxError, Runner, Settings, require, settings_of
from .ssh import link as links
from .ssh.link import Link
from .steps.commands import Checkout
from .steps.device import DeviceControl
from .steps.locking import Queue, holder

_DAY = 86400


def status(catalog: Catalog, names: Sequence[str]) -> Report:
    """It takes no lock, and starts nothing."""

    def look(checkout: Checkout, name: str, runner: Runner) -> Result:
        with links.connect(name, runner, catalog.root, checkout.name) as link:
            who, device = holder(link), _device_state(link, checkout)
            last = _last_attempt(link)
        lines = [f"lock: {f'held by {who}' if who else 'free'}", f"device: {device}"]
        lines.append(f"last attempt: {_last(last) if last else 'none'}")
        context = {"held_by": who, "device": device, "last_attempt": last}
        return Result(name, "passed", note="".join(f"\n  {line}" for line in lines), context=context)

    return _each(catalog, names, "remote status", look)


def stop(catalog: Catalog, names: Sequence[str], say: Callable[[str], object]) -> Report:
    """It waits for the lock, because someone may be using the device."""

    def end(checkout: Checkout, name: str, runner: Runner) -> Result:
        if not runner.device:
            return Result(name, "passed", needed=False, note="it has no device")
        with contextlib.ExitStack() as stack:
            device = DeviceControl(
                Queue(checkout, {name: runner}, "stop", say).take(stack), checkout, runner.device
            )
            device.kill()
            if device.fault() is None:
                raise BoxError("device:up", f"the device on {name} is still ready; check its `kill` entry")
        return Result(name, "passed", note="the device is stopped")

    return _each(catalog, names, "remote stop", end)


def prune(catalog: Catalog, names: Sequence[str], unused: float, *, for_real: bool) -> Report:
    """It needs no turn at the lock: a folder that is in use has a lock of its own, and stays."""

    def sweep(checkout: Checkout, name: str, runner: Runner) -> Result:
        with links.connect(name, runner, catalog.root, checkout.name) as link:
            fields = [os.fsdecode(field) for field in link.call("prune", str(unused), str(int(for_real)))]
        lines, gone, findings = [], [], []
        for folder, seconds, fault in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            if fault:
                findings.append(Finding("box:error", f"on {name}: {fault}"))
            else:
                gone.append(folder)
                lines.append(f"\n  {folder}, unused for {counted(int(float(seconds) // _DAY), 'day')}")
        note = f"{'removed' if for_real else 'would remove'} {counted(len(gone), 'folder')}{''.join(lines)}"
        verdict: Verdict = "inconclusive" if findings else "passed"
        return Result(name, verdict, tuple(findings), note=note, context={"folders": gone})

    return _each(catalog, names, "remote prune", sweep)


def doctor(catalog: Catalog) -> list[Result]:
    """Can each box be reached, and has it the programs that its jobs need?"""
    settings: Settings = catalog.settings("remote") or Settings()

    def examine(checkout: Checkout, name: str, runner: Runner) -> Result:
        with links.connect(name, runner, catalog.root, checkout.name) as link:
            missing = [program for program in _programs(catalog, settings, name) if not _has(link, program)]
            missing += DeviceControl(link, checkout, runner.device).lacking() if runner.device else []
        findings = tuple(
            Finding("tool:missing", f"{name} needs `{program}` on its PATH") for program in missing
        )
        return judged(name, findings)

    if not shutil.which("ssh"):
        return [
            Result("remote", "failed", (Finding("tool:missing", "remote needs `ssh`, which is not on PATH"),))
        ]
    results = _each(catalog, (), "doctor", examine).results if settings.runners else ()
    return [replace(result, name=f"remote {result.name}") for result in results]


def _each(
    catalog: Catalog, names: Sequence[str], title: str, visit: Callable[[Checkout, str, Runner], Result]
) -> Report:
    began, runners, checkout = time.monotonic(), settings_of(catalog).runners, Checkout.of(catalog)
    results = []
    for name in [require("runner", name, runners) for name in names or runners]:
        try:
            results.append(visit(checkout, name, runners[name]))
        except BoxError as error:
            results.append(unjudged(name, error.rule, str(error)))
    return Report(title, tuple(results), time.monotonic() - began)


def _device_state(link: Link, checkout: Checkout) -> str:
    if not link.runner.device:
        return "none"
    if not link.call("read", f"{link.folder}/owner")[0]:  # this checkout has never been on the box
        link.tree = link.workdir
    fault = DeviceControl(link, checkout, link.runner.device).fault()
    return f"not ready ({fault})" if fault else "ready"


def _last_attempt(link: Link) -> dict[str, str] | None:
    """Of any account."""
    records = []
    for content in link.call("last_attempts"):
        with contextlib.suppress(ValueError):
            records.append(json.loads(content))
    known = [record for record in records if isinstance(record, dict) and record.get("version") == 1]
    return max(known, key=lambda record: record["time"], default=None)


def _last(last: dict[str, str]) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(float(last["time"])))
    job = last["job"] + (f" (only {', '.join(last['only'])})" if last["only"] else "")
    where = f" at {last['step']}" if last["step"] else ""
    return f"{job} by {last['by']} at {when}: {last['verdict']}{where}"


def _programs(catalog: Catalog, settings: Settings, name: str) -> list[str]:
    from . import ci

    jobs = [job for job in settings.jobs.values() if name in job.runner]
    wanted = {"bash"}
    for job in jobs:
        if job.wants_git:
            wanted.add("git")
        if job.ci and ci.read(catalog.root, job.ci, for_real=False).image:
            wanted.add(settings.runners[name].container.engine)
    return sorted(wanted)


def _has(link: Link, program: str) -> bool:
    argv = ["sh", "-c", 'command -v "$1"', "sh", program]
    return link.quietly(link.command(argv, link.workdir, timeout=30))[0] == 0
