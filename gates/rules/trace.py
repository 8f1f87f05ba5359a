"""`gates rules trace`: what enforces each rule, and which references lead nowhere."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from gates import plugins
from gates.errors import suggestion
from gates.findings import Finding, Report, Result, judged
from gates.formats import rule_files, rulebook
from gates.formats.rulebook import Page, Rule
from gates.repo import globs
from gates.repo.tree import Tree
from gates.reports.wording import some
from gates.rules import book, unread
from gates.rules.checks.source import Source, TooLarge
from gates.rules.contracts import dependencies
from gates.rules.model import Project

CITED = re.compile(rf"(?<![\w/-])({rulebook.ID})(?![^\W_]|-[0-9])")
_ENFORCERS = {"qa": "flow", "effects": "spec"}
_LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]+\.md)[^)\n]{0,300}\)|(?<![\w/.-])(_[\w-]+/[\w./-]+\.md)")


class Citation(NamedTuple):
    id: str
    by: str  # check, flow, spec, test or another gate's name
    path: str
    line: int | None


def run(project: Project) -> Report:
    clock, listed = time.monotonic(), Tree(project.root, ".").files
    rules = book.load(project, listed)
    pages = book.pages(project, rules.paths)
    first = {rule.id: rule for rule in reversed(rules.rules)}
    citations = [Citation(check.rule.id, "check", check.rule.path, check.line) for check in rules.checks]
    sources = [path for path in listed if path not in rules.paths and path != project.baseline]
    citations += [*_of_gates(project), *_of_tests(project, first, sources)]
    by_id: dict[str, list[Citation]] = {}
    for citation in dict.fromkeys(citations):
        by_id.setdefault(citation.id, []).append(citation)
    results = [_result(rule, first[rule.id], by_id.get(rule.id, ())) for rule in rules.rules]
    faults = [_unknown(c.id, first, c.path, c.line) for c in dict.fromkeys(citations) if c.id not in first]
    faults += _references(project, pages, first)
    results.append(judged("references", faults))
    results += unread.results(project, rules, listed)
    return Report("trace", tuple(results), time.monotonic() - clock)


def _of_gates(project: Project) -> Iterator[Citation]:
    for gate, cite in plugins.hooks("citations").items() if project.catalog else ():
        for name, path, line in cite(project.catalog):
            shown = os.path.relpath(project.root / path, project.root)
            yield Citation(name, _ENFORCERS.get(gate, gate), shown, line)


def _of_tests(project: Project, known: Mapping[str, Rule], sources: Sequence[str]) -> Iterator[Citation]:
    """`PER-2` in a test's text, or `per_2` in its name. Other prefixes belong to something else."""
    prefixes = sorted({name.rpartition("-")[0] for name in known}, key=len, reverse=True)
    spelled = {re.sub(r"[-.]", "_", name).lower(): name for name in known}
    either = "|".join(prefixes)
    in_text = re.compile(rf"(?<![^\W_])(?<![A-Z0-9]-)(?:{either})-[0-9]+(?:\.[0-9]+)*[a-z]?(?![^\W_])")
    in_name = re.compile(rf"(?<![^\W_])(?:{either.replace('-', '_')})_[0-9]+[a-z]?(?![^\W_])", re.IGNORECASE)
    for path in globs.select(project.settings.tests, sources):
        try:
            source = Source.read(project.root, path)
        except TooLarge:
            continue
        if source.is_binary or rule_files.is_markdown(path):
            continue
        waivers = {waiver.line for waiver in source.waivers()}
        for match in in_text.finditer(source.text):
            if (line := source.line_at(match.start())) not in waivers:
                yield Citation(match[0], "test", path, line)
        for test in re.finditer(r"\b[Tt]est\w+", source.text):
            for word in in_name.findall(test[0]):
                if word.lower() in spelled:
                    yield Citation(spelled[word.lower()], "test", path, source.line_at(test.start()))


def _result(rule: Rule, first: Rule, citations: Sequence[Citation]) -> Result:
    findings = []
    if rule is not first:
        message = f"{rule.id} is also the id of the rule at {first.path}:{first.line}; renumber one"
        findings.append(Finding("trace:repeated-id", message, path=rule.path, line=rule.line))
    if not citations:
        message = (
            f"nothing enforces {rule.id}: {rule.title}\nAdd a check, or name it in a flow, a spec or a test."
        )
        findings.append(Finding("trace:unenforced", message, "medium", rule.path, rule.line))
    shown = ["check" if c.by == "check" else f"{c.by} {c.path}:{c.line or 1}" for c in citations]
    shown = list(dict.fromkeys(shown))
    return Result(
        rule.id,
        "failed" if findings else "passed",
        tuple(findings),
        note=some(shown, 4),
        context={"title": rule.title, "enforced_by": [citation._asdict() for citation in citations]},
    )


def _references(project: Project, pages: Sequence[Page], known: Mapping[str, Rule]) -> Iterator[Finding]:
    folder = project.settings.folder
    domains = {domain for page in pages if (domain := book.domain_of(page.path, folder))}
    declared: set[tuple[str | None, str]] = set()
    for page in pages:
        for line, domain, needs in dependencies.of(page, book.domain_of(page.path, folder)):
            declared.update((domain, name) for name in needs)
            for name in (domain, *needs):
                if name and name not in domains:
                    message = f"there is no domain `{name}`; {suggestion(name, domains)}"
                    yield Finding("trace:unknown-domain", message, path=page.path, line=line)
    foreign = rulebook.foreign_prefixes(set(known), project.settings.not_rules)
    for page in pages:
        own = {rule.id for rule in page.rules}
        here = book.domain_of(page.path, folder) if own else None
        for line, text in page.prose:
            yield from _dead_links(project, page, line, text)
            for name in dict.fromkeys(CITED.findall(text)):
                there = book.domain_of(known[name].path, folder) if name in known else None
                if name not in known and name.partition("-")[0] not in foreign:
                    yield _unknown(name, known, page.path, line)
                elif here and there not in (None, here) and (here, there) not in declared and name not in own:
                    message = f"{name} belongs to the domain `{there}`; add the line `Depends on: {there}`"
                    yield Finding("trace:undeclared-dependency", message, "medium", page.path, line)


def _dead_links(project: Project, page: Page, line: int, text: str) -> Iterator[Finding]:
    places = (project.root / page.path).parent, project.root / project.settings.folder, project.root
    for name in dict.fromkeys(unquote(link or shared) for link, shared in _LINK.findall(text)):
        if not any((place / name.lstrip("/")).exists() for place in places):
            yield Finding("trace:missing-file", f"`{name}` does not exist", path=page.path, line=line)


def _unknown(name: str, known: Mapping[str, Rule], path: str, line: int | None) -> Finding:
    prefix = name.rpartition("-")[0]
    is_ours = any(other.startswith(f"{prefix}-") for other in known)
    fix = suggestion(name, known) if is_ours else f"correct it, or list `{prefix}` under `rules.not_rules`"
    return Finding("trace:unknown-id", f"there is no rule {name}; {fix}", path=path, line=line)
