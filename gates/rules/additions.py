"""Compare the rules with an earlier commit: a SPEC-GAP may add to them, and may take nothing away."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from gates.errors import Inconclusive
from gates.findings import Finding, Result, judged, unjudged
from gates.formats.rulebook import Page, Rule
from gates.repo import git
from gates.rules import book, committed
from gates.rules.baseline import entries
from gates.rules.model import Project


def only_added(project: Project, base: str, review: str) -> Result:
    folder = project.settings.folder
    try:
        commit = git.commit_of(project.root, base)
        before = committed.pages(project, commit)
    except (git.GitError, Inconclusive) as error:
        return _not_judged(str(error))
    after = book.pages(project, sorted(book.files(project).read))
    if not after and not before:
        return _not_judged(f"{folder}/ holds no rules, here or in {base}; set `rules.folder`")
    if before == after and _is_in(project, commit, review):
        return _not_judged(f"{base} already holds this review, and so any rule changes; give an earlier base")
    findings = (*losses(before, after), *_newly_accepted(project, commit))
    note = f"no rule has changed since {base}" if before == after else f"rules compared with {base}"
    return judged("spec-gap", findings, note)


def _newly_accepted(project: Project, commit: str) -> Iterator[Finding]:
    """Accepting a breach takes a rule's force away as surely as deleting its check."""
    path = project.baseline
    content = committed.content(project, commit, path)
    before = [] if content is None else entries.parse(content, project.root / path)
    if added := Counter(e.rule for e in entries.load(project)) - Counter(e.rule for e in before):
        yield _finding("review:rule-changed", f"more breaches of {', '.join(added)} are accepted", path, None)


def _is_in(project: Project, commit: str, path: str) -> bool:
    if path.startswith("../"):
        return False
    listed = git.text(project.root, "ls-tree", commit, "--", path)
    return git.text(project.root, "hash-object", "--", path) in listed.split()


def _not_judged(message: str) -> Result:
    return unjudged("spec-gap", "review:no-base", message)


def losses(before: Sequence[Page], after: Sequence[Page]) -> Iterator[Finding]:
    """A rule may move, be wrapped anew, and gain paragraphs, list items and `gate` blocks."""
    now: dict[str, list[Rule]] = {}
    for rule in (rule for page in after for rule in page.rules):
        now.setdefault(rule.id, []).append(rule)
    prose = {line.strip() for page in after for _, line in page.prose}
    for page in before:
        for old in page.rules:
            if old.id not in now:
                yield _finding("review:rule-removed", f"{old.id} was removed: {old.title}", old.path, None)
            elif all(lost := [_lost(old, new) for new in now[old.id]]):
                new = now[old.id][0]
                yield _finding(
                    "review:rule-changed", f"{old.id} lost or changed {lost[0]}", new.path, new.line
                )
        within = {rule.line + offset for rule in page.rules for offset in range(rule.source.count("\n") + 1)}
        for number, line in page.prose:
            if number not in within and line.strip() and line.strip() not in prose:
                yield _finding("review:rule-changed", f"this line is gone: {line.strip()}", page.path, None)


def _lost(old: Rule, new: Rule) -> str | None:
    if old.title != new.title:
        return f"its words: {old.title}"
    kept = iter(_paragraphs(new))
    for paragraph in _paragraphs(old):
        if paragraph not in kept:
            return f"its words: {paragraph}"
    # A line added to a block can weaken it, as an excluding glob does, so each must stay whole.
    blocks = {textwrap.dedent(block.content).strip() for block in new.blocks}
    if any(textwrap.dedent(block.content).strip() not in blocks for block in old.blocks):
        return "a `gate` block"
    return None


def _paragraphs(rule: Rule) -> list[str]:
    text = rule.text.removeprefix(rule.title)
    for marker in ("\n- ", "\n* ", "\n|"):
        text = text.replace(marker, "\n" + marker)
    return [" ".join(part.split()) for part in text.split("\n\n") if part.strip()]


def _finding(rule: str, what: str, path: str, line: int | None) -> Finding:
    return Finding(
        rule, f"{what}\nA SPEC-GAP may only add: restore it, and fix the source.", path=path, line=line
    )
