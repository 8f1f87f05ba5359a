"""Which files hold a project's rules."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gates.formats import textfile
from gates.repo import globs
from gates.repo.catalog_file import CATALOGS

BASELINE = "baseline.json"  # in the rules folder
_AGENT_FILES = ("/AGENTS.md", "/CLAUDE.md", ".mdc")  # how their paths end
KINDS = ("forbid", "forbid_text", "require", "verbatim", "uniform", "ast", "require_file", "require_change")
_KIND = "|".join(kind.replace("_", "[_ ]") for kind in KINDS)
_COLUMN = r"(?:.*\|)?[ \t*`]*(?:%s)[ \t*`]*(?:\||$)"
_SIGN_OF_A_CHECK = re.compile(
    r"(?im)^[ \t>]*(?:```+|~~~+)[ \t]*(?:ya?ml[ \t]+)?gates?\b"  # a `gate` block
    rf"|^(?=.*\|)(?={_COLUMN % 'files'})(?={_COLUMN % _KIND})"  # a table's header
    rf"|^[ \t]*(?:{_KIND}):.*\n[ \t]*files:|^[ \t]*files:.*\n[ \t]*(?:{_KIND}|when|each):"  # a block's keys
)


@dataclass(frozen=True)
class RuleFiles:
    read: tuple[str, ...]
    copies: tuple[str, ...]  # of a file that is read, as CLAUDE.md often is of AGENTS.md
    unread: tuple[str, ...]  # in the rules folder


def find(root: Path, folder: str, patterns: Sequence[str], listed: Sequence[str]) -> RuleFiles:
    """`listed` are the files that git sees. `patterns` choose among them, beside the folder."""
    in_folder = _markdown_in(root, folder)
    named = globs.select(patterns, listed) if patterns else []
    # Instructions for agents are full of ids that are no rules, so only a check makes a rule file of them.
    for_agents = [path for path in listed if f"/{path}".endswith(_AGENT_FILES)]
    found = []
    for path in for_agents:
        if holds_a_check(textfile.load_if_any(root / path)) and not is_nested(root, path):
            found.append(path)

    read, copies = list(in_folder), list[str]()
    others = [path for path in sorted({*named, *found}) if path not in in_folder]
    contents = {textfile.read(root / path) for path in in_folder} if others else set()
    for path in others:
        content = textfile.read(root / path)
        (copies if content in contents else read).append(path)
        contents.add(content)

    prefix = os.path.normpath(folder) + "/"
    known = {*read, *copies, prefix + BASELINE}
    unread = [path for path in listed if path.startswith(prefix) and path not in known]
    return RuleFiles(tuple(read), tuple(copies), tuple(path for path in unread if not _is_a_tools(path)))


def may_hold_rules(path: str, folder: str, patterns: Sequence[str]) -> bool:
    """By its name alone, so also for a file that has been deleted."""
    return f"/{path}".endswith(_AGENT_FILES) or is_chosen(path, folder, patterns)


def is_chosen(path: str, folder: str, patterns: Sequence[str]) -> bool:
    """It is read whatever it holds."""
    is_in_folder = is_markdown(path) and not os.path.relpath(path, folder).startswith("../")
    return is_in_folder or bool(patterns and globs.matcher(patterns)(path))


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdc", ".mdx"))


def holds_a_check(text: str) -> bool:
    return bool(_SIGN_OF_A_CHECK.search(text))


def _markdown_in(root: Path, folder: str) -> list[str]:
    found = []
    for parent, _, names in os.walk(root / folder, followlinks=True):
        for name in names:
            if is_markdown(name) and not name.startswith("."):
                found.append(os.path.relpath(os.path.join(parent, name), root))
    return sorted(found)


def is_nested(root: Path, path: str) -> bool:
    """It belongs to a project within this one, which has a catalog and rules of its own."""
    folders = Path(path).parents[:-1]
    return any((root / folder / name).exists() for folder in folders for name in CATALOGS)


def _is_a_tools(path: str) -> bool:
    """Such as .gitkeep."""
    return os.path.basename(path).startswith(".") and not is_markdown(path)
