"""Read the notes that a command's processes took, and git's trace of the same command."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from gates.engine.observe import watching
from gates.engine.observe.model import GitUse

# The letter that starts each note. A capital means that the project's own code was on the stack.
READ, STATUS, IMPORTED, WRITTEN = "r", "s", "i", "w"
PROBED, LISTED = "e", "l"  # asked whether it exists; a folder
MODULE = "m"  # FOLDER/NAME, looked for by an import
VARIABLE, PROGRAM, SCRIPT = "v", "x", "c"  # a script is the text given to `sh -c`
COMMAND_LINE = "a"  # the first words of one
UNWATCHED = "u"  # a program that was started without our variables
PYTHON, NODE, PACKAGES = "p", "n", "k"  # an interpreter that took notes, and a site-packages folder of one

# These commands tell which files git has, and nothing of their history.
_ABOUT_FILES = ("ls-files", "check-ignore", "check-attr")
_ABOUT_THE_PLACE = (
    "--show-toplevel",
    "--show-prefix",
    "--git-dir",
    "--absolute-git-dir",
    "--is-inside-work-tree",
)


class Notes:
    def __init__(self, logs: Sequence[Path]) -> None:
        """Of the commands that wrote these logs. Raises OSError if their notes are gone."""
        self._logs = logs
        self._texts: dict[str, set[str]] = defaultdict(set)
        self.written_first: set[str] = set()  # the paths that were written before anything read them
        for log in logs:
            for note in os.fsdecode(watching.notes_file(log).read_bytes()).split("\0")[:-1]:
                kind, text = note[:1], note[1:]
                if kind == WRITTEN and text not in self._texts[READ]:
                    self.written_first.add(text)
                self._texts[kind].add(text)

    def of(self, *kinds: str) -> set[str]:
        return {text for kind in kinds for text in (*self._texts[kind], *self._texts[kind.upper()])}

    def asked_by_project(self, *kinds: str) -> set[str]:
        return {text for kind in kinds for text in self._texts[kind.upper()]}

    def git_use(self, top: Path, may_have_run: bool) -> GitUse:
        """What git was asked about the repository at `top`, by any process."""
        traces = [watching.git_trace_file(log) for log in self._logs]
        if not all(trace.exists() for trace in traces):  # the user traces git to a place of their own
            return "history" if may_have_run else ""
        lines = [line for trace in traces for line in trace.read_bytes().splitlines()]
        if not lines and any(os.path.basename(program) == "git" for program in self.of(PROGRAM)):
            return "history"  # it was started without our variables
        uses = set(map(_use, _commands_in(top, lines)))
        if "history" in uses:
            return "history"
        return "files" if "files" in uses else ""


def _commands_in(top: Path, trace: Iterable[bytes]) -> list[list[str]]:
    """Each git command that opened this repository, from the command's name on."""
    argv: dict[str, list[str]] = {}
    names: dict[str, str] = {}
    ours = set()
    for line in trace:
        if not line.startswith((b'{"event":"start"', b'{"event":"def_repo"', b'{"event":"cmd_name"')):
            continue
        event = json.loads(os.fsdecode(line))
        if event["event"] == "start":
            argv[event["sid"]] = event["argv"]
        elif event["event"] == "cmd_name":
            names[event["sid"]] = event["name"]
        elif Path(event["worktree"]).is_relative_to(top):
            ours.add(event["sid"])
    commands = []
    for process in ours:
        words, name = argv.get(process, []), names.get(process, "")
        commands.append(words[words.index(name) :] if name in words else [name])
    return commands


def _use(command: list[str]) -> GitUse:
    name, *arguments = command
    if name in ("config", "version") or (name == "rev-parse" and set(arguments) <= set(_ABOUT_THE_PLACE)):
        return ""
    return "files" if name in _ABOUT_FILES else "history"
