"""Where a name is really defined. A call, an import or a comment is not a definition."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from gates.rules.checks.source import Source, TooLarge

_CODE = re.compile(r"\.(pyi?|[cm]?[jt]sx?|go|rs|rb|java|kts?|cs|php|swift|scala|exs?|lua|sh|vue|svelte)$")
_MODIFIERS = (
    r"(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|internal|static|final)[ \t]+)"
)
_KEYWORDS = r"(?:defp?|function\*?|fn|fun|func(?: \(.*?\))?|class|interface|enum)"
_FORMS = (
    rf"[ \t]*{_MODIFIERS}*{_KEYWORDS}[ \t]+(?:self\.)?NAME\b",
    rf"{_MODIFIERS}*(?:const|let|var|val|type)[ \t]+NAME\b(?![ \t]*=[ \t]*require\()",
    r"NAME[ \t]*(?::[^=\n]+)?=(?!=)",
    r"[ \t]*NAME[ \t]*:[ \t]*(?:[\w.]*[pP]rocedure\b|async\b|function\b)",  # a member of a router
    rf"[ \t]+{_MODIFIERS}+(?:[\w<>\[\],.?]+[ \t]+)?NAME[ \t]*\(",  # a method
    r"[ \t]+NAME\([^()\n]*\)(?:[ \t]*:[^\n{};]+)?[ \t]*\{",
)
_BLOCK_COMMENT = re.compile(r'^[ \t]*(?:/\*.*?(?:\*/|\Z))|""".*?(?:"""|\Z)', re.DOTALL | re.MULTILINE)


class Place(NamedTuple):
    path: str
    line: int


def find(root: Path, paths: Iterable[str], names: Collection[str]) -> dict[str, list[Place]]:
    """A qualified name, such as `db.audit`, is looked for only in paths that hold `db`."""
    found: dict[str, list[Place]] = {name: [] for name in names}
    for path in filter(_CODE.search, paths):
        try:
            source = Source.read(root, path)
        except TooLarge:
            continue
        for name in names:
            module, _, word = name.rpartition(".")
            if word.encode() in source.data and mentions(path, module.rpartition(".")[2]):
                forms = re.compile(
                    "^(?:" + "|".join(_FORMS).replace("NAME", re.escape(word)) + ")", re.MULTILINE
                )
                code = _BLOCK_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source.text)
                if match := forms.search(code):
                    found[name].append(Place(path, code.count("\n", 0, match.start()) + 1))
    return found


def mentions(path: str, word: str) -> bool:
    return re.sub(r"[-_]", "", word.lower()) in re.sub(r"[-_]", "", path.lower())
