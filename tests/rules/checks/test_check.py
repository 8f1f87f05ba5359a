import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates.errors import Inconclusive, InputError
from gates.rules.checks import astgrep, budget, check
from gates.rules.checks.literals import LiteralSearch
from gates.rules.checks.patterns import Pattern
from gates.rules.checks.source import Source
from gates.rules.model import Project
from tests.project import REPOSITORY

ALLOW = "gates-allow"


def write_rule(project, block):
    block = block if isinstance(block, str) else json.dumps({"files": "src/**", **block})
    project.write("rules/a.md", f"### R-1 Keep it tidy\n\nMess spreads.\n\n```gate\n{block}\n```\n".encode())


def judge(project, block, changed=None, **files):
    write_rule(project, block)
    for name, content in files.items():
        project.write(f"src/{name}.py", content if isinstance(content, bytes) else content.encode())
    report = check.run(Project(project.root), changed)
    found = [(f.rule, f.path, f.line) for result in report.results for f in result.findings]
    return report.verdict, found


def failing(*lines, name="a"):
    return "failed", [("R-1", f"src/{name}.py", line) for line in lines]


PASSED = "passed", []


@pytest.mark.parametrize(
    ("block", "text", "expected"),
    [
        ({"forbid": r"\beval\("}, "literal_eval(x)\neval(x); eval(y)\n", failing(2)),
        ({"forbid": r"^\s*print\("}, "x\n\n\n  print(1)\n", failing(4)),
        ({"forbid": r"except:\s*pass"}, "x\nexcept:\n  pass\n", failing(2)),
        ({"forbid": "(?i)todo"}, "x\nToDo\n", failing(2)),
        ({"forbid_text": ['?? ""', "f(1)"]}, 'f1\nf(1)\nx ?? ""\n', failing(2, 3)),
        ({"forbid": ["a", "b"]}, "b\nc\na\n", failing(1, 3)),
        ({"require": "^# Licence"}, "x\n# Licence\n", PASSED),
        ({"require": "^# Licence"}, "", failing(1)),
        ({"when": "A", "require": "B", "within": 2}, "A\n\nB\n", PASSED),
        ({"when": "A", "require": "B", "within": 2}, "A\n\n\nB\n", failing(1)),
        ({"when": "A", "require": "B", "within": 2}, "A B\nx\nA", failing(3)),
        ({"when": "A", "require": "B", "within": 0}, "A\nB A\n", failing(1)),
        ({"when": "A", "require": "B", "within": 0, "before": 1}, "B\nA\nA\n", failing(3)),
        ({"when": "A", "require": "B"}, "B\n\n\nA", PASSED),
        ({"each": "^def ", "require": "B"}, "def a\nB\ndef b\ndef c\nB", failing(3)),
        ({"each": "^def ", "when": "A", "require": "B", "within": 9}, "def a\nA\ndef b\nB", failing(2)),
        ({"verbatim": "a.b (c)\n  d\n"}, "x a.b (c)\r\n  d!", PASSED),
        ({"verbatim": "Keep it tidy", "files": "**"}, "x", ("failed", [("R-1", "rules/a.md", 6)])),
        ({"uniform": r"v=(\d)"}, "v=2\nv=1\nv=1\n", failing(1)),
        ({"uniform": r"v=(\d)", "equals": "2"}, "v=2\nv=1\nv=1\n", failing(2, 3)),
        ({"uniform": r"v=(\d)"}, "x", ("inconclusive", [("check:no-subject", "rules/a.md", 6)])),
        ({"each": "^def ", "require": "B"}, "x", ("inconclusive", [("check:no-subject", "rules/a.md", 6)])),
        ({"ast": "print($A)", "language": "python"}, "# print(1)\nprint(\n2)\n", failing(2)),
        (
            {"ast": "print($A)", "files": "**/*.py"},
            "print = ) $ (",
            ("inconclusive", [("check:unjudged", "src/a.py", 1)]),
        ),
    ],
)
def test_each_kind_of_check(project, block, text, expected):
    assert judge(project, block, a=text) == expected


