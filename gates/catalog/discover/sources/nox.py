"""Nox's sessions, as Nox lists them, with the commands that noxfile.py writes out for each."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace

from gates.catalog.discover import environments
from gates.catalog.discover.model import OTHER_VERSIONS, Task
from gates.catalog.discover.project import Folder, Unlisted
from gates.catalog.discover.sources import noxfile, variants


def sessions(folder: Folder) -> Iterator[Task]:
    source = folder.text("noxfile.py")
    if not re.search(r"(?m)^\s*(import|from) nox", source):
        return
    if "register_sessions" in source and not folder.has("catalog.yaml", "catalog.yml"):
        raise Unlisted("it already loads a catalog, and there is none")
    nox = environments.for_listing(folder, "nox") if folder.which("nox") else [sys.executable, "-m", "nox"]
    defaults = {session["name"] for session in json.loads(folder.ask([*nox, "--list", "--json"]))}
    # With a keyword that no session has, every one is listed.
    everything = json.loads(folder.ask([*nox, "--list", "--json", "-k", "not __none__"]))
    written = noxfile.sessions(source)
    ours = "{}.{}".format(*environments.python_version(folder))
    setups: dict[Task, str] = {}
    matrices = {}
    for name in dict.fromkeys(session["name"] for session in everything):
        cells = [session for session in everything if session["name"] == name]
        pythons = {str(cell["python"]) for cell in cells} - {"None", "False"}
        if name not in written and len(pythons) < 2 and "register_sessions" in source:
            continue
        # By default Nox skips a session whose Python is missing, and exits with 0.
        run = f"{environments.launch(folder, 'nox')} --error-on-missing-interpreters -s {shlex.quote(name)}"
        session = written.get(name, noxfile.Session())
        task = Task("nox", name, run, session.script, folder.name, cells[0]["description"] or "")
        if len({str(cell.get("call_spec")) for cell in cells}) > 1:
            task = replace(task, variant=f"the parameters of {name}")
        if len(pythons) > 1:
            aside = f"{OTHER_VERSIONS}; run it in CI"
            matrices[name] = replace(task, name=f"{name}-matrix", description="", aside=aside)
            task = replace(task, run=f"{run} {'--python' if ours in pythons else '--force-python'} {ours}")
        setups[replace(task, is_default=name in defaults)] = task.variant or f"nox {session.setup}"
    usual = next((setups[task] for task in setups if task.name in ("test", "tests")), None)
    for task in variants.told_apart(setups, usual):
        yield task
        if task.name in matrices:
            yield matrices[task.name]
