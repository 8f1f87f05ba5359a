"""A session's edits to what judges it: settings, scripts, rules and baselines. They may be honest."""

from __future__ import annotations

from collections.abc import Sequence

from gates.catalog.model import Catalog
from gates.engine.checkouts.snapshots import Files, Repository, with_files_of
from gates.engine.run import run_entries
from gates.repo import globs
from gates.work.definition import model, resolve
from gates.work.guards.harness import Harness
from gates.work.run.context import StepContext
from gates.work.run.journal import State, Task
from gates.work.worktrees import layout


def edited(catalog: Catalog, base: str, entries: Sequence[str], changed: Sequence[str]) -> list[str]:
    """Those that a workflow would refuse in a step with these entries for its gate. Tests are the proof's."""
    values = resolve.given_values(catalog)
    task = Task("stop", model.as_data(model.WorkflowStep("stop", gate=tuple(entries))))
    harness = Harness(StepContext(catalog, State("", "", "", base, "", "", values, [task], {}, {}), task))
    tests = {path for suite in values["suites"].values() for path in globs.select(suite["tests"], changed)}
    return [path for path in changed if path not in tests and harness.role(path)]


def failing_without(catalog: Catalog, base: str, entries: Sequence[str], edits: Sequence[str]) -> list[str]:
    """The entries that do not pass in a copy of the checkout in which those files are as they were."""

    def without_edits(repository: Repository) -> Files:
        return with_files_of(repository.working_tree(), repository.commit(base), edits)

    with layout.temporary(catalog, without_edits) as place:
        place.set_up(catalog)
        results = run_entries(place.catalog(catalog), entries, place.request).results
    return [result.name for result in results if result.verdict != "passed"]
