"""Nox's sessions, as Nox lists them, with the commands that noxfile.py writes out for each."""

from __future__ import annotations

import ast
import json
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gates.catalog.discover import environments
from gates.catalog.discover.model import COMPUTED, OTHER_VERSIONS, Task
from gates.catalog.discover.project import Folder, Unlisted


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
    scripts = _scripts_in(source)
    ours = "{}.{}".format(*environments.python_version(folder))
    for name in dict.fromkeys(session["name"] for session in everything):
        variants = [session for session in everything if session["name"] == name]
        pythons = {str(session["python"]) for session in variants} - {"None", "False"}
        # By default Nox skips a session whose Python is missing, and exits with 0.
        run = f"{environments.launch(folder, 'nox')} --error-on-missing-interpreters -s {shlex.quote(name)}"
        task = Task("nox", name, run, scripts.get(name, ()), folder.name, variants[0]["description"] or "")
        if len(pythons) > 1:
            here = f"{run} {'--python' if ours in pythons else '--force-python'} {ours}"
            yield replace(task, run=here, is_default=name in defaults)
            yield replace(task, name=f"{name}-matrix", description="", aside=OTHER_VERSIONS)
        elif name in scripts or "register_sessions" not in source:
            yield replace(task, is_default=name in defaults)


def _scripts_in(source: str) -> dict[str, tuple[str, ...]]:
    """For each session, by the name that Nox gives it."""
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    helpers = {function.name: function for function in functions}
    scripts = {}
    for function in functions:
        # What one session works out is never known to be the same as another's.
        computed = f"{COMPUTED}{function.lineno}"
        scripts[_session_name(function)] = tuple(_lines(function, helpers, computed))
    return scripts


def _session_name(function: ast.FunctionDef) -> str:
    for decorator in function.decorator_list:
        for option in decorator.keywords if isinstance(decorator, ast.Call) else ():
            if option.arg == "name" and isinstance(option.value, ast.Constant):
                return str(option.value.value)
    return function.name


def _lines(function: ast.FunctionDef, helpers: Mapping[str, ast.FunctionDef], computed: str) -> Iterator[str]:
    """Its calls of `session.run`, and those of the file's other functions that it calls."""
    others = {name: helper for name, helper in helpers.items() if helper is not function}
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: call.lineno):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "run":
            yield shlex.join(_word(arg, computed) for arg in call.args if not _is_posargs(arg))
        elif isinstance(call.func, ast.Name) and call.func.id in others:
            yield from _lines(others[call.func.id], others, computed)


def _word(node: ast.expr, computed: str) -> str:
    if isinstance(node, ast.Constant):
        return str(node.value)
    if isinstance(node, ast.JoinedStr):
        return "".join(_word(part, computed) for part in node.values)
    return computed


def _is_posargs(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Attribute) and part.attr == "posargs" for part in ast.walk(node))
