"""Decide whether a step is a hit, and store a pass when that is safe."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from gates.catalog.model import Catalog
from gates.engine.cache import last_pass
from gates.engine.cache.keys import Key, Keys, Parts
from gates.engine.cache.observed import LISTING, PRESENT, Observed
from gates.engine.cache.store import MustRun, Record, Store, entry_id, record_id
from gates.engine.commands import environment
from gates.engine.observe.model import Reads
from gates.engine.request import Request
from gates.engine.tree_view import TreeView
from gates.findings import Finding, Result
from gates.repo import globs
from gates.repo.digests import differing_keys, digest
from gates.repo.stamps import Stamp
from gates.storage import state

if TYPE_CHECKING:
    from gates.engine.cache.shared.passes import SharedCache
    from gates.engine.plan import Step

_KEPT_SURROUNDINGS = 8  # an editor and a terminal have different variables
_LASTING_NOTICES = ("inputs:incomplete", "files:unmatched")


class Hit(NamedTuple):
    result: Result
    reads: Reads


class Miss(NamedTuple):
    """How things stood just before the command ran."""

    key: Key
    inputs: Mapping[str, Stamp]
    outputs: Mapping[str, Stamp]
    observed: Parts  # for the reads of its last pass
    began_ns: int


class Cache:
    def __init__(
        self,
        catalog: Catalog,
        request: Request,
        view: TreeView,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.root = catalog.root
        self._request = request
        self._view = view
        self.keys = Keys(catalog, request, view)
        self.observed = Observed(self.keys, view)
        self.store = Store(catalog.root, view.current_digests)
        self.shared: SharedCache | None = None
        if os.getenv("GATES_CACHE_URL") and request.cache != "off":
            from gates.engine.cache.shared import passes

            self.shared = passes.SharedCache(catalog, request, view, self.store, warn)

    def applies(self, step: Step) -> bool:
        """The passes of an entry that a change can leave out are recorded even if they are never reused."""
        entry = step.entry
        is_wanted = entry.cache or entry.files or entry.inputs is not None
        return bool(is_wanted) and self._request.cache != "off" and not step.prepares_service

    def look_up(self, step: Step, steps: Mapping[str, Step]) -> Hit | Miss:
        with self._view.steady():
            key = self.keys.of(step, steps)
            may_reuse = bool(step.entry.cache) and self._request.cache == "use" and not key.unmatched
            if may_reuse and takes_local_passes(step):
                for reads, record in self.passes(step, key):
                    if result := self._reused(step, key, record):
                        return Hit(result, reads)
        if self.shared and step.entry.cache:
            if may_reuse and (hit := self._shared_hit(self.shared, step, steps, key)):
                return hit
            if self.shared.may_write:
                self.shared.withdraw(step, steps)
        return self._miss(step, steps)

    def _miss(self, step: Step, steps: Mapping[str, Step]) -> Miss:
        with self._view.steady():
            key = self.keys.of(step, steps)
            self._forget_passes(step, key)  # if this run fails or is killed, none must speak for it
            observed = self.observed.parts(last_pass.load(self.root, step.name).reads, step)
            outputs = self.store.output_stamps(_stored_outputs(step))
            return Miss(key, self.keys.input_stamps(key), outputs, observed, time.time_ns())

    def _forget_passes(self, step: Step, key: Key) -> None:
        for _, record in self.passes(step, key):
            self.store.forget(record["key"])
        if step.entry.cache:
            self.store.set_doubt(key.id, True)

    def overrule(self, step: Step, steps: Mapping[str, Step], miss: Miss) -> None:
        """After a run that did not pass: a twin of it, here or on another machine, may have passed meanwhile."""
        with self._view.steady():
            self._forget_passes(step, miss.key)
        if self.shared and self.shared.may_write and step.entry.cache:
            self.shared.withdraw(step, steps)

    def keep(self, step: Step, steps: Mapping[str, Step], miss: Miss, result: Result, reads: Reads) -> Result:
        """Store a pass. The result comes back with a word on why, if it could not be stored."""
        if miss.key.unmatched and step.entry.cache:
            message = f"`{miss.key.unmatched[0]}` in `inputs` matches nothing, so {step.name} is not cached"
            return replace(
                result, findings=(*result.findings, Finding("inputs:unmatched", message, "medium"))
            )
        if result.verdict != "passed":
            return result
        try:
            obstacle = self._store_pass(step, steps, miss, result, reads)
        except OSError as error:
            obstacle = str(error)
        if obstacle and step.entry.cache:
            return result.with_note(f"not cached: {obstacle}")
        return result

    def disturbance(self, step: Step, steps: Mapping[str, Step], miss: Miss, reads: Reads) -> str | None:
        """What changed while the command ran, so that its verdict may be on other content than there is now."""
        key = self.keys.of(step, steps)
        observed = self.observed.parts(reads, step)
        if written := differing_keys(miss.inputs, self.keys.input_stamps(key)):
            changed: str | None = written[0]
        elif key.id != miss.key.id:
            changed = "a tool"
        elif reads.git and miss.observed.get("git's", observed["git's"]) != observed["git's"]:
            changed = "git's history or index"
        else:
            changed = self.observed.changed_during_run(reads, step, observed, miss.observed, miss.began_ns)
        return f"{changed} changed during the run" if changed else None

    def differs_from_known_passes(self, step: Step, steps: Mapping[str, Step]) -> bool:
        """Whether the entry has passed before, and never with what it depends on as it is now.

        Git's diff shows no variable, tool or ignored file, so only this can tell that one has changed.
        """
        last = last_pass.load(self.root, step.name)
        key = self.keys.of(step, steps)
        if not last.whole_reads and not self.store.reads(key.id):
            return False
        if any(self.passes(step, key)):
            return False
        if step.entry.files and last.whole_reads:
            return self._surroundings(step, key, last.whole_reads) not in last.surroundings
        return True

    def known_reads(self, step: Step) -> list[Reads]:
        """Of the entry's latest whole passes, on any content, and in any checkout that shares the cache."""
        return self.store.reads(entry_id(step))

    def close(self) -> None:
        with contextlib.suppress(OSError), self._view.steady():
            state.folder(self.root)
            self._view.save()
            self.store.trim()

    def passes(self, step: Step, key: Key) -> Iterator[tuple[Reads, Record]]:
        """The stored passes with this key whose reads are all as they were."""
        key_id = key.id
        for reads in self.store.reads(key_id):
            if record := self.store.record(record_id(key_id, reads, self.observed.parts(reads, step))):
                yield reads, record

    def _shared_hit(self, shared: SharedCache, step: Step, steps: Mapping[str, Step], key: Key) -> Hit | None:
        """The pass is copied into the local cache, and used as one of its own."""
        found = None if self.store.is_in_doubt(key.id) else shared.find(step, steps)
        if not found or not shared.fetch_outputs(step, found.record):
            return None
        reads, record = found.lookup.reads.without_variables(), found.record
        with self._view.steady():
            key, observed = self.keys.of(step, steps), self.observed.parts(reads, step)
            if record["key"] != record_id(key.id, reads, observed):  # a file changed while the store answered
                return None
            result = self._reused(step, key, record)
            if not result:
                return None
            with contextlib.suppress(OSError):
                self.store.add_record(record)
                self._remember(step, key, reads, observed)
        result = replace(result, context={**result.context, "shared": True})
        return Hit(result.with_note("from the shared cache"), reads)

    def _store_pass(
        self, step: Step, steps: Mapping[str, Step], miss: Miss, result: Result, reads: Reads
    ) -> str | None:
        """Returns what kept it from being stored."""
        notices = [(each.rule, each.message) for each in result.findings if each.rule in _LASTING_NOTICES]
        counts = result.context.get("tests", {})
        is_shared = step.entry.cache and not counts.get("reused")
        shared = self.shared if is_shared and self.shared and self.shared.may_write else None
        with self._view.steady():
            key, observed = miss.key, self.observed.parts(reads, step)
            lookup = shared.lookup_for(step, steps, reads) if shared else None
            reads = reads.without_variables()
            if disturbance := self.disturbance(step, steps, miss, reads):
                # The next run can then tell whether it leaves those files as it found them.
                last_pass.save(
                    self.root, step.name, last_pass.load(self.root, step.name)._replace(reads=reads)
                )
                return disturbance
            tests = sum(counts.values()) if counts else None
            record = Record(
                key=record_id(key.id, reads, observed),
                note=result.note,
                notices=notices,
                tests=tests,
                outputs={},
            )
            self.store.put(record, _stored_outputs(step), miss.outputs)
            self.store.set_doubt(key.id, False)
            self._remember(step, key, reads, observed)
        if shared and lookup:
            shared.publish(step, lookup, record)
        return None

    def _remember(self, step: Step, key: Key, reads: Reads, observed: Parts) -> None:
        """What a stored pass read: to find it by, to explain a miss, and for `--since` and the hooks."""
        last = last_pass.load(self.root, step.name)._replace(reads=reads, parts=self.detailed(key, observed))
        self.store.add_reads(key.id, reads)
        if step.changed is not None and step.entry.files:
            last = last._replace(read_files=sorted({*last.read_files, *reads.files}))
        elif not step.values.get("args"):
            self.store.add_reads(entry_id(step), reads)
            known = dict.fromkeys([self._surroundings(step, key, reads), *last.surroundings])
            last = last._replace(whole_reads=reads, surroundings=list(known)[:_KEPT_SURROUNDINGS])
        last_pass.save(self.root, step.name, last)

    def _surroundings(self, step: Step, key: Key, reads: Reads) -> str:
        """For an entry with `files`: a digest of all that stays the same when some of those files change."""
        if not step.entry.files:
            return ""
        own = {kind: key.parts[kind] for kind in ("variable", "tool", "config file")}
        observed = self.observed.parts(reads._replace(has_unobserved=False), step)
        is_own_file = globs.matcher(step.entry.files)
        present = [path for path in observed.pop(PRESENT) if not is_own_file(path)]
        del observed[LISTING]
        return digest((own, key.parts.get("ignored input"), observed, present))

    def _reused(self, step: Step, key: Key, record: Record) -> Result | None:
        try:
            paths = self.outputs_to_restore(record, step)
            if paths:
                with self._view.changing():
                    self.store.restore(record, paths)
        except MustRun:
            return None
        self.store.mark_used(key.id, record)
        note = f"{len(paths)} restored" if paths else record["note"]
        if record["tests"] is not None:
            note = re.sub(r"[\d,]+ ran, .*", f"0 ran, {record['tests']:,} reused", note)
        notices = tuple(Finding(rule, message, "medium") for rule, message in record["notices"])
        context = {} if record["tests"] is None else {"tests": {"ran": 0, "reused": record["tests"]}}
        return Result(step.name, "passed", notices, cached=True, note=note, context=context)

    def outputs_to_restore(self, record: Record, step: Step) -> list[str]:
        """An output that git sees may be written partly by hand, as a README with a generated table is."""
        paths = self.store.to_restore(record, step.entry.outputs)
        for path in paths:
            if path in self._view.stamps():
                raise MustRun(f"the output {path} differs, and the cache overwrites only what git ignores")
        return paths

    def detailed(self, key: Key, observed: Parts) -> Parts:
        """The key's parts with each file by itself, so that `gates why` can name the one that changed."""
        parts = {**key.parts, **observed}
        files = self.keys.file_digests(key)
        for kind in ("config file", "nested config file"):
            files |= parts.pop(kind, {})
        parts.pop("inputs", None)
        return {"file": files, **parts}


def takes_local_passes(step: Step) -> bool:
    """A local pass of a suite may rest on reused tests, which CI must not. In a shared one, every test ran."""
    return not (step.entry.cache == "tests" and environment.is_ci())


def _stored_outputs(step: Step) -> tuple[str, ...]:
    return step.entry.outputs if step.entry.cache else ()
