"""Another checkout of the project, in which its entries, its git hooks and an agent run as in the user's."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gates.catalog.model import Catalog
from gates.engine.checkouts import ignored
from gates.engine.checkouts.checkout import Checkout, with_first
from gates.engine.checkouts.snapshots import Files, Repository
from gates.engine.processes import Supervisor
from gates.engine.request import Request
from gates.engine.run import run_entries
from gates.proof.runners.suites import FRESH
from gates.repo import git
from gates.storage import state


@dataclass(frozen=True)
class Place:
    top: Path
    root: Path
    planted: str  # on PYTHONPATH, so that an editable install leads here
    variables: dict[str, str]  # PATH and the like, in place of those inherited

    def catalog(self, catalog: Catalog) -> Catalog:
        moved = replace(catalog, root=self.root, path=self.root / catalog.path.name)
        return with_first(moved, "PYTHONPATH", self.planted, ":")

    @property
    def request(self) -> Request:
        return replace(FRESH, outside=self.variables)

    def set_up(self, catalog: Catalog) -> None:
        """Run `prove.setup`. If that fails, so does what needs it."""
        if (proof := catalog.settings("prove")) and proof.setup:
            run_entries(self.catalog(catalog), proof.setup, self.request)


def lay_out(repository: Repository, files: Files, head: str, folder: Path, catalog: Catalog) -> Place:
    """It is a repository of its own, so nothing that is done there can move the user's branches."""
    checkout = Checkout(repository, files, head, folder, branches=True)
    found = ignored.survey(repository)
    checkout.copy(itertools.chain.from_iterable(found.files.values()))
    checkout.link_packages(found.node_modules, map(catalog.entry, catalog.closure(_needed(catalog))))
    request = checkout.request(FRESH, found.venvs)
    _share_configuration(repository.top, checkout.top)
    return Place(checkout.top, checkout.root, str(checkout.planted), {**request.outside, **request.env})


@contextlib.contextmanager
def temporary(catalog: Catalog, files_of: Callable[[Repository], Files]) -> Iterator[Place]:
    """A checkout of these files on the user's HEAD, which ends with the block."""
    with Supervisor() as supervisor:
        repository = Repository(catalog.root, supervisor.scratch())
        head = git.commit_of(catalog.root, "HEAD")
        yield lay_out(repository, files_of(repository), head, supervisor.scratch(), catalog)


def hooks_folder(root: Path) -> Path:
    return Path(git.text(root, "rev-parse", "--path-format=absolute", "--git-path", "hooks"))


def share(name: str, users_root: Path, root: Path) -> None:
    """Make a folder of `.gates/` the same as the user's."""
    (state.folder(users_root) / name).mkdir(exist_ok=True)
    (state.folder(root) / name).symlink_to(state.folder(users_root) / name)


def _needed(catalog: Catalog) -> list[str]:
    """The entries that others need. If one of those installs packages, it gets a node_modules of its own."""
    proof = catalog.settings("prove")
    return [
        *(need for entry in catalog.entries.values() for need in entry.needs),
        *(proof.setup if proof else ()),
    ]


def _share_configuration(users_top: Path, top: Path) -> None:
    """The user's identity, filters, signing and hooks. What says where a repository lies stays its own."""
    config = git.text(users_top, "rev-parse", "--path-format=absolute", "--git-path", "config")
    own = top / ".git" / "config"
    shared = f"[include]\n\tpath = {json.dumps(config, ensure_ascii=False)}\n"
    hooks = f"[core]\n\thooksPath = {json.dumps(str(hooks_folder(users_top)), ensure_ascii=False)}\n"
    own.write_text(shared + own.read_text() + hooks, encoding="utf-8", errors="surrogateescape")
