"""The command lines that run a CI job's scripts in its image."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable, Sequence

from gates.findings import Finding

from ..ssh.link import Link, script
from .model import WORKSPACE, Image, NotRun

Ask = Callable[[Sequence[str]], tuple[int, str]]  # runs a command on the box; its status and output


class Container:
    def __init__(self, link: Link, image: Image, scripts: str) -> None:
        """`scripts` is the folder of the job's scripts, which is mounted beside the tree."""
        self._link, self._image, self._scripts = link, image, scripts
        self._name, self.engine = f"gates-{link.token}", link.runner.container.engine
        written = [option.replace(WORKSPACE, link.tree) for option in image.options]
        self._options = [*written, *link.runner.container.args]

    def start(self, ask: Ask) -> None:
        if self.engine == "podman" and not self._link.is_root:
            self._options += self._user_mapping(ask)
        if self._image.is_kept:
            status, said = ask(self._run(["--detach", "--entrypoint=tail"], ["-f", "/dev/null"]))
            if status:
                message = f"run: {self.engine} could not start {self._image.name} (status {status}): {said}"
                raise NotRun(Finding("ci:not-run", message))

    def command(self, inside: Sequence[str], marks: Iterable[tuple[str, str]] = ()) -> list[str]:
        """The `marks` are variables by which `ending` can find its processes."""
        if self._image.is_kept:
            flags = [f"--env={name}={value}" for name, value in marks]
            return self._call("call", "exec", *flags, self._name, *inside)
        program, *arguments = self._image.entrypoint or [""]
        if program and arguments[-1:] == ["-c"]:  # `[/bin/sh, -c]` takes one text
            inside = [shlex.join(inside)]
        flags = [] if self._image.entrypoint is None else [f"--entrypoint={program}"]
        return self._run(flags, [*arguments, *inside])

    def ending(self, mark: str) -> list[str]:
        """Ending the engine's `exec` ends nothing in the container, so this command does it from inside."""
        return self._call("end-step", self._name, script("end_step"), mark)

    @property
    def removal(self) -> list[str]:
        return self._call("remove", self._name, self._image.name, self._scripts, self._link.tree)

    def _user_mapping(self, ask: Ask) -> list[str]:
        """Rootless Podman makes the box's user the container's root. Any other user could not write the tree."""
        if any(option.startswith(("--userns", "--uidmap")) for option in self._options):
            return []
        _, said = ask(self._run(["--entrypoint=sh"], ["-c", 'echo "uid=$(id -u),gid=$(id -g)"']))
        # Podman cannot start a container whose group 0 is mapped this way, so that group is left out.
        user = re.search(r"^uid=[1-9][0-9]*(,gid=[1-9][0-9]*)?", said, re.MULTILINE)
        return [f"--userns=keep-id:{user[0]}"] if user else []

    def _run(self, flags: Sequence[str], arguments: Sequence[str]) -> list[str]:
        tree = self._link.tree
        own = ["--rm", f"--name={self._name}", f"--workdir={tree}"]
        own += [f"--volume={place}:{place}" for place in (tree, self._scripts)]
        return self._call("call", "run", *own, *self._options, *flags, "--", self._image.name, *arguments)

    def _call(self, role: str, *arguments: str) -> list[str]:
        return ["sh", "-c", script("container"), "container", role, self.engine, *arguments]
