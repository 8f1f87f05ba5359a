"""Put a draft into its spec. It only adds lines, so nothing that a person wrote is lost."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from gates.effects.drafts.prediction import Draft
from gates.effects.language import parser
from gates.effects.language.notation import written
from gates.effects.model import Scenario, Spec, unplaced
from gates.errors import Inconclusive
from gates.formats import textfile
from gates.storage.files import replacing


def insert(path: Path, played: Scenario, draft: Draft) -> None:
    """The spec is read again, because it may have been edited while the scenarios were played."""
    content = textfile.read(path, parser.MAX_BYTES)
    spec = parser.parse(textfile.require_utf8(content, path), path, drafting=True)
    scenario = next((each for each in spec.scenarios if unplaced(each) == unplaced(played)), None)
    if not scenario:
        raise Inconclusive("the scenario was edited while it was played")
    lines = content.splitlines(keepends=True)
    newline = lines[0][len(lines[0].rstrip(b"\r\n")) :]
    if not lines[-1].endswith((b"\n", b"\r")):
        lines[-1] += newline

    def add(index: int, text: str) -> None:
        lines[index:index] = [line.encode() + newline for line in text.split("\n")]

    add(_end_of_trigger(spec, scenario, lines), draft.text)
    declared = spec.lines("rejects")
    if draft.rejection and all(line.name != draft.rejection for line in declared):  # or `audit` would fail
        line = f"  rejects {draft.rejection} when it goes as in {written(scenario.name)}"
        if declared:
            add(declared[-1].at.line, line)
        else:
            add(_above_comments(lines, spec.scenarios[0].at.line - 1), f"\nenforce:\n{line}")
    content = b"".join(lines)
    parser.parse(textfile.require_utf8(content, path), path, drafting=True)
    with replacing(path.resolve()) as scratch:
        scratch.write_bytes(content)
        shutil.copymode(path, scratch)


def _end_of_trigger(spec: Spec, scenario: Scenario, lines: list[bytes]) -> int:
    starts = [each.at.line - 1 for each in spec.scenarios if each.at.line > scenario.at.line]
    end = starts[0] if starts else len(lines)
    if scenario.examples:
        end = max(i for i in range(end) if re.match(rb"\s*examples\s*:\s*(#|$)", lines[i]))
    return _above_comments(lines, end)


def _above_comments(lines: list[bytes], index: int) -> int:
    """Blank lines and comments belong to what follows them."""
    while not lines[index - 1].strip() or lines[index - 1].lstrip().startswith(b"#"):
        index -= 1
    return index
