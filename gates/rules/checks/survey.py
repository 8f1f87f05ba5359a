"""Apply the checks to the files that they cover, or to as few of them as give the same verdict."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from gates.baseline import terms
from gates.errors import GatesError, Inconclusive, suggestion
from gates.findings import Finding
from gates.formats.rulebook import Rule
from gates.repo import globs
from gates.repo.catalog_file import CATALOGS
from gates.repo.tree import Tree
from gates.rules import book
from gates.rules.baseline import entries
from gates.rules.baseline.entries import Entry
from gates.rules.book import Book
from gates.rules.checks import judging, matching, partners, scan, waivers
from gates.rules.checks.judging import Breach, Judgement
from gates.rules.checks.patterns import compiled
from gates.rules.model import Check, Project


@dataclass(frozen=True)
class Survey:
    rules: Book
    listed: Sequence[str]  # the files that git sees
    is_whole: bool  # it was not narrowed to a change
    accepted: Sequence[Entry]
    judgements: dict[Rule, list[Judgement]]
    read: dict[Rule, set[str]]
    waiver_faults: tuple[Finding, ...]


@dataclass(frozen=True)
class _Scope:
    files: tuple[str, ...]
    whole: bool  # all that its globs match, and not only what changed
    dead: tuple[str, ...]  # the globs that match nothing
    covered: tuple[str, ...]  # all that its globs match


def take(
    project: Project,
    changed: Collection[str] | None,
    only: Sequence[str],
    in_hook: bool = False,
    whole_change: Collection[str] | None = None,
) -> Survey:
    listed = Tree(project.root, ".", meanwhile=lambda: _prepare(project)).files
    rules, accepted = book.load(project, listed), entries.load(project)
    checks = _chosen(rules, only)
    # A rule's text would satisfy or break its own check, and the baseline quotes every breach.
    own = {*rules.files.read, *rules.files.copies, project.baseline}
    files = [path for path in listed if path not in own]

    narrowed = None if changed is None or _reaches_all(project, rules, changed) else frozenset(changed)
    scopes = _scopes(files, listed, checks, narrowed, accepted)
    work, found = _scan(project, files, checks, scopes, narrowed, with_bystanders=not only)
    if narrowed and (unsure := _needing_other_files(checks, scopes, found, narrowed, accepted)):
        for index, check in enumerate(checks):
            if check.rule.id in unsure:
                scopes[index] = replace(scopes[index], files=scopes[index].covered, whole=True)
        work, found = _scan(project, files, checks, scopes, narrowed, with_bystanders=not only)

    judgements: dict[Rule, list[Judgement]] = {check.rule: [] for check in checks}
    read: dict[Rule, set[str]] = {check.rule: set() for check in checks}
    change = functools.cache(lambda: partners.change(project, whole_change, in_hook))
    for index, (check, scope) in enumerate(zip(checks, scopes, strict=True)):
        judgements[check.rule].append(_missing_files(check, scope))
        if check.gate.require_change:
            try:
                read[check.rule].update(globs.select(check.gate.files, change().paths))
                judgements[check.rule].append(_missing_changes(check, change(), listed))
            except Inconclusive as error:
                lack = judging.at_block(check, "check:no-base", str(error))
                judgements[check.rule].append(Judgement(unjudged=(lack,)))
        elif scope.files:
            read[check.rule].update(scope.files)
            hits = found.hits.get(index, [])
            if check.gate.require_file:  # its files are read only for their waivers
                hits = list(partners.missing_files(check.gate, scope.files, listed))
            judgements[check.rule].append(judging.judge(check, hits, found.waivers, scope.whole))
    for check, judgement in _examples(checks):
        judgements[check.rule].append(judgement)
    faults = tuple(waivers.faults(found.waivers, rules, checks, work, judgements))
    return Survey(rules, listed, narrowed is None, accepted, judgements, read, faults)


def _prepare(project: Project) -> None:
    """Work that needs no list of the files, done while git makes one."""
    with contextlib.suppress(book.NoRules):
        for check in book.load(project, listed=()).checks:
            globs.matcher(check.gate.files)
            matching.triggers(check.gate)


def _chosen(rules: Book, only: Sequence[str]) -> list[Check]:
    known = {check.rule.id for check in rules.checks}
    if not known:
        raise Inconclusive("no rule has a check; put a `gate` block with `files` and `forbid` under one")
    if unknown := [name for name in only if name not in known]:
        raise GatesError(f"no rule `{unknown[0]}` has a check; {suggestion(unknown[0], known)}")
    return [check for check in rules.checks if not only or check.rule.id in only]


def _reaches_all(project: Project, rules: Book, changed: Collection[str]) -> bool:
    """The change can alter the verdict on any file: it is to the rules, the baseline or what is checked."""
    deciding = {project.baseline, *CATALOGS}
    real_root = os.path.realpath(project.root)
    for path in (*rules.paths, project.baseline):  # each may be a link
        deciding.add(os.path.relpath(os.path.realpath(project.root / path), real_root))
    for path in changed:
        is_their_folder = any(each.startswith(f"{path}/") for each in deciding)  # a submodule, or a link
        if path in deciding or is_their_folder or path.endswith(".gitignore"):
            return True
        if book.may_hold_rules(project, path):
            return True
    return False


def _scopes(
    files: Sequence[str],
    listed: Sequence[str],
    checks: Sequence[Check],
    changed: frozenset[str] | None,
    accepted: Sequence[Entry],
) -> list[_Scope]:
    @functools.cache
    def scope(patterns: tuple[str, ...], spans_files: bool, is_whole: bool) -> _Scope:
        covered = tuple(globs.select(patterns, files))
        dead = tuple(globs.unmatched(patterns, files) if covered else patterns)
        if changed is None or is_whole or (spans_files and globs.select(patterns, changed)):
            return _Scope(covered, True, dead, covered)
        return _Scope(tuple(path for path in covered if path in changed), False, dead, covered)

    # An acceptance expires with no change at all, and any deletion may take a required file away.
    today = terms.today()
    expired = {entry.rule for entry in accepted if terms.has_expired(entry.expires, today)}
    scopes = []
    for check in checks:
        gate = check.gate
        if gate.require_change:  # it reads no file, and may be about the rules themselves
            scopes.append(
                _Scope((), False, tuple(globs.unmatched(gate.files, [*listed, *(changed or ())])), ())
            )
        else:
            scopes.append(
                scope(gate.files, gate.spans_files, bool(gate.require_file) or check.rule.id in expired)
            )
    return scopes


def _needing_other_files(
    checks: Sequence[Check],
    scopes: Sequence[_Scope],
    found: scan.Scan,
    changed: frozenset[str],
    accepted: Sequence[Entry],
) -> set[str]:
    """The rules whose verdict on the changed files depends on the others.

    Only those tell a known breach that has moved from a copy of it, and whether a `when` still matches anywhere.
    """
    with_known = {entry.rule for entry in accepted}
    unsure = {entry.rule for entry in accepted if entry.path in changed}
    for index, (check, scope) in enumerate(zip(checks, scopes, strict=True)):
        hits = found.hits.get(index, ())
        may_be_known = check.rule.id in with_known and any(hit.what == "broken" for hit in hits)
        lacks_subject = not scope.whole and judging.no_subject(check.gate, hits)
        if may_be_known or (lacks_subject and globs.select(check.gate.files, changed)):
            unsure.add(check.rule.id)
    return {check.rule.id for check, scope in zip(checks, scopes, strict=True) if not scope.whole} & unsure


def _scan(
    project: Project,
    files: Sequence[str],
    checks: Sequence[Check],
    scopes: Sequence[_Scope],
    changed: frozenset[str] | None,
    *,
    with_bystanders: bool,
) -> tuple[dict[str, list[int]], scan.Scan]:
    """Each file that was read, with the indexes of its checks, and what they found."""
    sharing: dict[int, list[int]] = {}
    for index, scope in enumerate(scopes):
        sharing.setdefault(id(scope), []).append(index)
    work: dict[str, list[int]] = {}
    for indexes in sharing.values():
        for path in scopes[indexes[0]].files:
            work.setdefault(path, []).extend(indexes)
    if with_bystanders:
        work.update({path: [] for path in _bystanders(files, scopes, changed) if path not in work})
    return work, scan.files(project.root, [check.gate for check in checks], work)


def _missing_changes(check: Check, change: partners.Change, listed: Sequence[str]) -> Judgement:
    hits = partners.missing_changes(check.gate, change, set(listed))
    return Judgement(breaches=tuple(Breach(check, hit) for hit in hits))


def _bystanders(files: Sequence[str], scopes: Sequence[_Scope], changed: frozenset[str] | None) -> list[str]:
    """Files of the kinds that are checked. A waiver in one that no check covers shows that it has slipped out."""
    distinct = {id(scope): scope for scope in scopes}.values()
    endings = {path[path.rfind(".") :] for scope in distinct for path in scope.covered if "." in path}
    kinds = tuple(ending for ending in endings if "/" not in ending)
    return [path for path in files if (changed is None or path in changed) and path.endswith(kinds)]


def _missing_files(check: Check, scope: _Scope) -> Judgement:
    if not scope.dead:
        return Judgement()
    message = (
        f"no file that git sees matches {', '.join(f'`{glob}`' for glob in scope.dead)}; correct `files`"
    )
    return Judgement(unjudged=(judging.at_block(check, "check:no-files", message),))


def _examples(checks: Sequence[Check]) -> Iterator[tuple[Check, Judgement]]:
    cases = [
        (index, kind, text)
        for index, check in enumerate(checks)
        for kind in ("good", "bad")
        for text in getattr(check.gate, kind)
    ]
    outcomes = scan.examples([check.gate for check in checks], [(index, text) for index, _, text in cases])
    for (index, kind, text), hits in zip(cases, outcomes, strict=True):
        yield checks[index], judging.judge_example(checks[index], kind, text, hits)
    for check in checks:
        for expression in check.gate.require:
            matches = [compiled(expression).regex.match(text) for text in ("", "\0")]
            if all(match and match[0] == "" for match in matches):
                message = f"`{expression}` matches where there is no text, so the check cannot fail"
                yield check, Judgement((judging.at_block(check, "check:cannot-fail", message),))