def test_a_finding_gives_the_rule_its_reason_and_the_line(project):
    write_rule(project, {"forbid": "mess", "severity": "low"})
    project.write("src/a.py", "x = 1\ny = mess()\n")
    shown = project.gates("rules", "check", "--sarif", "out.sarif", expect=1).stdout
    assert (
        "src/a.py:2: Keep it tidy\n    Mess spreads.\n    > y = mess()\n    `mess` is forbidden [R-1]"
        in shown
    )
    (result,) = json.loads(project.read("out.sarif"))["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("R-1", "note")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_no_encoding_hides_a_match(project, encoding, ending):
    text = "bad\ncafé\nbad\n".replace("\n", ending).encode(encoding)
    assert judge(project, {"forbid": "^bad$"}, a=text) == failing(1, 3)
    known = encoding in ("utf-8-sig", "utf-16", "utf-32")
    assert judge(project, {"forbid": "café"})[0] == ("failed" if known else "inconclusive")
    for kind in ("require", "verbatim"):
        is_judged = known and (encoding, kind) != ("utf-32", "require")  # UTF-32 is searched as a binary file
        assert judge(project, {kind: "café"})[0] == ("passed" if is_judged else "inconclusive")


def test_a_binary_file_is_searched(project):
    assert judge(project, {"forbid": "secret"}, a=bytes(range(256)) + b"secret")[0] == "failed"


@pytest.mark.parametrize(
    ("block", "rule"),
    [
        ({"forbid": "evl", "bad": "eval"}, "example:bad-passes"),
        ({"forbid": "eval", "good": "literal_eval"}, "example:good-fails"),
        ({"verbatim": "x", "bad": "x"}, "example:bad-passes"),
        ({"ast": "eval()", "language": "py", "bad": "eval(1)"}, "example:bad-passes"),
        ({"require": "y*"}, "check:cannot-fail"),
    ],
)
def test_a_check_that_cannot_be_trusted_is_reported(project, block, rule):
    assert judge(project, block, a="x") == ("failed", [(rule, "rules/a.md", 6)])


@pytest.mark.parametrize("files", ["lib/**", ["src/**", "lib/**"], ["src/**", "!src/a.py"]])
@pytest.mark.parametrize("changed", [None, ["README.md"]])
def test_a_glob_that_matches_nothing_is_inconclusive(project, files, changed):
    outcome = judge(project, {"forbid": "y", "files": files}, changed, a="x")
    assert outcome == ("inconclusive", [("check:no-files", "rules/a.md", 6)])


def test_no_rules_or_no_checks_are_inconclusive(project):
    assert project.results("rules", "check", expect=3)["rules check"]["verdict"] == "inconclusive"
    project.write("rules/a.md", "## R-1 Only words\n")
    assert "inconclusive: no rule has a check" in project.gates("rules", "check", expect=3).stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"bad  # {ALLOW} R-1: it is a fixture\n", []),
        (f"<!-- {ALLOW} R-1 a fixture -->\nbad\nbad\n", [("R-1", 3)]),
        (f"x  # {ALLOW} R-1: wrong line\nbad\n", [("R-1", 2), ("waiver:unused", 1)]),
        (f"bad /* {ALLOW} R-1 */\n", [("R-1", 1), ("waiver:no-reason", 1)]),
        (f"bad  # {ALLOW} R-2: why\n", [("R-1", 1), ("waiver:unknown-rule", 1)]),
        (f"bad  # {ALLOW} because\n", [("R-1", 1), ("waiver:unknown-rule", 1)]),
    ],
)
def test_waivers(project, text, expected):
    assert [(rule, line) for rule, _, line in judge(project, {"forbid": "bad"}, a=text)[1]] == expected


def test_waivers_of_a_whole_file_and_of_a_value(project):
    assert judge(project, {"require": "Licence"}, a=f"x\n# {ALLOW} R-1: generated\n") == PASSED
    assert judge(project, {"uniform": r"v=(\d)"}, a=f"v=1 # {ALLOW} R-1: the old API\nv=2\n") == PASSED


def test_a_change_narrows_per_file_checks_only(project):
    assert judge(project, {"forbid": "bad"}, ["src/b.py"], a="bad", b="bad") == failing(1, name="b")
    assert len(judge(project, {"forbid": "bad"}, ["rules/a.md"])[1]) == 2
    assert not check.run(Project(project.root), ["README.md"]).results[0].needed
    assert judge(project, {"uniform": r"v=(\d)"}, ["src/b.py"], a="v=1", b="v=2") == failing(1, name="b")
    assert judge(project, {"verbatim": "hello"}, ["src/deleted.py"])[0] == "failed"


@pytest.mark.parametrize("in_thread", [False, True])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_endless_backtracking_is_inconclusive(project, monkeypatch, in_thread):
    monkeypatch.setattr(budget, "BASE_SECONDS", 0.05)
    files = {f"f{number}": "a" * 60 + "!" for number in range(400)}

    def run():
        return judge(project, {"forbid": "^(a+)+$"}, **files)

    with ThreadPoolExecutor() as pool:
        verdict, found = pool.submit(run).result() if in_thread else run()
    assert (verdict, {rule for rule, _, _ in found}) == ("inconclusive", {"check:unjudged"})


