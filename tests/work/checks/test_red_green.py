"""The verdicts of a test-first loop, without processes."""

from gates.formats.junit import Case
from gates.proof.runners.suites import SuiteRun
from gates.proof.verdicts.red import ProjectFiles
from gates.work.checks.red_green import green_gate, red_gate

SOURCES = ProjectFiles(["src/calc.py", "tests/test_calc.py"], ["tests/**"])


def run(**outcomes):
    return SuiteRun({test: Case(test, outcome) for test, outcome in outcomes.items()})


def test_the_red_and_green_gates_of_a_loop():
    before, red = run(a="passed"), run(a="passed", b="assertion")
    assert red_gate(before, red, SOURCES).context == {"red": ["b"]}
    assert red_gate(before, run(a="passed", b="passed"), SOURCES).verdict == "failed"
    assert red_gate(red, red, SOURCES).verdict == "failed"
    assert red_gate(before, SuiteRun(fault="no report"), SOURCES).verdict == "inconclusive"
    assert green_gate(red, run(a="passed", b="passed"), ["b"]).verdict == "passed"
    for now in (red, run(b="passed"), run(a="skipped", b="passed"), run(a="assertion", b="passed")):
        assert green_gate(red, now, ["b"]).verdict == "failed"
