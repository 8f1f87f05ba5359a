"""Make's targets and just's recipes, as those tools list them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from gates.catalog.discover.model import Task
from gates.catalog.discover.project import Folder, Unlisted

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_RULE = r"(?m)^(# Not a target:\n)?([^\s#:=][^:=\n]*)::?(?!=)([^=\n]*)\n((?:#.*\n|\t(?:.*\\\n)*.*\n)*)"
_VARIABLE = r"(?m)^([\w.-]+) :?= (.*)"
_MAX_NESTING = 10  # of variables within variables


def targets(folder: Folder) -> Iterator[Task]:
    if not folder.has(*MAKEFILES):
        return
    # This prints what make has read, with includes and conditions worked out, and runs no target.
    done = folder.run(["make", "--print-data-base", "--question", "--no-builtin-rules", ".DEFAULT"])
    head, found, rules = done.stdout.partition("\n# Files\n")
    if not found or re.search(r"^\S+:\d+: \*\*\* ", done.stderr, re.M):
        raise Unlisted((done.stderr.strip() or "make printed no targets").splitlines()[-1])
    variables = {**dict(re.findall(_VARIABLE, head)), "MAKE": "make"}
    source = folder.text(*MAKEFILES)
    phony = " ".join(re.findall(r"(?m)^\.PHONY:(.*)", rules)).split()
    tasks = []
    for is_no_target, name, needs, body in re.findall(_RULE, rules):
        is_file = name not in phony and (folder.path / name).is_file()
        if is_no_target or is_file or not re.fullmatch(r"[A-Za-z][\w-]*", name):
            continue
        recipe = re.findall(r"(?m)^\t[ \t@+-]*((?:.*\\\n)*.*)", body)
        script = tuple(_expanded(line, variables) for line in recipe)
        comment = re.search(rf"(?m)^{re.escape(name)} *:.*##(.*)", source)
        description = comment[1].strip() if comment else ""
        aliases = ("",) if name == variables.get(".DEFAULT_GOAL") else ()
        tasks.append(
            Task(
                "make", name, f"make {name}", script, folder.name, description, tuple(needs.split()), aliases
            )
        )
    # make's own order is a hash's.
    yield from sorted(tasks, key=lambda task: f"\n{source}".find(f"\n{task.name}:"))


def _expanded(line: str, variables: Mapping[str, str]) -> str:
    for _ in range(_MAX_NESTING):
        line = re.sub(r"(?<!\$)\$[({]([\w.-]+)[)}]", lambda match: variables.get(match[1], ""), line)
    return line.replace("$$", "$").lstrip("@+- ")


def recipes(folder: Folder) -> Iterator[Task]:
    if not folder.has("justfile", "Justfile", ".justfile"):
        return
    dump = json.loads(folder.ask(["just", "--dump", "--dump-format", "json"]))
    values = {
        name: each["value"] for name, each in dump["assignments"].items() if isinstance(each["value"], str)
    }
    for name, recipe in dump["recipes"].items():
        lines = ["".join(_text(piece, values) for piece in line).lstrip("@- ") for line in recipe["body"]]
        required = [
            each for each in recipe["parameters"] if each["default"] is None and each["kind"] != "star"
        ]
        yield Task(
            "just",
            name,
            f"just {name}",
            ("\n".join(lines),),
            folder.name,
            description=recipe["doc"] or "",
            before=tuple(each["recipe"] for each in recipe["dependencies"]),
            aliases=("",) if name == dump["first"] else (),
            takes_args=bool(recipe["parameters"]),
            aside="it needs arguments" if required else "",
        )


def _text(piece: Any, values: Mapping[str, str]) -> str:
    """A piece of a line is text, or an expression such as `[["variable", "name"]]`."""
    if isinstance(piece, str):
        return piece
    return values.get(piece[0][1], "") if piece and piece[0][:1] == ["variable"] else ""
