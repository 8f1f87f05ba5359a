"""Comments, types, layout and a version number are no behaviour. All else is."""

import pytest

from gates.proof.syntax.sameness import same_behaviour

SAME = [
    ("py", "def f(a):\n  return 'x'", '# c\ndef f(\n    a,\n):\n    """Doc."""\n    return ("x")\r\n'),
    ("py", "def f(a, b=1): return a", "from typing import Any\ndef f(a: Any, b: int = 1) -> Any: return a"),
    ("py", "x = f(y)", "from .kinds import K\nfrom typing import cast\nx: K = cast(K, f(y))"),
    ("py", "", "import typing as t\nT = t.TypeVar('T')\nif t.TYPE_CHECKING:\n    import a\n"),
    ("py", "x = y", "import typing as t\nfrom typing import cast as c\nx = t.cast(int, c(int, y))"),
    ("py", "Pair = tuple[int, int]", "Pair = tuple[int, str] | None"),
    ("py", "import b, a\na.x(b)", "import a\nimport b\na.x(b)"),
    ("py", "__version__ = '1.0'\nVERSION = (1, 0)", "__version__ = '1.1rc1'\nVERSION = (1, 1)"),
    ("py", "def f[T](a: T): return a", "def f[U](a: U) -> U:\n    return a  # newer than our Python"),
    (
        "js",
        "const f = a => { if (a) return 'x' }",
        '/** Doc */\nconst f = (a) => {\n  if (a) {\n    return "x";\n  }\n};',
    ),
    ("js", "f({ 'a': 1, b: [2] })", "\ufefff({\r\n  a: 1,\r\n  b: [2,],\r\n});"),
    ("ts", "export function f(a, b) { return a }", "export function f<T>(a: T, b?: 1): T { return a! as T }"),
    ("ts", "import { a } from 'a'; a()", "import { type B, C, a } from 'a'; import type D from 'd'; a<C>()"),
    (
        "ts",
        "",
        "export interface A { a: 1 }\nexport type B = A;\ndeclare const c: B;\nexport type { D } from 'd';",
    ),
    (
        "ts",
        "class A { x = 1; f() {} }",
        "abstract class A implements B { private readonly x: 1 = 1; f(): void {} }",
    ),
    ("ts", "export const version = '1.0.0'", "export const version = '1.1.0'"),
    ("tsx", "const a = <p>Hello you</p>", "const a = (\n  <p>\n    Hello you\n  </p>\n);"),
]
DIFFERENT = [
    ("py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
    ("py", "from .a import b", "from .a import b, c"),
    ("py", "import a", "import a\nimport patches"),
    ("py", "@dataclass\nclass A:\n    x: int", "@dataclass\nclass A:\n    x: int\n    y: int"),
    ("py", "PROTOCOL_VERSION = '1.0'", "PROTOCOL_VERSION = '2.0'"),
    ("py", "Mode = MODES['safe']", "Mode = MODES['fast']"),
    ("py", "Rights = READ | WRITE", "Rights = READ | ADMIN"),
    ("py", "a = (", "a =  ("),
    ("js", "x = (a + b) * c", "x = a + b * c"),
    ("js", "function f() { return a }", "function f() { return\na }"),
    ("js", "if (a) { b(); c() }", "if (a) b(); c()"),
    ("js", "const [a] = x", "const [, a] = x"),
    ("js", "f(a)", "f('a')"),
    ("js", "x = `a b`", "x = `a  b`"),
    ("js", "x = (a?.b).c", "x = a?.b.c"),
    ("js", "for (a;;) {}", "for (;;a) {}"),
    ("js", "import a from 'a'; a()", "import a from 'b'; a()"),
    ("js", "", "import './patch'"),
    ("ts", "class A { constructor(x) {} }", "class A { constructor(private x) {} }"),
    ("ts", "enum A { B }", "enum A { C, B }"),
    ("go", "a", "a "),
]

# Each of these looks like a type, and runs.
DIFFERENT += [
    ("py", source % "admin", source % "anyone")
    for source in (
        "def f(user: Annotated[User, Depends(%s)]): return user",
        "def f(*, user: t.Annotated[User, Depends(%s)] = None): return user",
        "def f() -> Annotated[User, Shown(%s)]: return 1",
        "def f[T](user: Annotated[T, Depends(%s)]): return user",
        "class A(Model):\n    user: Annotated[User, Checked(%s)]",
        "class A(Model):\n    user: Annotated[User, Checked(%s)] = None",
        "class A(TypedDict):\n    user: Annotated[User, Checked(%s)]",
        "Who: TypeAlias = Annotated[User, Depends(%s)]",
        "type Who = Annotated[User, Depends(%s)]",
        "from sqlalchemy import cast\nx = cast(%s, Text)",
        "import typing\nimport sqlalchemy as t\nx = t.cast(%s, Text)",
    )
]


@pytest.mark.parametrize(("suffix", "old", "new"), SAME)
def test_the_same(suffix, old, new):
    assert same_behaviour(f"a.{suffix}", old.encode(), new.encode())


@pytest.mark.parametrize(("suffix", "old", "new"), DIFFERENT)
def test_different(suffix, old, new):
    assert not same_behaviour(f"a.{suffix}", old.encode(), new.encode())
