"""What a page shows around its faulty elements. The baseline tells from it what is data, and what pages share."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from ..flows.values import UNIQUE
from .occurrences import Element
from .records import Surroundings

_MOST_TEXTS = 5  # of one mark


def of(faulty: Sequence[Element], submitted: Collection[str]) -> dict[str, Surroundings]:
    """By mark. `submitted` is what the flow has typed and sent so far."""
    groups: dict[str, list[Element]] = {}
    for element in faulty:
        groups.setdefault(element.mark, []).append(element)
    return {mark: _of_one_mark(group, submitted) for mark, group in groups.items()}


def _of_one_mark(group: Sequence[Element], submitted: Collection[str]) -> Surroundings:
    in_lists = [element for element in group if element.numbered_rows]
    faulty = {element.numbered_rows[element.rows[-1][1]] for element in in_lists} - {""}
    lists = {id(element.numbered_rows): element.numbered_rows for element in in_lists}
    return {
        "peers": max(element.peers for element in group),
        "is_typed": any(_is_typed(text, submitted) for element in group for text in element.row_texts),
        "numbered_faulty": sorted(faulty),
        "numbered_sound": sorted({name for names in lists.values() for name in names if name} - faulty),
        "texts": _first(element.text_near for element in group),
    }


def _is_typed(text: str, submitted: Collection[str]) -> bool:
    """A `${unique}` gives away what any flow typed, in this run or an earlier one."""
    return text in submitted or bool(UNIQUE.search(text))


def joined(earlier: Mapping[str, Surroundings], later: Mapping[str, Surroundings]) -> dict[str, Surroundings]:
    """Of two audits of one page."""
    both = {**earlier, **later}
    for mark in earlier.keys() & later.keys():
        one, other = earlier[mark], later[mark]
        faulty = {*one["numbered_faulty"], *other["numbered_faulty"]}
        both[mark] = {
            "peers": max(one["peers"], other["peers"]),
            "is_typed": one["is_typed"] or other["is_typed"],
            "numbered_faulty": sorted(faulty),
            "numbered_sound": sorted({*one["numbered_sound"], *other["numbered_sound"]} - faulty),
            "texts": _first([*one["texts"], *other["texts"]]),
        }
    return both


def _first(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))[:_MOST_TEXTS]
