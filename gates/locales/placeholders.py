"""The placeholders in a text: printf, Python, Rails, i18next and ICU."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

_CONVERSION = r"[-+#0]*[0-9]*(?:\.[0-9]+)?l{0,2}(?P<kind>[sdifrxXeEgGuc@])"
_PRINTF = re.compile(rf"%%|%(?:\((?P<name>[^()]+)\)|(?P<position>[0-9]+)\$)?{_CONVERSION}")
_BRACE = re.compile("[{}]")
_RUBY = re.compile(r"%<\w+>")
_DATE = re.compile(r"%[-_^0]?[YymbBHIlMp](?![a-z])")  # a format's own codes differ by language
_BRACES = re.compile(
    r"\{\{-?\s*(?P<double>[\w.$]+)\s*(?:,[^{}]*)?\}\}"
    r"|\{\s*(?P<choice>\w+)\s*,\s*(?P<kind>plural|select|selectordinal)\s*,"
    r"|(?P<sign>[%$]?)\{\s*(?P<single>[\w.\[\]]*)\s*(?:[,:!][^{}]*)?\}"
    r"|(?P<brace>[{}])"
)


class Choice(NamedTuple):
    """An ICU argument with branches, such as `{n, plural, one {a file} other {# files}}`."""

    name: str
    kind: str
    branches: dict[str, str]  # empty if it is never closed


@functools.lru_cache(maxsize=1 << 16)  # a reference text is asked about once for each language
def of(text: str) -> frozenset[str]:
    """Each is spelled one way. One without a name gets its position, so that a lost `%s` shows."""
    if "%" not in text and "{" not in text:
        return frozenset()
    ruby = (f"%{{{name[2:-1]}}}" for name in _RUBY.findall(text))
    return frozenset((*_printf(text), *ruby, *_braced(text)))


def printed(text: str) -> frozenset[str]:
    """Those whose value shows in the text, and does not only choose an ICU branch."""
    silent = set()
    found = list(choices(text))
    for choice in found:
        is_named = re.search(rf"\{{\s*{choice.name}\s*(?:\}}|,\s*(?!\s|plural|select))", text)
        counts = [each for each in found if each.name == choice.name and each.kind != "select"]
        if not is_named and not any("#" in branch for each in counts for branch in each.branches.values()):
            silent.add(f"{{{choice.name}}}")
    return of(text) - silent


def choices(text: str) -> Iterator[Choice]:
    """Nested ones too."""
    if "plural" not in text and "select" not in text:
        return
    for start in (match for match in _BRACES.finditer(text) if match["choice"]):
        branches, depth, at, selector = dict[str, str](), 0, start.end(), ""
        for brace in _BRACE.finditer(text, at):
            depth += 1 if brace[0] == "{" else -1
            if depth < 0:
                break
            if (depth, brace[0]) == (1, "{"):
                selector, at = re.sub(r"offset:\s*[0-9]+", "", text[at : brace.start()]).strip(), brace.end()
            elif depth == 0:
                branches[selector], at = text[at : brace.start()], brace.end()
        yield Choice(start["choice"], start["kind"], branches if depth < 0 else {})
        if depth >= 0:
            return  # the rest of the text lies within it


def _printf(text: str) -> Iterator[str]:
    count, is_date = 0, _DATE.search(text) and "%s" not in text
    for match in _PRINTF.finditer(text):
        if match["name"]:
            yield f"%({match['name']}){match['kind']}"
        elif match["position"]:
            yield f"%{match['position']}${match['kind']}"
        elif match["kind"] and not is_date and not _is_within_a_word(text, match):
            count += 1
            yield f"%{count}${match['kind']}"


def _is_within_a_word(text: str, match: re.Match[str]) -> bool:
    """As `%i` is in "100%ig"."""
    return text[: match.start()][-1:].isdigit() and text[match.end() :][:1].isalpha()


def _braced(text: str) -> Iterator[str]:
    """Directly within an ICU choice, a brace opens a branch's text, as in `one {item}`, and no placeholder."""
    open_: list[bool] = []  # for each open brace: is it a choice?
    at = count = 0
    while match := _BRACES.search(text, at):
        at = match.end()
        if match[0] == "}":
            del open_[-1:]
        elif match["brace"] or open_[-1:] == [True]:
            open_.append(False)
            at = text.index("{", match.start()) + 1
        elif match["choice"]:
            open_.append(True)
            yield f"{{{match['choice']}}}"
        elif match["double"]:
            yield f"{{{{{match['double']}}}}}"
        else:
            # `${price}` is as often a currency sign, which a translation may move.
            yield f"{match['sign'].strip('$')}{{{match['single'] or count}}}"
            count += not match["single"]


def may_be_count(name: str) -> bool:
    return name.endswith("d") or any(word in name.lower() for word in ("count", "num", "{n}", "(n)"))
