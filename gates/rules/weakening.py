"""Could an edit to this file let a breach pass? A workflow asks, of each file that a worker changed."""

from __future__ import annotations

import functools
import os
import posixpath
import textwrap
from collections import Counter

from gates.errors import InputError
from gates.formats import rule_files, rulebook, textfile
from gates.repo.catalog_file import CATALOGS
from gates.repo.tree import Tree
from gates.rules import book
from gates.rules.baseline import entries
from gates.rules.model import Project


class Weakening:
    """`before` is empty for a new file, and None if it is not known. `now` is empty for a deleted one."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def accepts_more(self, path: str, before: bytes | None, now: bytes) -> bool:
        """The baseline may only lose entries, as it does once a breach is fixed."""
        if path not in (self._project.baseline, self._target(self._project.baseline)):
            return False
        file = self._project.root / path
        try:
            old, new = (Counter(entries.parse(each, file) if each else ()) for each in (before, now))
        except InputError:
            return True
        return bool(new - old)

    def loses_a_rule(self, path: str, before: bytes | None, now: bytes) -> bool:
        """A file such as AGENTS.md holds more than rules. The rest of it may change, and it may gain rules."""
        folder, name = posixpath.split(path)
        if name in CATALOGS and folder and before == b"":
            return self._has_rules_below(folder)
        read_as = path if book.may_hold_rules(self._project, path) else self._links.get(path)
        if not read_as or rule_files.is_nested(self._project.root, read_as):
            return False
        if before is None:
            return True
        try:
            return bool(self._rules(read_as, before) - self._rules(read_as, now))
        except InputError:
            return True

    def _rules(self, path: str, content: bytes) -> set[tuple[str, ...]]:
        if not book.holds_rules(self._project, path, content):
            return set()
        page = rulebook.parse(content, self._project.root, path)
        return {
            (rule.id, *rule.text.split(), *(textwrap.dedent(block.content) for block in rule.blocks))
            for rule in rulebook.without_mentions([page], self._project.settings.not_rules)[0].rules
        }

    def _has_rules_below(self, folder: str) -> bool:
        """A catalog in that folder would make them another project's."""
        below = [self._project.root / path for path in self._rule_files if path.startswith(f"{folder}/")]
        return any(rule_files.holds_a_check(textfile.load_if_any(file)) for file in below)

    @functools.cached_property
    def _rule_files(self) -> list[str]:
        listed = Tree(self._project.root, ".").files
        return [path for path in listed if book.may_hold_rules(self._project, path)]

    @functools.cached_property
    def _links(self) -> dict[str, str]:
        """A rule file may be a link, and is then edited under another name."""
        return {self._target(path): path for path in self._rule_files}

    def _target(self, path: str) -> str:
        root = self._project.root
        return os.path.relpath(os.path.realpath(root / path), os.path.realpath(root))
