"""Where a CI job's scripts run: on the box, or in a container there.

Their variables travel in private files, and never on a command line.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import posixpath
import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gates.catalog import shell
from gates.findings import Finding

from ..agent import protocol
from ..ssh import link as links
from ..ssh.link import Command, Link
from ..steps import commands
from ..steps.echo import Echo
from .container import Container
from .model import BASH_OR_SH, WORKSPACE, Image, NotRun, Script, left_out, words

STEP_TIMED_OUT = 143  # as after SIGTERM
# The image's user may not own the tree, and git refuses to work in another user's.
_TRUST_THE_TREE = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}


class TimedOut(Exception):
    """The job has used up its time."""


@dataclass
class Limit:
    """The time that one step may take."""

    seconds: float
    deadline: float
    variable: str  # marks the step's processes
    is_spent: bool = False


def for_old_bash(script: str) -> str:
    """Under `set -e`, the bash 3.2 of macOS goes on after a failing subshell, `[[ ]]` or piped loop."""
    for end in reversed(shell.scan(script).compound):
        script = script[:end] + shell.REPEAT_FAILURE + script[end:]
    return script


class Stage:
    def __init__(self, link: Link, echo: Echo, timeout: float) -> None:
        self.link, self.echo, self.folder = link, echo, f"{link.scratch}/ci"
        self.findings: list[Finding] = []
        self.cut_short: list[Finding] = []  # one for each step that did not finish
        self.artifacts: list[list[str]] = []  # the patterns of each, from the tree's top
        self._deadline = time.monotonic() + timeout
        self._container: Container | None = None
        self._limits: list[Limit] = []  # of the steps that are under way
        self._numbers = itertools.count(1)
        link.tell("mkdir", self.folder)
        link.tell("write", f"{self.folder}/step.sh", links.script("step"))

    def enter(self, image: Image) -> None:
        """From now on, scripts run in this image."""
        self._container = Container(self.link, image, self.folder)
        self.link.tell("defer", *self._command([], self._deadline).setting, *self._container.removal)
        self._container.start(self._ask)

    def leave(self) -> None:
        """End what the scripts left running, before their files are read."""
        self.link.call("end_kept")
        if self._container:
            removal = self.link.command(self._container.removal, "/", timeout=600)
            if self.link.quietly(removal, spare=True)[0] is not None:
                self.link.tell("remove", f"{self.link.scratch}/deferred")

    @contextlib.contextmanager
    def limited(self, seconds: float | None) -> Iterator[Limit | None]:
        """The scripts of this block share the time. When it is up, all that they have started is ended."""
        if seconds is None:
            yield None
            return
        limit = Limit(seconds, time.monotonic() + seconds, f"GATES_STEP_{next(self._numbers)}")
        self._limits.append(limit)
        try:
            yield limit
        finally:
            self._limits.pop()

    def run(self, script: Script) -> int:
        """Its exit status."""
        limit = min(self._limits, key=lambda each: each.deadline, default=None)
        if limit and limit.is_spent:
            return STEP_TIMED_OUT
        deadline = min(limit.deadline, self._deadline) if limit else self._deadline
        folder = self._write(script)
        try:
            status = self.link.run(self._starting(folder, deadline), self.echo, protocol.KEEP)
        finally:
            self.echo.end_line()
        if status is None:
            if not limit or deadline == self._deadline:
                raise TimedOut
            self._end_step(limit, folder)
            return STEP_TIMED_OUT
        # An image's entrypoint can exit with 0 after the script failed, or never start it.
        if own := self.read(f"{folder}/status")[0]:
            return int(own) or status
        cause = "its shell was ended"
        if self._container:
            cause = (
                f"check {self._container.engine}, the image and its entrypoint. An image with a user of its "
            )
            cause += "own may need `--user=UID:GID`, with the numbers of the box's user, in `container.args`"
        raise NotRun(Finding("ci:not-run", f"run: a script did not reach its end (status {status}); {cause}"))

    def output_of(self, script: Script) -> tuple[int, str]:
        """Its status and the end of its output, which is not shown."""
        return self._quietly(self._starting(self._write(script), self._deadline))

    def read(self, *paths: str) -> list[str]:
        for path in paths:
            self.link.ask("read", path)
        return [os.fsdecode(self.link.answer()[0]) for _ in paths]

    def declare(self, written: Iterable[str]) -> list[str]:
        """Add an artifact. Returns its patterns that lie in the tree."""
        patterns = []
        for pattern in written:
            sign = "!" if pattern.startswith("!") else ""
            place = pattern.removeprefix("!").replace(WORKSPACE, self.link.tree)
            place = posixpath.relpath(posixpath.join(self.link.tree, place), self.link.tree)
            if place.partition("/")[0] not in ("..", "~"):
                patterns.append(sign + place)
            elif not sign:
                self.findings.append(left_out(f"the artifact {pattern}, which is outside the tree", "medium"))
        self.artifacts.append(patterns)
        return patterns

    def _write(self, script: Script) -> str:
        """Returns the folder that holds its files."""
        link, folder = self.link, f"{self.folder}/{next(self._numbers)}"
        outside = {**_TRUST_THE_TREE, **commands.base_env(link)} if self._container else {}
        # One command, so that `PATH: $PATH:more` is expanded once wherever it is used.
        exports = " ".join(f"{name}={word}" for name, word in {**words(outside), **script.env}.items())
        cwd = shlex.quote(posixpath.join(link.tree, script.cwd))
        setting = f"export {exports}\n" if exports else ""
        setting += f"cd {cwd} || exit 1\nexec {script.shell}\n"
        link.tell("mkdir", folder)
        link.tell("write", f"{folder}/script", script.text)
        may_be_bash = script.shell.startswith((BASH_OR_SH, "bash"))
        if may_be_bash and (text := for_old_bash(script.text)) != script.text:
            link.tell("write", f"{folder}/script-for-old-bash", text)
        link.tell("write", f"{folder}/setting", setting.replace(WORKSPACE, link.tree.replace("'", "'\\''")))
        return folder

    def _starting(self, folder: str, deadline: float) -> Command:
        """The command that runs the script in this folder."""
        argv = ["sh", f"{self.folder}/step.sh", folder]
        marks = {limit.variable: self.link.token for limit in self._limits}
        if self._container:
            return self._command(self._container.command(argv, marks.items()), deadline)
        command = self._command(argv, deadline)
        return replace(command, env={**command.env, **marks})

    def _end_step(self, limit: Limit, folder: str) -> None:
        limit.is_spent = True
        self.echo.say(f"the step timed out after {limit.seconds:g}s")
        self.link.tell("remove", f"{folder}/setting")  # a slow engine may not have started the script yet
        mark = f"{limit.variable}={self.link.token}"
        if self._container:
            status, said = self._ask(self._container.ending(mark))
            have_ended = status == 0
        else:
            have_ended, said = self.link.call("end_marked", mark) == [b"1"], ""
        if not have_ended:
            message = f"run: a step timed out, and some of its processes did not end\n{said}"
            raise NotRun(Finding("ci:not-run", message.strip()))

    def _ask(self, argv: Sequence[str]) -> tuple[int, str]:
        return self._quietly(self._command(argv, self._deadline))

    def _quietly(self, command: Command) -> tuple[int, str]:
        status, said = self.link.quietly(command)
        if status is None:
            raise TimedOut
        return status, said

    def _command(self, argv: Sequence[str], deadline: float) -> Command:
        link, left = self.link, max(deadline - time.monotonic(), 0.001)
        return Command(argv, link.tree, commands.base_env(link), link.runner.path, left)
