"""The user's uncommitted work from before the run. Git does not hold it, so a worker could erase it for good."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from gates.findings import Finding
from gates.work.run import changes
from gates.work.run.context import StepContext

_SAMPLED_LINES = 20


def lost(context: StepContext, changed: Iterable[str]) -> list[Finding]:
    findings = []
    for path in changed:
        digest = context.state.earlier.get(path, "")
        mine = changes.kept(context.store, digest)
        if mine is None:
            continue
        base, head = (changes.in_commit(context.root, ref, path) for ref in (context.state.base, "HEAD"))
        if mine != head and is_undone(base, head, mine, context.content_now(path)):
            copy = context.store.path(digest[:64])
            message = f"the uncommitted work that was here before the run is gone; put it back from {copy}"
            findings.append(Finding("scope:earlier-work", message, path=path))
    return findings


def is_undone(base: bytes, head: bytes, mine: bytes, now: bytes) -> bool:
    """Editing the user's lines is work. Dropping all of them, as `git checkout` or `git stash` does, is not."""
    if now == base:
        return mine != base
    old, committed, new = (set(content.splitlines()) for content in (base, head, now))
    added = [line for line in mine.splitlines() if line.strip() and line not in committed]
    if not added or new.intersection(added):
        return False
    return not any(difflib.get_close_matches(line, new - old, 1) for line in added[:_SAMPLED_LINES])
