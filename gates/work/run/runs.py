"""Begin a run, or take up the one that is under way. A checkout has one at a time."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gates import flags
from gates.catalog import loading
from gates.catalog.model import Catalog
from gates.errors import GatesError
from gates.formats import textfile, yamlfile
from gates.repo import git
from gates.storage import state
from gates.storage.files import locked, prune
from gates.work.definition import model
from gates.work.definition.model import Settings
from gates.work.run import changes, journal
from gates.work.run.journal import Journal, State, Store, Task

KEPT_RUNS = 10


class Busy(GatesError):
    pass


@contextlib.contextmanager
def holding(root: Path) -> Iterator[Journal]:
    def refuse() -> None:
        raise Busy("another `gates work` is running in this checkout; wait for it, or use a second worktree")

    with locked(state.folder(root) / "work" / "lock", waiting=refuse), journal.opened(root) as opened:
        yield opened


def under_way(opened: Journal) -> State:
    latest = opened.latest()
    if latest is None or latest.is_over:
        raise GatesError("no run is under way; begin one with `gates work start NAME --goal TEXT`")
    return latest


def abort(opened: Journal) -> str:
    try:
        ended = under_way(opened)
    except journal.Altered:
        opened.discard_latest()
        return "the run"
    ended.status = "aborted"
    opened.record(ended, ended.workflow, "aborted")
    return f"`{ended.workflow}`"


def begin_or_resume(
    opened: Journal, name: str, goal: str | None, instructions: str, pairs: Sequence[str]
) -> State:
    latest, given = opened.latest(), flags.parameters(pairs)
    if latest is None or latest.is_over:
        return _begin(opened, name, goal or "", instructions, given)
    same = latest.workflow == name and goal in (None, latest.goal) and instructions in latest.instructions
    if not same or any(latest.values.get(key) != value for key, value in given.items()):
        raise GatesError(
            f"a run of `{latest.workflow}` is under way ({latest.goal or 'no goal'}); go on with `gates work next` "
            f"or `gates work run {latest.workflow}`, or end it with `gates work abort`"
        )
    return latest


def catalog_of(run: State, path: Path) -> Catalog:
    """The catalog as it was when the run began."""
    return catalog_from(Store(journal.folder_of(path.parent, run.folder)).get(run.catalog), path)


def catalog_from(content: bytes, path: Path) -> Catalog:
    """`content` is what `path` once held. While it still does, the catalog need not be validated again."""
    if path.is_file() and content == textfile.read(path):
        return loading.load(path.parent)
    from gates.catalog.parse import parse

    return parse(content, path)


def _begin(opened: Journal, name: str, goal: str, instructions: str, given: Mapping[str, str]) -> State:
    from gates.work.definition import resolve

    catalog = loading.load()
    root, content = catalog.root, textfile.read(catalog.path)
    workflow, values = resolve.resolve(catalog, yamlfile.parse(content, catalog.path), name, given)
    if workflow.uses and not goal.strip():
        raise GatesError(f"`{name}` needs a goal; add --goal TEXT")
    prompts = resolve.prompts(catalog)
    _require_files(catalog.settings("work") or Settings(), workflow.steps, prompts, values["example"])
    git.toplevel(root)
    try:
        base = git.commit_of(root, "HEAD")
    except git.GitError:
        raise GatesError("a run compares the files with a commit, and there is none yet; make one") from None
    folder, (earlier, ignored) = os.urandom(4).hex(), changes.Scan(root, base).snapshots()
    prune(journal.folder_of(root, folder).parent, KEPT_RUNS)
    journal.folder_of(root, folder).mkdir(mode=0o700)  # it gets copies of files such as .env
    store = Store(journal.folder_of(root, folder))
    changes.keep(root, store, [*earlier, *ignored])
    run = State(
        name,
        goal,
        "\n\n".join(filter(None, (workflow.instructions, instructions))),
        base,
        store.put(content),
        store.dump(prompts),
        {**values, "goal": goal},
        [Task(step.name, model.as_data(step)) for step in workflow.steps],
        earlier,
        dict(earlier),
        folder=folder,
        ignored=ignored,
        staged=git.changed(root, "--cached"),
        catalog_instructions=workflow.instructions,
    )
    opened.record(run, name, "began", goal)
    return run


def _require_files(
    settings: Settings, steps: tuple[model.WorkflowStep, ...], prompts: Mapping[str, str], example: str
) -> None:
    for step in model.walk(steps):
        if step.kind and "{" not in step.kind and not step.prompt and step.kind not in prompts:
            raise GatesError(
                f"there is no prompt `{step.kind}`; add {step.kind}.md to the folder in `work.prompts`"
            )
    if not example:
        return
    exemplars = [path for paths in settings.exemplars.values() for path in paths]
    for path in ("", *exemplars):
        if not os.path.exists(file := os.path.join(example, path)):
            raise GatesError(f"{file} does not exist; correct `work.example` or `work.exemplars`")
