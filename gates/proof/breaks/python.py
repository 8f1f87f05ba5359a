"""The ways to break Python."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from tree_sitter import Node

from gates.proof.breaks import operators
from gates.proof.breaks.model import Kind, Rewrite
from gates.proof.syntax import python_essence, sameness, tokens, trees

FUNCTIONS = frozenset(("function_definition", "lambda"))
CRASH = b"raise SystemError"

_REPORTING = re.compile(
    rb"(?i)(?:[\w.]+\.)?(?:_*log(?:ger|ging)?\.(?:debug|info|warning|error|exception|critical|log)"
    rb"|warn|warn_explicit|getLogger|sleep|TypeVar|ParamSpec|NewType)"
)
_NOT_FOR_TESTS = re.compile(rb"(?:\w+\.)?TYPE_CHECKING|__name__ *== *.__main__.")
_NO_EXPRESSIONS = ("string", "concatenated_string", "case_pattern", "assert_statement")
_LEFT_OUT = ("raise_statement", "break_statement", "continue_statement", "delete_statement")
_VALUE_FIELDS = {
    "assignment": "right",
    "keyword_argument": "value",
    "pair": "value",
    "default_parameter": "value",
    "typed_default_parameter": "value",
    "lambda": "body",
}
_NO_VALUE = ("none", "ellipsis", "lambda", "assignment", "yield", "list_splat", "dictionary_splat")


def is_skipped(node: Node) -> bool:
    """Nobody should have to test it, or it holds nothing to break."""
    kind, parent = node.type, node.parent
    if kind in _NO_EXPRESSIONS or tokens.is_inert(node) or (parent and parent.type == "raise_statement"):
        return True
    if kind == "call":
        return bool(_REPORTING.fullmatch(trees.field_text(node, "function")))
    if kind == "expression_statement":
        return _is_bookkeeping(node)
    if kind == "raise_statement":
        return b"NotImplementedError" in trees.text(node)
    if kind == "function_definition":
        return trees.field_text(node, "name") == b"__repr__"
    if kind == "block" and parent and parent.child_by_field_name("consequence") == node:
        return bool(_NOT_FOR_TESTS.fullmatch(trees.field_text(parent, "condition")))
    if kind == "if_statement" and not node.child_by_field_name("alternative"):
        body = node.child_by_field_name("consequence")
        return body is not None and (is_skipped(body) or all(map(is_skipped, trees.parts(body))))
    return False


def rewrites(node: Node) -> Iterator[Rewrite]:
    kind, parts = node.type, trees.parts(node)
    if kind in ("binary_operator", "boolean_operator", "comparison_operator"):
        operator = node.child_by_field_name("operator") or node.child_by_field_name("operators")
        yield from operators.swaps(node, operator)
    elif kind == "not_operator":
        yield Rewrite(Kind.CONDITION, node, node.children[0], b"")
    elif kind in _LEFT_OUT:
        yield Rewrite(Kind.STATEMENT, node, node, b"pass")
    elif kind == "return_statement":
        yield from _values(Kind.VALUE, parts) if parts else [Rewrite(Kind.STATEMENT, node, node, b"pass")]
    elif kind == "expression_statement" and parts[0].type == "augmented_assignment":
        yield from operators.swaps(node, parts[0].child_by_field_name("operator"))
        yield Rewrite(Kind.STATEMENT, node, node, b"pass")
    elif kind == "expression_statement" and parts[0].type in ("call", "await", "yield"):
        yield Rewrite(Kind.STATEMENT, node, node, b"pass")
    elif kind in _VALUE_FIELDS:
        yield from _values(Kind.VALUE, node.children_by_field_name(_VALUE_FIELDS[kind]))
    elif kind in ("argument_list", "list", "set", "tuple") and not _is_a_target(node):
        yield from _values(Kind.PART, [part for part in parts if part.type != "keyword_argument"])
    elif kind in ("for_statement", "for_in_clause") and (items := node.child_by_field_name("right")):
        yield Rewrite(Kind.VALUE, items, items, b"()")
    elif kind == "decorator" and not _is_standard(parts[0]):
        yield Rewrite(Kind.STATEMENT, parts[0], parts[0], b"(lambda function: function)")
    if (condition := _condition(node)) and not _NOT_FOR_TESTS.fullmatch(trees.text(condition)):
        yield Rewrite(Kind.CONDITION, condition, condition, b"not (%b)" % trees.text(condition))


def is_simple_statement(node: Node) -> bool:
    return node.type.endswith("_statement") and not any(part.type == "block" for part in node.children)


def probe(number: int, is_statement: bool) -> tuple[bytes, bytes]:
    """What goes before and after a site, so that planted/gates_reach.py hears when it runs."""
    call = b"__import__('gates_reach').hit(%d)" % number
    return (call + b"; ", b"") if is_statement else (b"(%b or (" % call, b"))")


def _condition(node: Node) -> Node | None:
    if node.type in ("if_statement", "elif_clause", "while_statement"):
        return node.child_by_field_name("condition")
    if node.type == "conditional_expression":
        return trees.parts(node)[1]
    return trees.parts(node)[0] if node.type == "if_clause" else None


def _values(kind: Kind, values: list[Node]) -> Iterator[Rewrite]:
    for value in values:
        written = trees.text(value)
        if value.type in ("true", "false"):
            yield Rewrite(kind, value, value, b"False" if value.type == "true" else b"True")
        elif value.type in ("integer", "float"):
            yield Rewrite(kind, value, value, written + b" + 1")
        elif value.type not in _NO_VALUE and not (value.type == "call" and is_skipped(value)):
            yield Rewrite(kind, value, value, b"None")


def _is_bookkeeping(statement: Node) -> bool:
    """Logging, a module's `__all__` and its like, a type's alias, or the message of the error that follows."""
    first = statement.children[0]
    if first.type != "assignment":
        call = trees.parts(first)[0] if first.type == "await" else first
        return call.type == "call" and is_skipped(call)
    name, following = trees.field_text(first, "left"), statement.next_named_sibling
    if re.fullmatch(rb"__\w+__|TYPE_CHECKING", name):
        return True
    if trees.field_text(first, "type").endswith(b"TypeAlias"):
        return not tokens.has_a_python_call(first)
    module = statement.parent
    if module and module.type == "module" and name in python_essence.type_aliases(trees.text(module)):
        return True
    is_raised = following is not None and following.type == "raise_statement"
    return is_raised and b"(%b)" % name in trees.text(following)


def _is_standard(decorator: Node) -> bool:
    """Such as `@cache` and `@abstractmethod`, which no result need show."""
    name = re.split(rb"[.(]", trees.text(decorator))[0]
    root = decorator
    while root.parent:
        root = root.parent
    imports = (
        node for node in trees.walk(root) if node.type in ("import_statement", "import_from_statement")
    )
    sources = [source for node in imports for bound, source in sameness.imported(node) if bound == name]
    packages = {re.split(rb"[. ]", source.strip())[0].decode(errors="replace") for source in sources}
    if packages:
        return packages <= {*sys.stdlib_module_names, "typing_extensions"}
    return name in (b"property", b"staticmethod", b"classmethod")


def _is_a_target(node: Node) -> bool:
    """As in `with open(path) as (one, other)`, or `del (one, other)`."""
    while node.parent and node.parent.type in ("list", "tuple", "expression_list"):
        node = node.parent
    return node.parent is not None and node.parent.type in ("as_pattern_target", "delete_statement")
