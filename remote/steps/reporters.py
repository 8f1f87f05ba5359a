"""`report: auto` on the box. The reporters live in the attempt's own folder, outside the tree, and go with it."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from gates.engine import reporters

from ..ssh.link import Command, Link


def asking_for(link: Link, folder: str, command: Command) -> Command:
    """Send the reporters, and give the command what makes each runner write into the folder."""
    inside = Path(link.scratch, "reporters")
    link.tell("mkdir", str(inside))
    for program in reporters.programs():
        link.tell("write", str(inside / program.name), program.read_bytes())
    values = map(os.fsdecode, link.call("getenv", *reporters.EXTENDED))
    of_the_login = dict(zip(reporters.EXTENDED, values, strict=True))
    return replace(command, env=reporters.asking_for(Path(folder), {**of_the_login, **command.env}, inside))
