"""A job made ready to run. All bad input is found here, before any box is touched."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gates.catalog import placeholders
from gates.catalog.model import Catalog
from gates.engine import plan
from gates.engine.commands import environment, launch
from gates.engine.plan import Step
from gates.engine.request import Request
from gates.errors import GatesError, suggestion
from gates.reports.secrets import Secrets

from ..model import ON_THE_DEVICE, AttemptRequest, Device, Job, Runner, require, settings_of
from .commands import Checkout
from .echo import add_with_lines

if TYPE_CHECKING:
    from ..ci.model import CiJob


@dataclass(frozen=True)
class Prepared:
    checkout: Checkout
    order: AttemptRequest
    job: Job
    runners: Mapping[str, Runner]
    entries: Mapping[str, Mapping[str, Step]]  # for install, build and run
    ci: CiJob | None
    reports: list[str]
    secrets: Secrets

    @property
    def include(self) -> list[str]:
        return self.checkout.patterns(self.job.include)

    @property
    def suites(self) -> list[Step]:
        """The job's `run` entry, or the members of that group."""
        return [step for step in self.entries.get("run", {}).values() if step.named and step.entry.run]


def prepare(catalog: Catalog, order: AttemptRequest) -> Prepared:
    settings, checkout = settings_of(catalog), Checkout.of(catalog)
    job = settings.jobs[require("job", order.job, settings.jobs)]
    names = [require("runner", order.runner, settings.runners)] if order.runner else job.runner
    named = {step: name for step in ON_THE_DEVICE if (name := getattr(job, step))}
    declared = {step: _params(catalog, name) for step, name in named.items()}
    for param in order.params:
        if param not in (known := set().union(*declared.values())):
            raise GatesError(
                f"no entry of `{order.job}` has a parameter `{param}`; {suggestion(param, known)}"
            )
    entries = {}
    for step in filter(order.steps.__contains__, named):
        params = {name: value for name, value in order.params.items() if name in declared[step]}
        request = Request(args=order.args if step == "run" else (), params=params)
        entries[step] = plan.plan(catalog, [named[step]], request)
    ci_job, reports = None, checkout.patterns(job.report)
    if job.ci:
        from .. import ci

        if order.args:
            raise GatesError(f"`{order.job}` runs a CI job, which takes no arguments after `--`")
        ci_job = ci.read(catalog.root, job.ci)
        reports = reports or list(ci_job.reports)
    runners = {name: settings.runners[name] for name in names}
    prepared = Prepared(checkout, order, job, runners, entries, ci_job, reports, Secrets())
    _check_reports(prepared)
    _check_expectations(prepared)
    _learn_secrets(prepared)
    return prepared


def _learn_secrets(prepared: Prepared) -> None:
    """From every variable that goes to the box."""
    checkout = prepared.checkout
    steps = [step for each in prepared.entries.values() for step in each.values()]
    for runner in prepared.runners.values():
        device = runner.device or Device()
        steps += map(checkout.step, filter(None, (runner.probe, device.ready, device.boot, device.kill)))
    sent: list[Mapping[str, str]] = [runner.env for runner in prepared.runners.values()]
    for step in steps:
        values = {"tmp": "", "report": "", "files": "", **step.values}
        sent.append(environment.passed_on(step.entry, os.environ))
        sent.append(launch.own_variables(checkout.catalog, step, values))
    named = [value for variables in sent for value in Secrets.among(variables).values]
    for value in (*named, *(prepared.ci.secrets if prepared.ci else ())):
        add_with_lines(prepared.secrets, value)


def _params(catalog: Catalog, name: str) -> set[str]:
    return {param for reached in catalog.closure([name]) for param in catalog.entries[reached].params}


def _check_reports(prepared: Prepared) -> None:
    """Reading both would count a test twice, and reading one would pass over what the other says."""
    for step in prepared.suites:
        if step.entry.report and prepared.reports:
            both = f"`{prepared.order.job}` has `report` globs, and `{step.name}` has `report: auto`"
            raise GatesError(f"{both}; keep one")


def _check_expectations(prepared: Prepared) -> None:
    order, suites = prepared.order, prepared.suites
    if not (order.expect_red or order.expect_green):
        return
    if both := set(order.expect_red) & set(order.expect_green):
        raise GatesError(f"`{min(both)}` is expected both red and green; keep one")
    if "run" not in order.steps:
        raise GatesError("expected tests are judged by the `run` step; add it to --only")
    if len(suites) > 1:
        raise GatesError(
            f"expected tests are read from one suite, and `{prepared.job.run}` is a group; name one"
        )
    if not prepared.reports and not any("report" in step.used for step in suites):
        fix = "use {report} or `report: auto` in its `run` entry, or give the job `report` globs"
        raise GatesError(f"`{order.job}` writes no test report to judge expected tests by; {fix}")


def describe(prepared: Prepared) -> Iterator[str]:
    """The attempt, for --dry-run. Variables are left out, because they may hold secrets."""
    for name, runner in prepared.runners.items():
        yield f"{prepared.order.job} on {name} ({runner.host})"
        for step in prepared.order.steps:
            text = "\n".join(_described(prepared, runner, step)) or "(nothing)"
            yield f"  {step:8} " + text.replace("\n", "\n" + " " * 11)


def _described(prepared: Prepared, runner: Runner, step: str) -> Iterator[str]:
    job, device = prepared.job, runner.device

    def entry(name: str) -> str:
        return _shown(prepared.checkout.step(name))

    if step == "lock":
        yield f"{runner.lock or runner.workdir + '/lock'}, waiting up to {runner.wait:g}s"
    elif step == "probe" and runner.probe:
        yield entry(runner.probe)
    elif step == "sync":
        sent = ["the working tree", *job.include, *(["a git repository"] if job.wants_git else [])]
        yield f"{' and '.join(sent)} to {runner.workdir}/{prepared.checkout.name}/tree"
    elif step == "device" and device and device.ready:
        yield from (f"{role} = {entry(getattr(device, role))}" for role in ("ready", "kill", "boot"))
    elif step == "device" and device:
        yield f"Android emulator {device.android}" if device.android else f"iOS simulator {device.ios}"
    elif step == "run" and prepared.ci:
        place = f"in {prepared.ci.image} with {runner.container.engine}"
        yield f"{prepared.ci.name}, {place if prepared.ci.image else 'with no image'}"
        yield from (f"$ {line}" for line in prepared.ci.shown)
        yield from (finding.message for finding in prepared.ci.left_out)
    elif step == "fetch":
        yield from job.fetch
        yield from prepared.ci.artifacts if prepared.ci else ()
    elif step == "unlock":
        yield "end the job's processes, then free the lock"
    else:
        yield from (_shown(each) for each in prepared.entries.get(step, {}).values() if each.entry.run)


def _shown(step: Step) -> str:
    return f"{step.name}: {placeholders.shown(step.entry.run or '', step.values)}"
