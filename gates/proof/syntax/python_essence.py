"""What is left of Python code without its comments, docstrings, types, version number and layout.

A type that holds a call, such as `Annotated[User, Depends(admin)]`, is logic, and stays.
"""

from __future__ import annotations

import ast
import functools
import itertools
import re
import sys
import warnings
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom

VERSION_NAME = re.compile(r"(?i)_*version(?:_info|_tuple)?_*")
VERSION_NUMBER = re.compile(r"v?\d+\.\d+[\w.+-]*")
_GENERIC_BUILTINS = ("tuple", "list", "dict", "set", "frozenset", "type")
_MODULES_OF_TYPES = ("typing", "typing_extensions", "collections.abc")
_DECLARE_A_TYPE = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType")


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def essence(source: bytes) -> str | None:
    """None if this Python cannot parse it."""
    module = parse(source)
    if module is None:
        return None
    try:
        mentioned = _names_in(module)
        aliases = _aliases(module)
        module.body = [s for s in module.body if not (_is_version(s) or s in aliases.values())]
        _WithoutTypes(_names_of_cast(module)).visit(module)
        module.body = _with_plain_imports(module.body, _names_in(module), mentioned)
        return ast.dump(module)
    except RecursionError:
        return None


@functools.lru_cache(maxsize=8)
def type_aliases(source: bytes) -> frozenset[bytes]:
    module = parse(source)
    return frozenset(name.encode() for name in _aliases(module)) if module else frozenset()


class _WithoutTypes(ast.NodeTransformer):
    def __init__(self, casts: set[str]) -> None:
        self._casts = casts

    def visit_Expr(self, node: ast.Expr) -> Any:
        """Docstrings, and the `...` of an empty body."""
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Constant(self, node: ast.Constant) -> Any:
        return ast.Constant(node.value)  # without the `u` of u"text"

    def visit_arg(self, node: ast.arg) -> Any:
        return node if _has_a_call(node) else ast.arg(node.arg)

    def visit_FunctionDef(self, node: Function) -> Any:
        if "overload" in map(_last_name, node.decorator_list):
            return None
        if node.returns and not _has_a_call(node.returns):
            node.returns = None
        node.decorator_list = [d for d in node.decorator_list if _last_name(d) not in ("override", "final")]
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        """Where a decorator or a base may make fields of the annotated names, those names count."""
        is_a_type = {"Protocol", "TypedDict"}.intersection(map(_last_name, node.bases))
        if is_a_type and not any(map(self._is_logic, node.body)):
            return None
        node.bases = [base for base in node.bases if _last_name(base) != "Generic"]
        if node.decorator_list or node.bases:
            fields = [member.target for member in node.body if isinstance(member, ast.AnnAssign)]
            node.body += [ast.Expr(field) for field in fields]
        return self.generic_visit(node)

    def _is_logic(self, member: ast.stmt) -> bool:
        if isinstance(member, Function):
            return bool(self.visit(member) and member.body)
        return _has_a_call(member)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if _has_a_call(node.annotation):
            return self.generic_visit(node)
        if node.value is None or (_last_name(node.annotation) == "TypeAlias" and not _has_a_call(node.value)):
            return None
        return self.visit(ast.Assign([node.target], node.value))

    def visit_Assign(self, node: ast.Assign) -> Any:
        declares_a_type = isinstance(node.value, ast.Call) and _last_name(node.value.func) in _DECLARE_A_TYPE
        if declares_a_type or _last_name(node.targets[0]) == "TYPE_CHECKING":
            return None
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> Any:
        self.generic_visit(node)
        return node.orelse if _last_name(node.test) == "TYPE_CHECKING" else node

    def visit_Call(self, node: ast.Call) -> Any:
        is_cast = ast.unparse(node.func) in self._casts and len(node.args) == 2
        return self.visit(node.args[1]) if is_cast else self.generic_visit(node)


def _names_of_cast(module: ast.Module) -> set[str]:
    """How the module calls typing's `cast`. Other libraries have one that does something."""
    of_typing: set[str] = set()
    of_others: set[str] = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            for alias in node.names:
                names = of_typing if alias.name in _MODULES_OF_TYPES else of_others
                names.add(f"{alias.asname or alias.name}.cast")
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                is_cast = alias.name == "cast" and node.module in _MODULES_OF_TYPES
                names = of_typing if is_cast else of_others
                names.add(alias.asname or alias.name)
    return of_typing - of_others


def _has_a_call(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


def _with_plain_imports(body: list[ast.stmt], used: set[str], mentioned: set[str]) -> list[ast.stmt]:
    """One name to an import, each run of them sorted, and none that only types need."""
    plain: list[ast.stmt] = []
    for are_imports, statements in itertools.groupby(body, key=lambda node: isinstance(node, Import)):
        if not are_imports:
            plain += statements
            continue
        imports: list[ast.stmt] = []
        for node in statements:
            assert isinstance(node, Import)
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                is_spare = name in mentioned or _is_standard(node, alias)
                if name in used or name == "*" or not is_spare:
                    is_from = isinstance(node, ast.ImportFrom)
                    imports.append(
                        type(node)(**{**vars(node), "names": [alias]}) if is_from else ast.Import([alias])
                    )
        plain += sorted(imports, key=ast.dump)
    return plain


def _is_standard(node: Import, alias: ast.alias) -> bool:
    module = alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
    return module.partition(".")[0] in (*sys.stdlib_module_names, "typing_extensions")


def _is_version(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    if not all(VERSION_NAME.fullmatch(_last_name(target)) for target in targets):
        return False
    value = statement.value
    if isinstance(value, ast.Tuple):
        return all(isinstance(part, ast.Constant) for part in value.elts)
    is_text = isinstance(value, ast.Constant) and isinstance(value.value, str)
    return is_text and bool(VERSION_NUMBER.fullmatch(getattr(value, "value", "")))


def _aliases(module: ast.Module) -> dict[str, ast.stmt]:
    """By name, as in `Pair = tuple[int, int] | None`. `Mode = MODES["safe"]` is none, since MODES is no type."""
    generics = set(_GENERIC_BUILTINS)
    for node in module.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            own = (a for a in node.names if getattr(node, "module", a.name) in _MODULES_OF_TYPES)
            generics.update(alias.asname or alias.name for alias in own)

    def is_type(value: ast.expr) -> bool:
        if isinstance(value, ast.BinOp) and isinstance(value.op, ast.BitOr):
            return is_type(value.left) or is_type(value.right)
        return isinstance(value, ast.Subscript) and re.split(r"[.\[]", ast.unparse(value))[0] in generics

    return {
        _last_name(node.targets[0]): node
        for node in module.body
        if isinstance(node, ast.Assign) and is_type(node.value) and not _has_a_call(node)
    }


def _names_in(module: ast.Module) -> set[str]:
    return {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}


def _last_name(node: ast.expr) -> str:
    """`Generic` of `typing.Generic[T]`."""
    if isinstance(node, ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
