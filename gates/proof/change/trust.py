"""Find the two sides, and take the catalog from a ref that the candidate cannot rewrite."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from gates.catalog.model import Catalog, Entry
from gates.catalog.parse import parse
from gates.catalog.placeholders import in_path
from gates.engine.checkouts.snapshots import Files, Repository
from gates.errors import GatesError, InputError, suggestion
from gates.proof.settings import Options, Settings, Suite
from gates.repo import git
from gates.repo.catalog_file import CATALOGS

_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_WORKING_TREE = "the working tree"


@dataclass(frozen=True)
class Version:
    label: str
    commit: str
    files: Files


@dataclass(frozen=True)
class ProofConfig:
    """What a proof runs."""

    catalog: Catalog
    settings: Settings
    note: str = ""  # why it is not the trusted ref's


def versions(repository: Repository, options: Options) -> tuple[Version, Version, Version]:
    """The base, the candidate and the trusted one."""

    def at(commit: str) -> Version:
        return Version(commit[:10], commit, repository.commit(commit))

    root = repository.root
    head = git.commit_of(root, options.candidate or "HEAD")
    candidate = at(head) if options.candidate else Version(_WORKING_TREE, head, repository.working_tree())
    if options.base:
        base = at(git.merge_base(root, options.base, options.candidate or "HEAD"))
    else:
        base = at(default_base(root, head, is_dirty=candidate.files != repository.commit(head)))
    return base, candidate, at(git.commit_of(root, options.trusted)) if options.trusted else base


def default_base(root: Path, head: str, is_dirty: bool) -> str:
    known = git.text(root, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin").split()
    named = git.text(root, "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD")
    current = git.text(root, "branch", "--show-current")
    only = current if known == [f"refs/heads/{current}"] else ""
    for branch in filter(None, (named, *_DEFAULT_BRANCHES, only)):
        refs = [ref for ref in (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}") if ref in known]
        if refs and branch == current and is_dirty:
            return head
        if refs:
            # Of the local and the remote branch, the one that the candidate left last.
            with contextlib.suppress(git.GitError):
                return git.text(root, "merge-base", head, *(refs[:1] if branch == current else refs))
            return git.merge_base(root, refs[0], head)
    raise GatesError(
        f"this repository has no default branch to compare with; name one with --base REF{git.if_shallow(root)}"
    )


def trusted_config(repository: Repository, trusted: Version, candidate: Version) -> ProofConfig:
    ours = _catalog(repository, trusted)
    if ours and ours.settings("prove"):
        return ProofConfig(ours, settings_of(ours))
    theirs = _catalog(repository, candidate)
    if not theirs or not theirs.settings("prove"):
        fix = (
            "add `prove: {suites: {unit: {command: ENTRY, tests: [GLOB]}}}`"
            if candidate.label == _WORKING_TREE
            else "name a commit whose catalog has one, as in --trusted HEAD"
        )
        raise GatesError(
            f"no catalog has a `prove` section, in {trusted.label} or in {candidate.label}; {fix}, "
            "or pass --command 'pytest --junitxml={report}' --tests 'tests/**'"
        )
    if not ours:
        return ProofConfig(
            theirs, settings_of(theirs), f"{trusted.label} has no catalog yet, so the candidate's is used"
        )
    merged = replace(
        theirs,
        entries={**theirs.entries, **ours.entries},
        gate_options={**theirs.gate_options, **ours.gate_options},
    )
    note = f"the catalog at {trusted.label} has no `prove` section yet, so the candidate's is used"
    return ProofConfig(merged, settings_of(theirs), note)


def from_command(root: Path, command: str, tests: tuple[str, ...]) -> ProofConfig:
    if "{report}" not in command or not tests:
        raise GatesError("--command must write JUnit XML to {report}, and needs --tests GLOB beside it")
    catalog = Catalog(root / CATALOGS[0], root, {"test": Entry(run=command)})
    return ProofConfig(catalog, Settings({"tests": Suite("test", tests)}))


def chosen(settings: Settings, options: Options) -> Settings:
    """The settings, as the options narrow or widen them."""
    for name in options.suites:
        if name not in settings.suites:
            raise GatesError(f"there is no suite `{name}`; {suggestion(name, settings.suites)}")
    suites = {name: settings.suites[name] for name in options.suites or settings.suites}
    return replace(settings, suites=suites, reuse=(*settings.reuse, *options.reuse))


def _catalog(repository: Repository, version: Version) -> Catalog | None:
    for name, content in repository.read(version.files, CATALOGS).items():
        try:
            return parse(content, repository.root / name)
        except InputError as error:
            raise InputError(
                error.path, error.line, error.column, f"{error.message} (in {version.label})"
            ) from None
    return None


def settings_of(catalog: Catalog) -> Settings:
    def filled(patterns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(in_path(pattern, catalog.layout) for pattern in patterns)

    settings: Settings = catalog.settings("prove")
    suites = {
        n: Suite(s.command, filled(s.tests), filled(s.required_for)) for n, s in settings.suites.items()
    }
    return replace(settings, suites=suites, ignore=filled(settings.ignore), reuse=filled(settings.reuse))
