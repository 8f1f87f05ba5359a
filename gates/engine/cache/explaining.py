"""For `gates why`: whether a step would be a hit, and the reasons. Nothing is written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from gates.engine.cache import last_pass
from gates.engine.cache.keys import Key, differences
from gates.engine.cache.lookup import Cache, takes_local_passes
from gates.engine.cache.store import MustRun, Record
from gates.engine.observe.model import Reads
from gates.engine.plan import Step

if TYPE_CHECKING:
    from gates.engine.cache.shared.passes import SharedCache


class Explanation(NamedTuple):
    is_hit: bool
    reasons: list[str]


def explain(cache: Cache, step: Step, steps: Mapping[str, Step]) -> Explanation:
    if not step.entry.cache:
        return _miss("it is not cached; `cache: true` turns that on")
    if step.prepares_service:
        return _miss("it works on a service that later entries use, so it always runs before them")
    key = cache.keys.of(step, steps)
    if key.unmatched:
        return _miss(*(f"`{pattern}` in `inputs` matches nothing" for pattern in key.unmatched))

    if not takes_local_passes(step):
        changes = ["CI takes only a shared pass of a suite with `cache: tests`"]
    elif stored := next(cache.passes(step, key), None):
        return _of_stored_pass(cache, step, key, *stored)
    else:
        changes = _changes_since_last_pass(cache, step, key)

    if not cache.shared:
        return _miss(*changes)
    if cache.store.is_in_doubt(key.id):
        return _miss(*changes, "its latest run here did not pass, so no shared pass is used")
    if cache.shared.find(step, steps):
        return Explanation(True, ["it has passed on a machine that shares the cache"])
    return _miss(*changes, *_changes_since_shared_pass(cache.shared, step, steps))


def _miss(*reasons: str) -> Explanation:
    return Explanation(False, list(reasons))


def _of_stored_pass(cache: Cache, step: Step, key: Key, reads: Reads, record: Record) -> Explanation:
    try:
        paths = cache.outputs_to_restore(record, step)
    except MustRun as reason:
        return _miss(str(reason))
    count = len(cache.keys.file_digests(key))
    reasons = [f"it passed with this command, these variables and tools, and {count} files"]
    reasons += [f"{path} would be restored" for path in paths]
    return Explanation(True, [*reasons, *_beyond_the_key(reads)])


def _changes_since_last_pass(cache: Cache, step: Step, key: Key) -> list[str]:
    last = last_pass.load(cache.root, step.name)
    if not last.parts:
        return ["no pass is stored yet"]
    now = cache.detailed(key, cache.observed.parts(last.reads, step))
    gone = "its last pass is no longer stored: a later run did not pass, or the cache dropped it"
    return list(differences(last.parts, now)) or [gone]


def _changes_since_shared_pass(shared: SharedCache, step: Step, steps: Mapping[str, Step]) -> list[str]:
    both = shared.beside_latest(step, steps)
    if not both:
        return ["the shared cache has no pass of it"]
    changes = list(differences(*both)) or ["its command, or the content of a variable or of a file, differs"]
    return [f"since the latest shared pass, {change}" for change in changes]


def _beyond_the_key(reads: Reads) -> Iterator[str]:
    yield from (f"it also read {path}" for path in sorted(reads.files, key=lambda path: path.startswith("/")))
    yield from (f"it started {program}" for program in reads.programs)
    yield from (f"it read the variable {name}" for name in reads.variables)
    if reads.git:
        yield f"it asked git for its {reads.git}"
