"""Which break each changed line gets."""

import ast
import inspect
import json

import pytest

from gates.proof.breaks import finding
from gates.proof.syntax import trees
from tests.project import REPOSITORY

F = "def f(a):\n    return a"
TRY = "def f(a):\n    try:\n        return a()\n    except KeyError:\n        pass"
CRASH, THROW = "raise SystemError", "throw new Error();"


def breaks(suffix, old, new):
    path = f"a.{suffix}"
    return [found.after for found in finding.of_change({path: old.encode()}, {path: new.encode()})]


@pytest.mark.parametrize(
    ("suffix", "old", "new", "expected"),
    [
        ("py", "", "x = 'é' + b\r\n", ["x = 'é' - b"]),
        ("py", "", "if a is not None:\n    save(a)", ["if a is None:", "pass"]),
        ("py", "", "if a not in b:\n    raise Bad(1 + 2)", ["if a in b:", "pass"]),
        ("py", "x = a < 9", "x = a <= 9", ["x = a < 9"]),
        ("py", "x = f(\n    a,\n)", "x = f(\n    a,\n    limit=3,\n)", ["limit=3 + 1,"]),
        (
            "py",
            "def f(a=1):\n    return a + 1",
            "def f(a: int = 1, b=2):\n    return (a + 1)",
            ["def f(a: int = 1, b=2 + 1):"],
        ),
        ("py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()", ["pass"]),
        ("py", "", "if a > 1:\n    self.log.debug('%d', a + 1)\nwarnings.warn('old')\n__all__ = ['a']", []),
        ("py", "x = (a + b) * c", "x = a + b * c", ["x = a + b / c"]),
        ("py", "", "self.log.append(entry)", ["pass"]),
        ("py", "", "Pair = tuple[int, int]\nMode = MODES['safe']", ["Mode = None"]),
        (
            "py",
            "class A(B):\n    x: int",
            "class A(B):\n    x: Of[int, Over(0)]",
            ["x: Of[int, Over(0 + 1)]"],
        ),
        ("py", F, F.replace("(a)", "(a: Of[int, Needs(b)])"), ["def f(a: Of[int, Needs(None)]):"]),
        ("py", "", "A: TypeAlias = Of[int, Over(0)]\nB: TypeAlias = int", ["A: TypeAlias = None"]),
        ("py", F, f"from functools import cache\n@cache\n{F}", [CRASH]),
        ("py", "", "def hook(a):\n    pass\ndef later(a):\n    raise NotImplementedError", []),
        ("py", F, f"@login_required\n{F}", ["@(lambda function: function)"]),
        ("py", f"@login_required\n{F}", F, [CRASH]),
        ("py", F, F.replace("return a", "return None"), [CRASH]),
        ("py", F.replace(":", ":\n    check(a)"), F, [CRASH]),
        ("py", f"{F}\n    check(a)\ndef g(): pass", f"{F}\ndef g(): pass", [CRASH]),
        ("py", F.replace(":", ":\n    log.info(a)"), F, []),
        ("py", F, F.replace(":", ":\n    log.info(a)"), []),
        ("py", f"def g():\n    return 1\n{F}", F, []),
        ("py", TRY, TRY.replace("KeyError", "Exception"), [CRASH]),
        ("ts", "function f(a) {\n  check(a);\n  return a;\n}", "function f(a) {\n  return a;\n}", [THROW]),
        ("ts", "on(() => {\n  return 1;\n});", "on(() => {\n  return null;\n});", [";", THROW]),
        ("py", "", "if __name__ == '__main__':\n    main()", []),
        (
            "ts",
            "",
            "\ufeffconst f = (a: number): number => a * 3;",
            ["\ufeffconst f = (a: number): number => a / 3;"],
        ),
        ("ts", "", "if (a === b) {\n  throw new Error('x' + a);\n}", ["if (a !== b) {", ";"]),
        ("ts", "let a = b + 1;", "let a: B = (b + 1) as B;\nconsole.log(a + 1);\ntype C = 1;", []),
        ("jsx", "", "const a = <p>{ok ? 1 : 2}</p>;", ["const a = <p>{!(ok) ? 1 : 2}</p>;"]),
    ],
)
def test_a_changed_line_gets_its_most_telling_break(suffix, old, new, expected):
    assert breaks(suffix, old, new) == expected


def test_a_function_that_only_moves_and_a_file_that_is_only_renamed_get_none():
    function, constant = b"def f(a):\n    return a + 1\n", b"LIMIT = 3\n"
    assert finding.of_change({"a.py": function + constant}, {"a.py": constant, "b.py": function}) == []
    assert finding.of_change({"a.py": function + constant}, {"b.py": function + constant}) == []


def test_real_python_takes_every_probe_and_break():
    source = inspect.getsource(json.decoder).encode()
    found = finding.in_file("a.py", source)
    assert len(found) > 200
    compile(finding.probed(source, list(enumerate(found))), "a.py", "exec")
    for each in found[::9]:
        assert ast.dump(ast.parse(finding.broken(source, [each]))) != ast.dump(ast.parse(source))


@pytest.mark.slow
def test_real_javascript_takes_every_probe(project):
    source = (REPOSITORY / "gates/engine/observe/inside/observer.cjs").read_bytes()
    source = b"#!/usr/bin/env node\n" + source + b"\nlet a = 1\na && a++\nif (a) a++; else a--\n"
    found = finding.in_file("a.cjs", source)
    assert len(found) > 200 and all(finding.is_valid(each, source) for each in found[::9])
    probed = finding.probed(source, list(enumerate(found)))
    assert trees.parse("a.cjs", probed)
    project.run("node", project.write("a.cjs", probed), expect=0)
