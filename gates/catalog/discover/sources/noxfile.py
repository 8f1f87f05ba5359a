"""What the source of noxfile.py shows of each session. Nox itself can only tell by running it."""

from __future__ import annotations

import ast
import builtins
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gates.catalog.discover.model import COMPUTED

_PREPARING = ("install", "conda_install", "run_install", "run_always", "chdir", "cd")  # methods of a session
_RUNNING_MODULES = ("subprocess", "runpy", "doctest", "unittest")


@dataclass(frozen=True)
class Session:
    script: tuple[str, ...] = ()
    setup: str = ""  # the source of what it installs and sets, to compare with another's


def sessions(source: str) -> dict[str, Session]:
    """By the name that Nox gives each."""
    module = ast.parse(source)
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    helpers = {function.name: function for function in functions}
    imported = dict(_imports(module))
    found = {}
    for function in functions:
        nodes = list(_nodes(function, helpers))
        # What one session works out is never known to be the same as another's.
        computed = f"{COMPUTED}{function.lineno}"
        session = function.args.args[0].arg if function.args.args else ""
        script = []
        for node in nodes:
            if _method(node) in ("run", "notify"):
                assert isinstance(node, ast.Call)
                words = [word for arg in node.args for word in _words(arg, computed)]
                script.append(shlex.join(words if _method(node) == "run" else ["nox", "-s", *words[:1]]))
            elif _may_judge(node, session, helpers, imported):
                script.append(computed)
        setup = "\n".join(ast.unparse(node) for node in nodes if _prepares(node, helpers))
        found[_session_name(function)] = Session(tuple(script), setup)
    return found


def _session_name(function: ast.FunctionDef) -> str:
    for decorator in function.decorator_list:
        for option in decorator.keywords if isinstance(decorator, ast.Call) else ():
            if option.arg == "name" and isinstance(option.value, ast.Constant):
                return str(option.value.value)
    return function.name


def _imports(module: ast.Module) -> Iterator[tuple[str, str]]:
    """Each imported name, with the package that it comes from."""
    for node in ast.walk(module):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                origin = alias.name if isinstance(node, ast.Import) else node.module or ""
                yield alias.asname or alias.name.partition(".")[0], origin.partition(".")[0]


def _nodes(function: ast.FunctionDef, helpers: Mapping[str, ast.FunctionDef]) -> Iterator[ast.AST]:
    """Those of its body in order, with those of the file's other functions that it calls."""
    others = {name: helper for name, helper in helpers.items() if helper is not function}
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    for node in sorted(nodes, key=lambda node: getattr(node, "lineno", 0)):
        yield node
        if _function(node) in others:
            yield from _nodes(others[_function(node)], others)


def _may_judge(
    node: ast.AST, session: str, helpers: Mapping[str, ast.FunctionDef], imported: Mapping[str, str]
) -> bool:
    """Whether it can fail the session by work that this file does not show as a command."""
    if isinstance(node, (ast.Assert, ast.Raise)) or _method(node) in ("error", "exit", "system"):
        return True
    if not isinstance(node, ast.Call) or _function(node) in helpers:
        return False
    given = [*node.args, *(option.value for option in node.keywords)]
    if any(isinstance(value, ast.Name) and value.id == session for value in given):
        return True
    if package := imported.get(ast.unparse(node.func).partition(".")[0]):
        return package in _RUNNING_MODULES or package not in (*sys.stdlib_module_names, "nox")
    return bool(_function(node)) and not hasattr(builtins, _function(node))


def _prepares(node: ast.AST, helpers: Mapping[str, ast.FunctionDef]) -> bool:
    if isinstance(node, ast.Assign):
        return not all(isinstance(target, ast.Name) for target in node.targets)  # as in session.env[...]
    if isinstance(node, ast.keyword):
        return node.arg == "env"
    if isinstance(node, ast.Call) and _function(node) in helpers:
        return len(node.args) + len(node.keywords) > 1  # it may install what it gets besides the session
    return _method(node) in _PREPARING


def _method(node: ast.AST) -> str:
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""


def _function(node: ast.AST) -> str:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def _words(node: ast.expr, computed: str) -> list[str]:
    """What an argument comes to when Nox is given no `posargs`."""
    match node:
        case ast.Constant(value):
            return [str(value)]
        case ast.JoinedStr(parts):
            return ["".join(word for part in parts for word in _words(part, computed))]
        case ast.Attribute(attr="posargs"):
            return []
        case ast.Starred(value) | ast.BoolOp(ast.Or(), [ast.Attribute(attr="posargs"), value]):
            return _words(value, computed)
        case ast.List(items) | ast.Tuple(items):
            return [word for item in items for word in _words(item, computed)]
    return [computed]
