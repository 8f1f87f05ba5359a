"""Run a hook's entries on exactly what is committed or pushed, in a temporary checkout."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection
from dataclasses import replace

from gates.catalog import loading
from gates.catalog.model import Catalog, Stage
from gates.engine.cache import last_pass
from gates.engine.checkouts import ignored
from gates.engine.checkouts.checkout import Checkout
from gates.engine.checkouts.snapshots import Repository
from gates.engine.processes import Supervisor
from gates.engine.request import Request
from gates.findings import Finding, Result
from gates.hosts import attended
from gates.hosts.hook_subjects import Subject
from gates.repo import git
from gates.repo.catalog_file import CATALOGS
from gates.reports.output import Output
from gates.reports.wording import some
from gates.storage import state


def run(
    catalog: Catalog, stage: Stage, subject: Subject, output: Output, only: Collection[str] | None = None
) -> list[Result]:
    """By that content's own catalog, if it has one. `only` chooses among the hook's entries."""
    with Supervisor() as supervisor:
        repository = Repository(catalog.root, supervisor.scratch())
        files = repository.commit(subject.commit) if subject.commit else repository.index(git.commit_index())
        head = subject.commit or git.text(
            catalog.root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"
        )
        checkout = Checkout(repository, files, head, supervisor.scratch(), branches=True)
        if any(name in files for name in CATALOGS):
            catalog = loading.load(checkout.root, remember=False)
        names = catalog.hooked(stage)
        if only is not None:
            names = [name for name in catalog.closure(names) if name in only]
        if not names:
            return []
        found = ignored.survey(repository)
        checkout.copy(itertools.chain.from_iterable(found.files.values()))
        checkout.link_packages(found.node_modules, map(catalog.entry, catalog.closure(names)))

        request = Request(
            changed=subject.changed, hook=stage, keep_going=True, cache="off", warm=False, history=False
        )
        request = checkout.request(request, found.venvs)
        last_pass.lend(repository.root, checkout.root)
        # Logs are read after the checkout has gone.
        (state.folder(repository.root) / "runs").mkdir(exist_ok=True)
        (state.folder(checkout.root) / "runs").symlink_to(state.folder(repository.root) / "runs")
        report = attended.run(checkout.catalog(catalog), names, request, output.stream, output.verbose)
        results = [
            replace(result, log=result.log and os.path.realpath(result.log)) for result in report.results
        ]
        if any(catalog.entries[result.name].fixes and result.needed for result in results):
            results += rewritten(stage, subject, git.changed(checkout.root))
    return results


def rewritten(stage: Stage, subject: Subject, paths: list[str]) -> list[Result]:
    if not paths:
        return []
    message = f"an entry with `fixes` changes {some(paths, 5)}; add its changes, and {subject.what} again"
    return [Result(stage, "failed", (Finding("commit:rewritten", message, path=paths[0]),))]
