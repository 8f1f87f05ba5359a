"""Remember on the box that a cached entry passed, and decide whether that still holds."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gates.catalog import placeholders
from gates.engine import config_files
from gates.engine.commands import programs
from gates.engine.plan import Step
from gates.repo import globs
from gates.repo.digests import digest

from ..agent.protocol import joined
from ..ssh.link import Link
from ..sync import box_files
from ..sync.box_files import changed_at
from ..sync.mirror import SWEPT, Synced
from . import commands
from .commands import Checkout

_FORMAT = 1

Values = Mapping[str, placeholders.Value]


@dataclass(frozen=True)
class Key:
    id: str
    unmatched: Sequence[str]  # globs in `inputs` that match nothing, so that no pass can be trusted


class Passes:
    """Entries are announced in the order in which they run, because each key holds those before it."""

    def __init__(self, link: Link, checkout: Checkout, synced: Synced) -> None:
        self._link, self._checkout, self._synced = link, checkout, synced
        self._waiting: list[tuple[Step, Values]] = []  # they cost nothing until a cached entry follows
        self._parts: list[str] = []

    def announce(self, step: Step, values: Values) -> Key | None:
        """None if the entry is not cached."""
        self._waiting.append((step, values))
        if not step.entry.cache:
            return None
        self._parts += [self._part(*each) for each in self._waiting]
        self._waiting.clear()
        inputs = self._checkout.patterns(step.entry.inputs or ())
        return Key(digest(self._parts), globs.unmatched(inputs, self._synced.paths))

    def holds(self, step: Step, key: Key) -> bool:
        newest, _, kept = self._link.call("read", _note(step))[0].decode().partition(" ")
        if not kept:
            return False
        # Tests and later builds add files of their own to a folder such as node_modules.
        outputs = {
            path: stamp for path, stamp in self.outputs(step).items() if changed_at(stamp) <= float(newest)
        }
        return kept == self._seal(key, outputs)

    def forget(self, step: Step) -> None:
        self._link.tell("remove", _note(step))

    def keep(self, step: Step, key: Key, outputs: Mapping[str, str]) -> None:
        newest = max(map(changed_at, outputs.values()), default=0.0)
        self._link.tell("write", _note(step), f"{newest!r} {self._seal(key, outputs)}")

    def outputs(self, step: Step) -> dict[str, str]:
        return box_files.survey(self._link, self._checkout.patterns(step.entry.outputs))

    def _seal(self, key: Key, outputs: Mapping[str, str]) -> str:
        """Without `outputs` we cannot tell whether sync has just undone what the entry did."""
        swept = "" if outputs else self._link.call("read", SWEPT)[0].decode()
        return digest((_FORMAT, key.id, sorted(outputs.items()), swept))

    def _part(self, step: Step, values: Values) -> str:
        command = commands.command(self._link, self._checkout, step, {**values, "tmp": "", "report": ""})
        words = sorted(programs.words(" ".join(command.argv)))
        # Programs in the tree come from sync or from an earlier entry, and are in the key through those.
        tools = self._link.call("tools", *command.setting, joined(words))
        made, files = globs.matcher(self._checkout.patterns(step.entry.outputs)), self._synced.digests
        read = sorted((path, files[path]) for path in self._read_by(step, words) if not made(path))
        part = digest((command.argv, command.cwd, command.env, command.path, tools, read))
        # A pass by the exit status alone does not show that any test ran.
        return digest((part, step.entry.report)) if step.entry.report else part

    def _read_by(self, step: Step, words: Sequence[str]) -> set[str]:
        """Its inputs, the config files beside it, the files that it names, and what links among them lead to."""
        checkout, entry, files = self._checkout, step.entry, self._synced.digests
        if entry.inputs is None:
            return set(files)
        patterns = [checkout.patterns(entry.inputs), checkout.patterns(entry.files)]
        read = {path for each in patterns for path in globs.select(each, files)}
        read |= {checkout.place(posixpath.join(entry.cwd, word)) for word in words} & files.keys()
        beside = {checkout.place(folder) for folder in (".", entry.cwd)}
        for path in files:
            folder, _, name = path.rpartition("/")
            if (folder or ".") in beside and config_files.is_config(name):
                read.add(path)
        starts = [globs.base(pattern) for each in patterns for pattern in globs.including(each)]
        links = self._synced.links
        on_the_way = {link for link in links for start in starts if _lies_in(link, start)}
        return read | on_the_way | set(self._behind(on_the_way | (links & read)))

    def _behind(self, links: set[str]) -> Iterator[str]:
        top, left = os.path.realpath(self._checkout.top), self._synced.links - links
        while links:
            targets = {os.path.relpath(os.path.realpath(f"{top}/{link}"), top) for link in links}
            starts = tuple("" if target == "." else f"{target}/" for target in targets)
            found = [path for path in self._synced.paths if f"{path}/".startswith(starts)]
            yield from found
            links = left.intersection(found)
            left -= links


def _lies_in(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def _note(step: Step) -> str:
    return f"../notes/passed-{digest(step.name)[:16]}"
