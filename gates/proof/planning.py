"""Plan a proof: the files of each side, which of them are tests, and the policy to judge by. Nothing runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gates.engine.checkouts.snapshots import Repository, with_files_of
from gates.proof.change import waivers
from gates.proof.change.describe import CaseLocator, Change, describe
from gates.proof.change.trust import ProofConfig, Version
from gates.proof.change.waivers import Waiver
from gates.proof.pins import check, manifest, restore
from gates.proof.settings import Options
from gates.proof.verdicts import declarations
from gates.proof.verdicts.compare import Policy
from gates.proof.verdicts.red import ProjectFiles
from gates.repo.catalog_file import CATALOGS
from gates.repo.digests import differing_keys


@dataclass(frozen=True)
class Plan:
    repository: Repository
    config: ProofConfig
    change: Change
    base_commit: str
    candidate_commit: str
    policy: Policy
    locator: CaseLocator
    pins: Sequence[restore.Restored]
    pinned_edits: Sequence[str]  # the pinned tests that the candidate changed, and that no --pin put back

    def is_in_a_pin(self, path: str) -> bool:
        return any(check.in_scope(restored.pin.globs, [path]) for restored in self.pins)


def plan(
    repository: Repository,
    config: ProofConfig,
    options: Options,
    base: Version,
    candidate: Version,
    trusted: Version,
) -> Plan:
    differing = differing_keys(base.files, candidate.files)
    edits_the_gate = any(path in CATALOGS or manifest.is_pin_file(path) for path in differing)
    content = repository.read(candidate.files, [declarations.FILE]).get(declarations.FILE, b"")
    declared = declarations.parse(content, repository.root / declarations.FILE)
    waived = _waivers(repository, config, options, base, candidate) if options.pr else []

    edits = restore.edited(repository, trusted, candidate, options.accept_amendments)
    pins = []
    for name in dict.fromkeys(options.pins):
        restored = restore.restore(repository, name, base, candidate, trusted, options.accept_amendments)
        base, candidate = restored.base, restored.candidate
        pins.append(restored)

    # A command may call `gates` itself, and must then find the trusted catalog.
    catalogs = [] if config.note else [name for name in CATALOGS if name in trusted.files]
    before = with_files_of(base.files, trusted.files, catalogs)
    after = with_files_of(candidate.files, trusted.files, catalogs)

    test_globs = [suite.tests for suite in config.settings.suites.values()]
    test_globs += [restored.pin.globs for restored in pins]
    sources = ProjectFiles(after.keys() | before.keys(), *test_globs)
    change = describe(repository, before, after, sources, config.settings.ignore)

    # The patches that proof.yaml names are no part of the product.
    named = [declaration.kills for declaration in declared.values() if declaration.kills]
    patches = [path for path in named if path.endswith((".patch", ".diff"))]
    change = replace(change, code=[path for path in change.code if path not in patches])
    return Plan(
        repository=repository,
        config=config,
        change=change,
        base_commit=base.commit,
        candidate_commit=candidate.commit,
        policy=Policy(options, sources, declared, edits_the_gate, waivers=waived),
        locator=CaseLocator([*change.candidate, *change.base], sources),
        pins=pins,
        pinned_edits=[path for path in edits if path in change.tests],
    )


def _waivers(
    repository: Repository, config: ProofConfig, options: Options, base: Version, candidate: Version
) -> list[Waiver]:
    name = declarations.FILE
    old, new = (
        declarations.waivers(repository.read(side.files, [name]).get(name, b""), repository.root / name)
        for side in (base, candidate)
    )
    added = {target: reason for target, reason in new.items() if old.get(target) != reason}
    commits = f"{base.commit}..{candidate.commit}"
    return waivers.of_change(
        repository.root, commits, added, config.settings.waiver_owners, options.approved_by
    )
