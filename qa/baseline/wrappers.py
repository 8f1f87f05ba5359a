"""Follow an accepted element whose mark changed only because it was wrapped in a `div`, or taken out of one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from gates.baseline.pairing import Likeness, pair

from ..results.model import Sighting
from ..results.occurrences import SITE_WIDE, page_of
from .baseline_file import Accepted

_WRAPPERS = ("div", "span")  # they mean nothing, so they do not make another element of what they hold

Steps = tuple[str, ...]
Siblings = tuple[Steps, str]  # the elements of one tag below one parent


def followed(entries: Mapping[str, Accepted], seen: Mapping[str, Sighting]) -> dict[str, Accepted]:
    """The entries with today's marks. `seen` has what one flow shows of them, by the same ids."""
    present = [entry for name, entry in entries.items() if name in seen]
    # A wrapper renumbers the elements beside it, and those may have faults of other rules.
    renumbered: dict[str, set[Siblings]] = {}
    for entry in present:
        on_page = renumbered.setdefault(page_of(entry.title), set())
        for _, old, new in _renames(entry, seen[entry.id], ()):
            on_page.update(_beside_a_wrapper(old, new))
    return {entry.id: _renamed(entry, seen[entry.id], renumbered[page_of(entry.title)]) for entry in present}


def unwrapped(mark: str) -> str:
    """What is left of it whatever wrappers it has."""
    return " ".join(_tag(step) for step in mark.split(" ") if _tag(step) not in _WRAPPERS)


def _renamed(entry: Accepted, seen: Sighting, renumbered: Collection[Siblings]) -> Accepted:
    renames = list(_renames(entry, seen, renumbered))
    if not renames:
        return entry
    elements = {cell: Counter(marks) for cell, marks in entry.elements.items()}
    rows = {cell: dict(marks) for cell, marks in entry.rows.items()}
    growing, shared = dict(entry.growing), dict(entry.shared)
    for cell, old, new in renames:
        elements[cell][old] -= 1
        elements[cell][new] += 1
        if old in rows.get(cell, {}):
            rows[cell][new] = rows[cell][old]
        if old in growing:
            growing[new] = growing[old]
        if old in shared:
            shared[new] = shared[old]
    return replace(
        entry,
        elements={cell: dict(+marks) for cell, marks in elements.items()},
        rows={
            cell: {mark: names for mark, names in marks.items() if elements.get(cell, Counter())[mark]}
            for cell, marks in rows.items()
        },
        growing=growing,
        shared=shared,
    )


def _renames(
    entry: Accepted, seen: Sighting, renumbered: Collection[Siblings]
) -> Iterator[tuple[str, str, str]]:
    """The cell, the accepted mark and today's, for each occurrence whose mark has changed."""
    likenesses: list[Likeness[str]] = [
        Likeness(_steps),  # a baseline of version 1 does not say what is site-wide
        Likeness(_last_tag, lambda old, new: bool(_beside_a_wrapper(old, new))),
        Likeness(_last_tag, lambda old, new: _is_renumbered(old, new, renumbered)),
    ]
    for cell, marks in seen.elements.items():
        own = entry.standing_for(cell)
        if own != cell and own in seen.elements:
            continue
        accepted, now = Counter(entry.elements.get(own, {})), Counter(marks)
        # A list that has become shorter has lost no element to a wrapper.
        shorter = entry.rows.get(own, {}).keys() & now.keys()
        gone = [mark for mark in (accepted - now).elements() if mark not in shorter]
        fresh = list((now - accepted).elements())
        for new, old in pair(gone, fresh, likenesses).items():
            yield own, gone[old], fresh[new]


def _beside_a_wrapper(one: str, other: str) -> set[Siblings]:
    """If one mark is the other within more wrappers, the siblings that this renumbers. Otherwise nothing."""
    bare, wrapped = sorted((_steps(one), _steps(other)), key=len)
    added = len(wrapped) - len(bare)
    found = set()
    for at in range(len(bare)) if added else ():
        wrappers, moved = wrapped[at : at + added], wrapped[at + added]
        is_rest_the_same = bare[:at] == wrapped[:at] and bare[at + 1 :] == wrapped[at + added + 1 :]
        is_that_element = _tag(moved) == _tag(bare[at]) and _place(moved) <= _place(bare[at])
        if is_rest_the_same and is_that_element and all(_tag(step) in _WRAPPERS for step in wrappers):
            found |= {(bare[:at], _tag(moved)), (bare[:at], _tag(wrappers[0]))}
    return found


def _is_renumbered(old: str, new: str, renumbered: Collection[Siblings]) -> bool:
    before, after = _steps(old), _steps(new)
    if list(map(_tag, before)) != list(map(_tag, after)):
        return False
    return all(step == after[at] or (before[:at], _tag(step)) in renumbered for at, step in enumerate(before))


def _steps(mark: str) -> Steps:
    return tuple(mark.removeprefix(SITE_WIDE).split(" "))


def _last_tag(mark: str) -> str:
    return _tag(_steps(mark)[-1])


def _tag(step: str) -> str:
    name, _, place = step.rpartition(":")
    return name if place.isdecimal() else step


def _place(step: str) -> int:
    return 1 if _tag(step) == step else int(step.rpartition(":")[2])
