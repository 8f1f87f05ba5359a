"""Judge a session's work outside a workflow: the default entries, then the proof."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gates.agents import harness, history, verdicts
from gates.agents.sessions import Project, Start
from gates.agents.tools import TOOLS
from gates.agents.verdicts import Verdict
from gates.catalog import loading
from gates.catalog.model import Catalog
from gates.engine import config_files
from gates.engine.request import Request
from gates.engine.run import run_entries
from gates.errors import InputError
from gates.findings import Finding, Result, judged
from gates.proof.change import trust
from gates.proof.prove import prove
from gates.proof.results import Proof
from gates.proof.settings import Options
from gates.repo.catalog_file import CATALOGS
from gates.repo.digests import differing_keys
from gates.repo.listing import Listing
from gates.reports.wording import some
from gates.work.run import changes, runs

_BEYOND_THE_AGENT = (
    "command:not-found",
    "command:not-run",
    "environment:failed",
    "gate:crashed",
    "proof:stale-build",
)
_LOST_TEST = "put the test back as it was. If the user asked for it to go, say so: only they can excuse that."
_ADD_A_TEST = "add a test that fails without your change, and that would notice the break above."
_UNDO_STEPS = {
    "proof:tampered": "undo the change to how the tests are run or reported.",
    "proof:vanished": _LOST_TEST,
    "proof:skipped": _LOST_TEST,
    "proof:weakened": _LOST_TEST,
}
_NEXT_STEPS = {
    **_UNDO_STEPS,
    "proof:regressed": "mend the code, and leave that test as it is.",
    "proof:not-green": "mend the code until that test passes.",
    "proof:unprotected": _ADD_A_TEST,
    "proof:survived": _ADD_A_TEST,
}


@dataclass(frozen=True)
class _Work:
    project: Project
    start: Start
    base: str
    catalog: Catalog  # as it was before the agent could edit it
    entries: list[str]
    changed: list[str]  # since the base
    own: list[str]  # those of them that changed during the session
    harness: list[str]  # those of its own that decide what the entries do


def judge(project: Project, start: Start) -> Verdict:
    base = history.base_of(project, start)
    changed = list(changes.snapshot(project.root, base))
    if not changed:
        return Verdict("passed")
    catalog = _trusted_catalog(project, start, base)
    # The proof runs below, on this session's work and not on the branch's.
    entries = [name for name in catalog.members(catalog.default) if catalog.entries[name].uses != "prove"]
    own = sorted({*differing_keys(start.files, project.scan(start.head)[0])}.intersection(changed))
    edits = harness.edited(catalog, base, entries, [path for path in own if path not in CATALOGS])
    work = _Work(project, start, base, catalog, entries, changed, own, edits)
    try:
        return _judged(work)
    except InputError as error:
        path = os.path.relpath(error.path, project.root)
        if path not in changed:
            raise
        unread = judged("input", [Finding("gate:error", error.message, path=path, line=error.line)])
        return _refused(work, "A file that the checks need cannot be read.", [unread], "mend that file.")


def _judged(work: _Work) -> Verdict:
    catalog = work.catalog
    results = run_entries(catalog, work.entries, Request(keep_going=True)).results if work.entries else ()
    if failed := [result for result in results if result.verdict != "passed"]:
        culprits = [result.name for result in failed if result.findings][:5]
        next_step = f"mend the cause, and check with `gates run {' '.join(culprits)}`."
        return _refused(work, f"`{'`, `'.join(culprits)}` did not pass.", failed, next_step)
    if not catalog.settings("prove"):
        untested = f"{catalog.path.name} has no `prove` section, so no test was shown to cover the change."
        return _let_go(work, None, untested)

    config = trust.ProofConfig(catalog, trust.settings_of(catalog))
    proof = prove(work.project.root, Options(base=work.base, pr=True), config)
    tests = {test.id for test in proof.tests}
    results = tuple(_named(each) if each.name in tests else each for each in proof.report().results)
    failed = [each for each in results if each.verdict != "passed"]
    if failed and not proof.is_unchanged:
        rules = {finding.rule for result in failed for finding in result.findings}
        advice = next((text for rule, text in _NEXT_STEPS.items() if rule in rules), "mend the cause above.")
        if rules & _UNDO_STEPS.keys():
            _keep_copies(work)
        check = f"Check with `gates prove --pr --base {work.base[:10]}`."
        return _refused(work, "Your change is not proven.", failed, f"{advice} {check}")
    return _let_go(work, proof)


def _named(test: Result) -> Result:
    """A report shows a finding under its test's name. In a reason it stands alone."""
    findings = (replace(each, message=f"{test.name}: {each.message}", id="") for each in test.findings)
    return replace(test, findings=tuple(findings))


