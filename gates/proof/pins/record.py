"""Create a pin, and amend it on the record."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gates.errors import GatesError, Inconclusive
from gates.proof.pins import check, manifest
from gates.proof.pins.manifest import Amendment, Pin
from gates.repo import git, globs
from gates.repo.catalog_file import CATALOGS
from gates.repo.tree import Tree
from gates.storage import state
from gates.storage.files import locked

# Whatever can de-register a test without touching its file.
_TEST_WORLD = {
    "runner config": (
        "**/{pytest.ini,.pytest.ini,pytest.toml,tox.ini,setup.cfg,pyproject.toml,noxfile.py,package.json}",
        "**/{jest,vitest,vite,playwright,cypress}.{config,workspace}.*",
        "**/{.mocharc.*,.rspec,phpunit.xml*,nextest.toml,pom.xml,build.gradle*,junit-platform.properties}",
    ),
    "fixtures": (
        "**/{conftest.py,sitecustomize.py,spec_helper.rb,rails_helper.rb,setupTests.*,{jest,vitest}.setup.*}",
        "**/{fixtures,__fixtures__,__mocks__,__snapshots__,testdata}/**",
    ),
    "catalog": CATALOGS,
    "CI": (
        ".github/workflows/*",
        ".gitlab-ci.yml",
        ".circleci/*",
        ".ci/*",
        "Jenkinsfile",
        "azure-pipelines.yml",
    ),
}


def create(root: Path, name: str, patterns: Sequence[str], owners: Sequence[str] = ()) -> Pin:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise GatesError(f"`{name}` cannot name a pin; the name comes first, in letters, digits and `-_.`")
    if stray := [owner for owner in owners if not manifest.EMAIL.fullmatch(owner)]:
        raise GatesError(f"`{stray[0]}` cannot be an owner; give the email address that they use in git")
    with locked(state.folder(root) / "pins.lock"):
        if name in manifest.names(root / manifest.FOLDER):
            raise GatesError(
                f"the pin `{name}` exists; change it with `gates pins amend {name} --reason TEXT`"
            )
        pin = replace(_taken(root, name, patterns), owners=tuple(owners))
        manifest.save(root / manifest.FOLDER, pin)
    return pin


def amend(root: Path, name: str, reason: str, added_globs: Sequence[str] = ()) -> Pin:
    if not reason.strip():
        raise GatesError("an amendment needs a reason; say why the tests changed, with --reason TEXT")
    with locked(state.folder(root) / "pins.lock"):
        old = manifest.load(root / manifest.FOLDER, name)
        new = _taken(root, name, list(dict.fromkeys([*old.globs, *added_globs])))
        changed = []
        for path in new.digests.keys() & old.digests.keys():
            if new.digests[path] == old.digests[path]:
                continue
            if not check.has_digest((root / path).read_bytes(), old.digests[path]):  # not just its line ends
                changed.append(path)
        changes = {
            "added": sorted(new.digests.keys() - old.digests.keys()),
            "changed": sorted(changed),
            "removed": sorted(old.digests.keys() - new.digests.keys()),
            "globs": [glob for glob in new.globs if glob not in old.globs],
        }
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        amendment = Amendment(_author(root), now, reason, {kind: p for kind, p in changes.items() if p})
        pin = replace(new, owners=old.owners, amendments=(*old.amendments, amendment))
        manifest.save(root / manifest.FOLDER, pin)
    return pin


def suggestions(root: Path) -> dict[str, list[str]]:
    """The parts of the test world that no pin lists, by kind."""
    pinned = {path for pin in manifest.load_all(root / manifest.FOLDER) for path in pin.digests}
    paths = sorted(set(check.visible(Tree(root, "."))) - pinned)
    return {kind: found for kind, patterns in _TEST_WORLD.items() if (found := globs.select(patterns, paths))}


def _taken(root: Path, name: str, patterns: Sequence[str]) -> Pin:
    if odd := [glob for glob in patterns if re.search(r"^\s|^#|\s$|\s#\s|[\r\n]", glob)]:
        raise GatesError(f"{odd[0]!r} cannot be stored as a glob; write its odd characters as `?`")
    pin = check.take(root, name, patterns)
    if not globs.including(patterns):
        raise Inconclusive(f"`{name}` has no scope; give it a glob, such as 'tests/**'")
    if dead := globs.unmatched(patterns, list(pin.digests)):
        raise Inconclusive(f"`{dead[0]}` matches no file that git sees below {root}; nothing was pinned")
    return pin


def _author(root: Path) -> str:
    try:
        return git.text(root, "var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0]
    except git.GitError:
        raise GatesError("an amendment records who made it; set git's user.name and user.email") from None