def test_ast_grep_finds_a_structure_and_names_a_bad_rule(project):
    block = {"ast": "print($A)", "language": "python", "bad": "print(1)"}
    assert judge(project, block, a="\u00e9 = 1\r\nprint(2)  # ast-grep-ignore\n") == failing(2)
    assert judge(project, block, a="def (: print")[0] == "inconclusive"
    with pytest.raises(InputError, match=r"ast-grep rejects .*nonsense"):
        judge(project, {"ast": {"kind": "nonsense"}, "language": "python"})


def test_a_slow_structural_check_is_inconclusive_and_the_others_are_judged(project, monkeypatch):
    monkeypatch.setattr(budget, "BASE_SECONDS", 0.2)
    rule = {"kind": "integer"}
    for _ in range(8):
        rule = {"kind": "list", "has": {**rule, "stopBy": "end"}}
    project.write("rules/b.md", "## B-1 x\n```gate\nfiles: src\nforbid: x\n```\n")
    found = judge(project, {"ast": rule, "language": "python"}, a="[" * 90 + "x" + "]" * 90)[1]
    assert found == [("check:unjudged", "src/a.py", None), ("B-1", "src/a.py", 1)]


def test_without_ast_grep_a_remembered_check_is_no_pass(project, monkeypatch):
    block = {"ast": "print($A)", "language": "python"}
    assert judge(project, block, a="x") == PASSED
    monkeypatch.setattr(astgrep, "_command", str)
    with pytest.raises(Inconclusive, match=r"needs ast-grep.*nox-gates\[rules\]"):
        judge(project, block)


def test_every_worker_reports_and_a_dead_one_is_no_pass(project, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 3)
    assert len(judge(project, {"forbid": "bad"}, **{f"f{number}": "bad" for number in range(500)})[1]) == 500
    work = budget._work
    monkeypatch.setattr(budget, "_work", lambda job, n, time: os._exit(1) if n else work(job, n, time))
    with pytest.raises(Inconclusive):
        judge(project, {"forbid": "other"})


def test_an_oversized_file_is_inconclusive(project, monkeypatch):
    monkeypatch.setattr("gates.rules.checks.source.MAX_BYTES", 3)
    assert judge(project, {"forbid": "bad"}, a="long")[0] == "inconclusive"


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("files: a\nforbid: '(x'", r"a.md:7:9: `\(x` is not a regular expression: missing \)"),
        ("files: a\nforbid: '[[:alpha:]]'", "a.md:7:9: .* not a regular expression"),
        ('files: a\nforbid: "\\bx"', "a.md:7:9: .*backspace"),
        ("files: a\nforbid: |\n  x", "a.md:7:9: .*line break"),
        ("files: a\nforbid: a\xa0b", "a.md:7:10: .*no-break space"),
        ("files: a\nforbid: \u2018ab\u2019", "a.md:7:9: curly quotes"),
        ("files: a\nforbids: x", "a.md:7:1: unknown key `forbids`; did you mean `forbid`"),
        ("files: a\nforbid: #x", "a.md:7:1: `forbid` is empty"),
        ("files: a\nforbid: []", "a.md:7:1: `forbid` is empty"),
        ("forbid: x", "a.md:6:1: this check has no `files`"),
        ("files: a", "a.md:6:1: `files` has no effect alone"),
        ("files: a\nwhen: x\nforbid: y", "a.md:7:1: `when` has no effect alone"),
        ("files: a\nforbid: x\nrequire: y", "a.md:8:1: a block holds one check"),
        ("files: a\nuniform: x", r"a.md:7:10: `uniform` needs one \(group\)"),
        ("files: a.py\nast: {kind: nonsense}", "a.md:7:1: ast-grep rejects"),
        ("files: a.py\nast: print($A", "a.md:7:1: .* is not whole python"),
        ("files: a.ts\nast: {any: [{pattern: 'if ($A {'}]}", "a.md:7:1: .* is not whole typescript"),
        ("files: a.py\nast: 'class Test$NAME: $$$'", "a.md:7:1: .* a whole name and never for a part"),
        ("files: a.ts\nast: use$HOOK($$$)", "a.md:7:1: .* does not match even"),
        ("files: a\nrequire_file: '{steem}.py'", "a.md:7:16: unknown placeholder .* `stem`"),
        ("files: a\nrequire_change: b\nignore: comments", "a.md:8:1: `ignore` has no effect alone"),
        ("files: a\nforbid_text: \u201cab\u201d", "a.md:7:14: curly quotes"),
        ("files: a\nforbid: /eval/i", "a.md:7:1: the slashes"),
        ("files: a.py\nast: x\nlanguage: cobol", "a.md:7:1: ast-grep has no language"),
        ("files: '{layout.app}/**'\nforbid: x", "a.md:6:9: unknown placeholder"),
        ("files: [a\nforbid: x", "a.md:[67]:"),
        ("", "a.md:6:1: a `gate` block is a mapping"),
    ],
)
def test_a_malformed_block_is_placed(project, block, message):
    with pytest.raises(InputError, match=message):
        judge(project, block)


