"""Take the change away piece by piece, and see whether any test notices."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gates.engine.checkouts.snapshots import Files, Repository, with_files_of
from gates.findings import Finding, Result, judged, unjudged
from gates.proof.change.describe import Change
from gates.proof.syntax import sameness
from gates.proof.worktrees.sides import Side, Sides, passing

MOST = 200


def unprotected(
    repository: Repository, sides: Sides, change: Change, candidate: Side, paths: Sequence[str]
) -> Result:
    pieces = list(_pieces(repository, change, paths))
    if len(pieces) > MOST:
        message = f"the change has {len(pieces)} pieces, and --hunks tries at most {MOST}; prove it in parts"
        return unjudged("hunks", "proof:too-many-hunks", message)
    reverted = (replace(candidate, label="each piece of the old code", files=files) for *_, files in pieces)
    whole, *runs = sides.run(candidate, *reverted)
    findings = tuple(
        Finding("proof:unprotected", f"no test fails without this change: {text}", path=path, line=line)
        for (path, line, text, _), run in zip(pieces, runs, strict=True)
        if passing(whole) <= passing(run)
    )
    note = f"{len(pieces) - len(findings)} of {len(pieces)} protected"
    return judged("hunks", findings, note)


def _pieces(
    repository: Repository, change: Change, paths: Sequence[str]
) -> Iterator[tuple[str, int | None, str, Files]]:
    old, new = change.old_and_new(repository, paths)
    for path in paths:
        if path not in old or path not in new or b"\0" in old[path] + new[path]:
            yield path, None, "the whole file", with_files_of(change.candidate, change.base, [path])
            continue
        before, after = old[path].splitlines(keepends=True), new[path].splitlines(keepends=True)
        for kind, start, end, first, last in difflib.SequenceMatcher(None, before, after).get_opcodes():
            removed, added = b"".join(before[start:end]), b"".join(after[first:last])
            reverted = b"".join([*after[:first], removed, *after[last:]])
            if kind == "equal" or removed.split() == added.split() == []:
                continue
            if not sameness.same_behaviour(path, reverted, new[path]):
                text = (added.strip() or removed.strip()).decode(errors="replace").partition("\n")[0][:80]
                yield path, first + 1, text, repository.written(change.candidate, {path: reverted})
