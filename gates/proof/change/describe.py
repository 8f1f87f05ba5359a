"""What a change touches: tests, code, or nothing that needs a proof."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from gates.engine.checkouts.snapshots import Files, Repository, with_files_of
from gates.formats.junit import Case
from gates.proof.change import imported, kinds
from gates.proof.pins import manifest
from gates.proof.syntax import sameness, trees
from gates.proof.verdicts.red import ProjectFiles
from gates.repo import globs
from gates.repo.digests import differing_keys

Contents = dict[str, bytes]  # by path

_LINK = "120000"  # git's mode
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|php)$")
_TEST_LIKE = re.compile(r"(?i)test|spec|e2e|qa/|fixture|mock|support|helper|cypress|features/")


@dataclass(frozen=True)
class Change:
    base: Files
    candidate: Files
    sources: ProjectFiles
    paths: Sequence[str]  # all that differ
    tests: Sequence[str]
    code: Sequence[str]  # those that need a proof
    tooling: Sequence[str]  # dependencies and the configuration of tools

    def matching(self, patterns: Sequence[str]) -> list[str]:
        """The changed files that match, apart from tests."""
        return globs.select(patterns, sorted(set(self.paths) - set(self.tests)))

    def is_link(self, path: str) -> bool:
        return path in self.candidate and self.candidate[path].mode == _LINK

    @property
    def source_code(self) -> list[str]:
        """Of `code`, the files in Python, JavaScript or TypeScript."""
        return [path for path in self.code if trees.is_source(path) and not self.is_link(path)]

    def old_and_new(self, repository: Repository, paths: Sequence[str]) -> tuple[Contents, Contents]:
        """These files on the base and on the candidate. Each side lacks those that it does not have."""
        return repository.read(self.base, paths), repository.read(self.candidate, paths)

    @property
    def swallowed(self) -> list[str]:
        """Changed source files that count as tests only because the globs leave no product."""
        product = {PurePath(path).suffix for path in self.candidate if not self.sources.is_test(path)}
        suspects = (path for path in self.tests if _SOURCE.search(path) and not _TEST_LIKE.search(path))
        return [path for path in suspects if PurePath(path).suffix not in product]

    @property
    def base_with_new_tests(self) -> Files:
        return with_files_of(self.base, self.candidate, self.tests)

    @property
    def candidate_with_old_tests(self) -> Files:
        return with_files_of(self.candidate, self.base, self.tests)


def describe(
    repository: Repository, base: Files, candidate: Files, sources: ProjectFiles, ignore: Sequence[str]
) -> Change:
    paths = differing_keys(base, candidate)
    tests = list(filter(sources.is_test, paths))
    exempt = {*tests, *globs.select(ignore, paths)}
    exempt |= {path for path in paths if path.startswith("../") or manifest.is_pin_file(path)}
    by_name = [path for path in paths if path not in exempt and kinds.is_no_product(path)]
    if scripts := list(filter(trees.is_source, by_name)):
        product = (p for p in filter(trees.is_source, candidate) if not kinds.is_no_product(p))
        texts = repository.read(candidate, [path for path in product if not sources.is_test(path)])
        by_name = sorted(set(by_name) - set(imported.among(scripts, texts)))
    inert = globs.select([*kinds.DOCS, *kinds.AROUND_THE_CODE], by_name)
    tooling = [path for path in by_name if path not in inert]
    rest = [path for path in paths if path not in exempt and path not in by_name]
    old, new = (repository.read(files, filter(trees.is_source, rest)) for files in (base, candidate))
    code = [
        path for path in rest if not sameness.same_behaviour(path, old.get(path, b""), new.get(path, b""))
    ]
    return Change(base, candidate, sources, paths, tests, code, tooling)


class CaseLocator:
    """Finds the file that a test came from. pytest and Java give only a dotted name."""

    def __init__(self, paths: Iterable[str], sources: ProjectFiles) -> None:
        self._sources = sources
        self._modules: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for path in paths:
            if path.endswith((".py", ".java", ".kt")):
                parts = tuple(re.split(r"[/.]", path)[:-1])
                for start in range(len(parts)):
                    self._modules[parts[start:]].append(path)

    def locate(self, case: Case) -> tuple[str | None, tuple[str, ...]]:
        """The file, and the test's name within it."""
        group, _, name = case.id.partition("[")[0].rpartition(": ")[2].partition("::")
        parts = tuple(re.split(r"[.$]", group))
        for end in range(len(parts), 0, -1):
            if (name or case.cause == "load") and (paths := self._modules.get(parts[:end])):
                return min(paths, key=len), (*parts[end:], name)
        return self._sources.find(case.file) if case.file else None, ()