ATOMS = [
    "abc",
    "ab",
    "bca",
    "c",
    " ",
    r"\b",
    "^",
    "$",
    r"\s",
    ".",
    "[ab]",
    r"\n",
    "K",
    "é",
    "(?<!a)",
    "(?!abc)",
]
WRAPS = ["(?:{})?", "(?:{})+", "({}){{2}}", "(?i:{})", "(?={})", "(?:{})*?", "(?>{})", "(?:{}){{3}}"]
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=4).map("".join)
        | st.builds("(?:{}|{})".format, inner, inner)
        | st.builds(str.format, st.sampled_from(WRAPS), inner)
    ),
    max_leaves=6,
)
TEXTS = st.lists(
    st.sampled_from(["abc", "ABC", "a", "b", "c", " ", "\n", "\r\n", "é", "\u212a"]), max_size=12
)


@settings(max_examples=1500)
@given(
    st.sampled_from(["", "(?i)", r"^\s*", r"(?i)^[ \t]+", r"^\s*c|", r"^\s*abc|^\s*"]),
    EXPRESSIONS,
    TEXTS.map("".join),
)
def test_the_shortcuts_never_change_a_match(flag, expression, text):
    pattern, source = Pattern(flag + expression), Source("a", text.encode())
    is_possible = pattern.is_possible(LiteralSearch(pattern.literals).found_in(source.data))
    found = [match.span() for match in pattern.matches(source)] if is_possible else []
    assert found == [match.span() for match in re.finditer(flag + expression, source.text, re.MULTILINE)]


def test_the_demo_blocks_a_commit_in_the_rules_own_words(project):
    done = project.run(sys.executable, REPOSITORY / "examples" / "demo", "rules", expect=0)
    shown = done.stdout + done.stderr
    assert re.search(r"src/shop/auth.py:\d+: Values reach SQL as parameters, never as text", shown)


def test_the_shop_and_this_project_keep_their_rules(shop):
    assert shop.results("run", "rules", "trace").keys() == {"rules", "trace"}
    assert shop.gates("rules", "check", cwd=REPOSITORY).returncode == 0


@pytest.mark.parametrize(
    ("block", "verdict"),
    [
        ({"when": "updte", "require": "B"}, "inconclusive"),
        ({"when": "delete", "require": "B", "bad": "delete"}, "passed"),
        ({"each": "^function ", "when": "update", "require": "B"}, "inconclusive"),
        ({"each": "^def ", "when": "update", "require": "B"}, "passed"),
    ],
)
def test_a_trigger_that_matches_nowhere_is_no_pass(project, block, verdict):
    assert judge(project, block, a="def a\nupdate B")[0] == verdict


def test_a_waiver_in_a_file_that_no_check_covers_is_unused(project):
    project.write("lib/moved.py", f"bad  # {ALLOW} R-1: why\nbad  # {ALLOW} OTHER-1: another project's\n")
    expected = "failed", [("waiver:unused", "lib/moved.py", 1)]
    assert judge(project, {"forbid": "bad"}, a="x") == expected
    assert judge(project, {"forbid": "bad"}, ["lib/moved.py"]) == expected
    assert judge(project, {"forbid": "bad"}, ["src/a.py"]) == PASSED


@pytest.mark.parametrize(
    ("language", "pattern"),
    [
        ("python", "def $F($$$ARGS): $$$"),
        ("typescript", "try { $$$ } catch ($E) {}"),
        ("java", "System.out.println($A)"),
        ("go", "panic($A)"),
        ("rust", "$A.unwrap()"),
        ("c", "gets($A);"),
        ("ruby", "puts $A"),
        ("php", "eval($A)"),
    ],
)
def test_a_sound_structural_pattern_needs_no_example(project, language, pattern):
    assert judge(project, {"ast": pattern, "language": language}, a="") == PASSED


@pytest.mark.parametrize("mark", ["yaml", "", "gaet"])
def test_a_check_in_another_kind_of_block_is_refused(project, mark):
    project.write("rules/b.md", f"## B-1 x\n\n```{mark}\nfiles: src\nforbid: x\n```\n")
    with pytest.raises(InputError, match=r"b\.md:3:1: this block holds a check that would never run"):
        judge(project, {"forbid": "y"}, a="x")
