"""What tells one occurrence of a finding from another, in every run."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .records import Box, Rows
from .stable_text import is_words, stable

AT_STEP = ", at "
WITHIN = " | "  # between the name of a row and that of a row inside it
SITE_WIDE = "site-wide "  # starts the mark of an element in what a site's pages have in common

# As tags, ids or ARIA roles. A header within the page's own content is not the site's.
_AROUND_CONTENT = ("header", "nav", "aside", "footer", "banner", "navigation", "complementary", "contentinfo")
_MAIN_CONTENT = ("main", "content", "article", "dialog")
_CONTENT = (*_MAIN_CONTENT, "section", "form")
_LONGEST_TEXT = 60  # characters of the page's text that are quoted
_PAGE = re.compile(r"^/\S*|(?<= on )/\S*$")  # in the title of a finding about elements
_UNIQUE = ("data-testid", "id")
# A line of a stack trace, as Chromium writes it or as Firefox and WebKit do.
_CALL = re.compile(r"^(?:\s*at (?:(.*?) \()?|([^@\s]*)@)([\w-]+://\S+?):(\d+):\d+\)?$", re.MULTILINE)

Listing = Sequence[Sequence[str]]  # for each row of a list, the texts that no other row has


@dataclass(frozen=True)
class Element:
    mark: str
    box: Box | None  # on the page; within a frame, the frame's
    rows: tuple[tuple[Listing, int], ...] = ()  # each list that holds it and its place there, outermost first
    peers: int = 1  # how many elements are at its place in the rows of those lists
    row_texts: frozenset[str] = frozenset()  # the first texts of the rows that hold it, as they stand
    numbered_rows: Sequence[str] = ()  # of the innermost list, each row's name if it is like `Task 2`
    text_near: str = ""  # empty within the page's main content

    def holding(self, inner: Element) -> Element:
        """This is a frame, and `inner` is in it."""
        return replace(
            self,
            mark=f"{self.mark} > {inner.mark.removeprefix(SITE_WIDE)}",
            rows=(*self.rows, *inner.rows),
            peers=self.peers * inner.peers,
            row_texts=self.row_texts | inner.row_texts,
            numbered_rows=inner.numbered_rows if inner.rows else self.numbered_rows,
        )


def elements(survey: Mapping[str, Any], hide: Callable[[str], str]) -> list[Element]:
    """`survey` is from scripts/auditing.js. An element that is gone has an empty mark."""
    listings = [_listing(rows, hide) for rows in survey["lists"]]
    numbered = [_numbered(rows, hide) for rows in survey["lists"]]
    found = []
    for lineage, box, peers, text in zip(
        survey["lineages"], survey["boxes"], survey["peers"], survey["texts"], strict=True
    ):
        rows = [(each["list"], each["row"]) for each in reversed(lineage) if "row" in each]
        is_content = any(name in _MAIN_CONTENT for element in lineage for name in _names(element))
        element = Element(
            _mark(lineage),
            box and Box(*box),
            rows=tuple((listings[number], row) for number, row in rows),
            peers=peers,
            row_texts=frozenset(text for number, row in rows for text in survey["lists"][number][row]),
            numbered_rows=numbered[rows[-1][0]] if rows else (),
            text_near="" if is_content else _quoted(text, hide),
        )
        found.append(element)
    return found


def _mark(lineage: Sequence[Mapping[str, Any]]) -> str:
    """Of an element and then its ancestors. Text, classes and addresses change with the data or the build."""
    steps, anchored = [], False
    for element in lineage:
        names = [name for name in (*_UNIQUE, "name") if _is_chosen(element[name] or "")]
        if names:
            steps.append(f"{element['tag']}[{names[0]}={element[names[0]]}]")
            anchored = True
            if names[0] in _UNIQUE:
                break
        elif not anchored:
            steps.append(element["tag"] + (f":{element['place']}" if element["place"] > 1 else ""))
    return (SITE_WIDE if _is_site_wide(lineage) else "") + " ".join(reversed(steps))


def _is_site_wide(lineage: Sequence[Mapping[str, Any]]) -> bool:
    for element in reversed(lineage):
        for name in _names(element):
            if name in (*_AROUND_CONTENT, *_CONTENT):
                return name in _AROUND_CONTENT
    return False


def _names(element: Mapping[str, Any]) -> tuple[str | None, ...]:
    return element["role"], element["tag"], element["id"]


def page_of(title: str) -> str:
    page = _PAGE.search(title)
    return page[0] if page else ""


def on_any_page(title: str) -> str:
    return _PAGE.sub("any page", title, count=1)


def _is_chosen(name: str) -> bool:
    """A person wrote it, and no generator."""
    return bool(re.fullmatch(r"_?[A-Za-z][A-Za-z_.\[\]-]{1,59}", name)) and is_words(name)


def _quoted(text: str, hide: Callable[[str], str]) -> str:
    return stable(hide(text))[:_LONGEST_TEXT].replace("|", "/")


def _listing(rows: Sequence[Sequence[str]], hide: Callable[[str], str]) -> Listing:
    texts = [dict.fromkeys(_quoted(text, hide) for text in row) for row in rows]
    counts = Counter(text for row in texts for text in row)
    telling = {text for text in counts if counts[text] == 1 and re.search(r"\w", re.sub(r"<\w+>", "", text))}
    return [[text for text in row if text in telling] for row in texts]


def _numbered(rows: Sequence[Sequence[str]], hide: Callable[[str], str]) -> list[str]:
    """Each row's first words, where a number alone tells them from another row's. Otherwise nothing."""
    firsts = [hide(next((text for text in row if any(map(str.isalpha, text))), "")) for row in rows]
    patterns = [stable(text) for text in firsts]
    as_written, as_patterns = Counter(firsts), Counter(patterns)
    names = []
    for text, pattern in zip(firsts, patterns, strict=True):
        is_generated = "<id>" in pattern or "<time>" in pattern
        is_told_by_number = as_written[text] == 1 and as_patterns[pattern] > 1 and not is_generated
        names.append(text if is_told_by_number and len(text) <= _LONGEST_TEXT else "")
    return names


def rows_of(faulty: Sequence[Element]) -> dict[str, Rows]:
    """For each mark in a list, the rows that have the fault and those beside them that do not."""
    groups: dict[str, list[Element]] = {}
    for element in faulty:
        if element.rows:
            groups.setdefault(element.mark, []).append(element)
    return {mark: _rows(group) for mark, group in groups.items()}


def _rows(group: Sequence[Element]) -> Rows:
    """Which rows of the lists around these elements hold one of them, and the text of the other rows."""
    listings = {}
    faulty, faulty_texts = {}, set[str]()
    for element in group:
        numbers, labels = [], list[str]()
        for listing, row in element.rows:
            listings[id(listing)] = listing
            numbers.append(str(row + 1))
            labels += listing[row][:1]
            faulty_texts.update(listing[row])
        faulty[".".join(numbers)] = WITHIN.join(labels)
    every_text = {text for listing in listings.values() for row in listing for text in row}
    return {"faulty": faulty, "sound": sorted(every_text - faulty_texts)}


def joined(earlier: Mapping[str, Rows], later: Mapping[str, Rows]) -> dict[str, Rows]:
    """Of two audits of one page. A row that either found faulty is not sound."""

    def both(one: Rows, other: Rows) -> Rows:
        names = {n for rows in (one, other) for name in rows["faulty"].values() for n in name.split(WITHIN)}
        sound = {*one["sound"], *other["sound"]} - names
        return {"faulty": other["faulty"] | one["faulty"], "sound": sorted(sound)}

    return {
        **earlier,
        **later,
        **{mark: both(earlier[mark], later[mark]) for mark in later if mark in earlier},
    }


def caller(stack: str) -> tuple[str, str, int] | None:
    """The function, the address and the line of the innermost call that has an address."""
    call = _CALL.search(stack)
    return (call[1] or call[2] or "", call[3], int(call[4])) if call else None


def of_code(function: str, url: str, step: str) -> str:
    """Without the line, which any edit above it would change, and without a name that a minifier made."""
    file, name = urlsplit(url).path.rpartition("/")[2], re.split(r"[. ]", function.partition(" [")[0])[-1]
    source = stable(file) if re.search(r"\.([cm]?[jt]sx?|vue|svelte)$", file) else "the page"
    return _at(f"{name} in {source}" if len(name) > 3 and _is_chosen(name) else source, step)


def of_request(kind: str, url: str, step: str) -> str:
    """The title has the path. This has what of the query is made of words."""
    query = [
        f"{name}={value}" if value.islower() and _is_plain(value) else name
        for name, value in parse_qsl(urlsplit(url).query, keep_blank_values=True)
        if _is_plain(name)
    ]
    return _at(f"{kind} ?{'&'.join(sorted(set(query)))}" if query else kind, step)


def source_of(mark: str) -> str:
    """The function or the kind of request, without the step."""
    return mark.partition(AT_STEP)[0]


def _is_plain(text: str) -> bool:
    return (len(text) == 1 and text.isalpha()) or _is_chosen(text)


def _at(mark: str, step: str) -> str:
    return f"{mark}{AT_STEP}{step}" if step else mark