def _let_go(work: _Work, proof: Proof | None, *notices: str) -> Verdict:
    doubts = tuple(_doubts(work, proof))
    if doubts:
        _keep_copies(work)
    return Verdict("passed", " ".join([*doubts, *notices, *_notices(work, proof)]), doubts)


def _refused(work: _Work, cause: str, failed: Sequence[Result], next_step: str) -> Verdict:
    rules = {finding.rule for result in failed for finding in result.findings if finding.severity != "low"}
    # A tool may be missing because the agent has removed a script, or named a package that does not exist.
    set_up = [*work.harness, *(path for path in work.own if config_files.is_config(os.path.basename(path)))]
    if rules and rules.issubset(_BEYOND_THE_AGENT) and not set_up:
        return verdicts.for_a_person("The agent's work could not be judged.", failed)
    if _has_edited_the_catalog(work):
        cause += " Your edit to the catalog does not count: the one from before this session is used."
    if earlier := [path for path in work.changed if path in work.start.files]:
        next_step += (
            f" The user had uncommitted work in {some(earlier, 3)[:200]}. "
            "Undo none of that; if it is the cause, tell them."
        )
    return verdicts.blocked(cause, failed, next_step)


def _doubts(work: _Work, proof: Proof | None) -> Iterator[str]:
    """What the pass rests on, and only a person may decide."""
    is_edited = work.harness and work.entries
    if is_edited and (
        failing := harness.failing_without(work.catalog, work.base, work.entries, work.harness)
    ):
        yield f"`{some(failing, 3)}` passes only with the edit to {some(work.harness, 5)}."
    # An agent can write a waiver as well as a person can.
    for waiver in proof.waivers.findings if proof and proof.waivers else ():
        if waiver.context["excuses"]:
            yield f"The proof passes only with a waiver for {waiver.context['target']}: {waiver.context['reason']}"
    unwatched = Listing(work.project.root).start_unwatched()()
    if hidden := sorted(set(unwatched).intersection(work.own)):
        yield f"Git was told to overlook changes to {some(hidden, 5)}, so the proof has not seen them."


def _notices(work: _Work, proof: Proof | None) -> Iterator[str]:
    """Edits that this verdict does not rest on, and that bear on later ones."""
    if _has_edited_the_catalog(work):
        yield f"{work.catalog.path.name} has changed, and the work was judged by its earlier version."
    hook_files = {
        os.path.relpath(work.project.top / tool.hook_file, work.project.root) for tool in TOOLS.values()
    }
    if settings := [path for path in work.own if path in work.harness or path in hook_files]:
        yield f"Review these edits, which can weaken a check: {some(settings, 5)}."
    if turned := [test.id for test in (proof.tests if proof else ()) if test.status == "changed"]:
        yield f"The agent changed what these tests expect: {some(turned, 5)}."


def _keep_copies(work: _Work) -> None:
    """The user may have made any of the changes, so each is copied before an agent is told to undo one."""
    for path in work.changed:
        file = work.project.root / path
        if file.is_file() and file.stat().st_size <= changes.KEPT_BYTES:
            changes.keep_for_good(work.project.root, file)


def _has_edited_the_catalog(work: _Work) -> bool:
    path = work.project.catalog_path
    now = path.read_bytes() if path.is_file() else b""
    return now != _catalog_text(work.project, work.start, work.base)


def _trusted_catalog(project: Project, start: Start, base: str) -> Catalog:
    content = _catalog_text(project, start, base)
    return runs.catalog_from(content, project.catalog_path) if content else loading.load(project.root)


def _catalog_text(project: Project, start: Start, base: str) -> bytes:
    """From before the session. Empty if there was none."""
    if start.catalog is not None:
        return os.fsencode(start.catalog)
    return next(filter(None, (changes.in_commit(project.root, base, name) for name in CATALOGS)), b"")
