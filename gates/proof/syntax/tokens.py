"""A file's tokens without comments, types and layout, and those of them that a change brought."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from gates.proof.syntax import trees

_TYPES = frozenset(
    (
        *("type", "type_parameter", "type_parameters", "type_arguments", "type_annotation"),
        *(
            "type_predicate_annotation",
            "asserts_annotation",
            "type_alias_statement",
            "type_alias_declaration",
        ),
        *("interface_declaration", "ambient_declaration", "function_signature", "method_signature"),
        *("abstract_method_signature", "index_signature", "implements_clause", "override_modifier"),
    )
)
_LAYOUT = frozenset(("comment", "line_continuation", "empty_statement", "string_end"))
_PUNCTUATION = frozenset((";", ",", "(", ")", "{", "}", '"', "'", "->", ":", "abstract"))
_CASTS = frozenset(("as_expression", "satisfies_expression", "non_null_expression"))
# These add nothing to what they hold.
_WRAPPERS = frozenset(
    (
        *("parenthesized_expression", "type_assertion", "formal_parameters", "typed_parameter"),
        *("required_parameter", "optional_parameter", "class_heritage", "string_start"),
    )
)
_SAME_AS = {
    "abstract_class_declaration": "class_declaration",
    "typed_default_parameter": "default_parameter",
    "expression_list": "tuple",
}
_MAY_LACK_BRACES = frozenset(
    ("if_statement", "else_clause", "for_statement", "for_in_statement", "while_statement")
)
_ESCAPED_QUOTE = re.compile(rb"""\\(['"])|(\\.)""", re.S)
_MOST_PAIRS = 4_000_000  # comparing tokens one by one is quadratic


class Token(NamedTuple):
    text: bytes
    start: int  # its offset, or -1 for a mark that opens or closes a construct
    line: int
    depth: int = 0  # the constructs around it


def of(node: Node) -> list[Token]:
    found: list[Token] = []
    _add(node, found)
    return found


def texts(node: Node) -> tuple[bytes, ...]:
    return tuple(token.text for token in of(node))


def is_inert(node: Node) -> bool:
    """It does nothing when the program runs."""
    kind = node.type
    if not node.is_named:
        return False
    if kind in _LAYOUT:
        return True
    if kind in _TYPES:
        return not has_a_python_call(node)
    if kind in ("import_statement", "export_statement", "import_specifier", "export_specifier"):
        declaration = node.child_by_field_name("declaration")
        return is_inert(declaration) if declaration else any(part.type == "type" for part in node.children)
    if kind == "public_field_definition":
        return any(part.type in ("declare", "abstract") for part in node.children)
    if kind == "required_parameter":
        return trees.field_text(node, "pattern") == b"this"
    return kind == "expression_statement" and _is_docstring(node)


def has_a_python_call(node: Node) -> bool:
    """A type that has one is logic, as in `Annotated[User, Depends(admin)]`."""
    return b"(" in trees.text(node) and any(part.type == "call" for part in trees.walk(node))


def changed(old: Node | None, new: Node) -> list[Token]:
    """The tokens of `new` that `old` lacks. Where some were only taken from a line, their neighbours."""
    before, after = _lines(old) if old else [], _lines(new)
    found: list[Token] = []
    for kind, start, end, first, last in _differences(before, after):
        stretches = list(itertools.chain(*before[start:end])), list(itertools.chain(*after[first:last]))
        found += _regrouped(*stretches) if kind == "equal" else _new_among(*stretches)
    return found


def deleted(old: Node, new: Node) -> Iterator[tuple[list[Token], list[Token]]]:
    """For each stretch of lines that is gone or rewritten: their first tokens, and those around it in `new`."""
    before, after = _lines(old), _lines(new)
    for kind, start, end, first, _ in _differences(before, after):
        if kind in ("replace", "delete"):
            following = [line[0] for line in after[first : first + 1]]
            preceding = [line[-1] for line in after[max(first - 1, 0) : first]]
            yield [line[0] for line in before[start:end]], following + preceding


def _differences(
    before: Sequence[Sequence[Token]], after: Sequence[Sequence[Token]]
) -> Sequence[tuple[str, int, int, int, int]]:
    old, new = ([tuple(token.text for token in line) for line in lines] for lines in (before, after))
    return difflib.SequenceMatcher(None, old, new).get_opcodes()


def _new_among(old: Sequence[Token], new: Sequence[Token]) -> Iterator[Token]:
    if len(old) * len(new) > _MOST_PAIRS:
        yield from new
        return
    matcher = difflib.SequenceMatcher(None, [t.text for t in old], [t.text for t in new], autojunk=False)
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind == "delete":
            yield from new[max(first - 1, 0) : first + 1]
        elif kind != "equal":
            yield from new[first:last]
        elif end - start == len(old) == len(new):
            yield from _regrouped(old, new)


def _regrouped(old: Sequence[Token], new: Sequence[Token]) -> Iterator[Token]:
    """Of the same tokens, the first of each run that went into a block or brackets, or came out."""
    shifts = itertools.groupby(zip(old, new, strict=True), key=lambda pair: pair[1].depth - pair[0].depth)
    return (next(pairs)[1] for shift, pairs in shifts if shift)


def _lines(root: Node) -> list[list[Token]]:
    """Without the marks, which give each token its depth."""
    written: list[Token] = []
    depth = 0
    for token in of(root):
        if token.start >= 0:
            written.append(token._replace(depth=depth))
        else:
            depth += 1 if token.text.startswith(b"<") else -1
    return [list(line) for _, line in itertools.groupby(written, key=lambda token: token.line)]


def _add(node: Node, found: list[Token]) -> None:
    kind = node.type
    if is_inert(node):
        return
    if kind in _CASTS:
        _add(node.children[0], found)
    elif (written := _as_one_token(node)) is not None:
        if written:
            found.append(Token(written, node.start_byte, trees.line(node)))
    elif _is_wrapper(node):
        for child in node.children:
            _add(child, found)
    else:
        name = _SAME_AS.get(kind, kind).encode()
        found.append(Token(b"<" + name, -1, 0))
        for child in node.children:
            _add(child, found)
        found.append(Token(name + b">", -1, 0))


def _as_one_token(node: Node) -> bytes | None:
    """Empty for one that means nothing. None for a construct with parts of its own."""
    kind, parent = node.type, node.parent
    if not node.is_named:
        return b"" if parent and _is_only_punctuation(node, parent) else kind.encode()
    if kind == "string_start":
        return trees.text(node).rstrip(b"\"'").lower()
    if kind == "accessibility_modifier":  # on a parameter, any of them declares a property
        return b"public" if parent and parent.type.endswith("_parameter") else b""
    if kind == "string" and node.children[0].type != "string_start":
        content = _ESCAPED_QUOTE.sub(rb"\1\2", trees.text(node)[1:-1])
        is_key = parent is not None and parent.child_by_field_name("key") == node
        return content if is_key and content else b'"' + content
    if kind == "string_content":
        return b'"' + trees.text(node)
    if kind == "jsx_text":
        return b" ".join(filter(None, re.split(rb"\s*\n\s*", trees.text(node))))
    return None if node.child_count else trees.text(node)


def _is_only_punctuation(node: Node, parent: Node) -> bool:
    if node.type == "," and parent.type in ("array", "array_pattern"):  # or it is a hole
        return node.prev_sibling is not None and node.prev_sibling.type not in ("[", ",")
    if parent.type in ("for_statement", "slice", "subscript"):  # there it says which part is which
        return node.type in ("(", ")")
    if node.type in ("?", "!", "readonly"):
        return parent.type in ("optional_parameter", "variable_declarator", "method_definition") or (
            parent.type == "public_field_definition"
        )
    return node.type in _PUNCTUATION


def _is_wrapper(node: Node) -> bool:
    if node.type == "statement_block":
        return (
            node.parent is not None and node.parent.type in _MAY_LACK_BRACES and len(trees.parts(node)) == 1
        )
    if node.type == "parenthesized_expression" and node.parent and b"?." in trees.text(node):
        return node.parent.type not in ("member_expression", "call_expression", "subscript_expression")
    return node.type in _WRAPPERS


def _is_docstring(statement: Node) -> bool:
    first = statement.children[0]
    is_python_text = first.type == "string" and first.children[0].type == "string_start"
    return is_python_text and not any(part.type == "interpolation" for part in first.children)
