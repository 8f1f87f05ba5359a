"""`report: auto` on a box, under the real runners."""

import json
import shlex

import pytest

from gates.errors import GatesError
from tests.project import BIN
from tests.remote.rig import contents, rules

RUNNER = {"path": [str(BIN)]}
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q"  # the plugins here take longer to load than the tests
NODE_TESTS = """
    const test = require("node:test");
    test("adds", () => {});
    test("wraps", () => require("assert").equal(1, 2));
"""


def auto(run, **more):
    return {"run": run, "report": "auto", **more}


def writing(*cases):
    """A quick stand-in for a runner that leaves this report."""
    report = shlex.quote(f"<testsuite>{''.join(cases)}</testsuite>")
    return f'mkdir -p "$GATES_OWNER_REPORTS"; echo {report} > "$GATES_OWNER_REPORTS/1.xml"'


def test_the_entry_that_init_writes_runs_pytest_behind_make(rig):
    rig.project.write("Makefile", f"test:\n\t{PYTEST}\n")
    rig.project.write("test_cart.py", "def test_adds(): pass\ndef test_wraps(): assert 1 == 2\n")
    rig.project.commit()
    rig.project.gates("init")
    written = rig.project.read("catalog.yaml")
    assert "report: auto" in written
    remote = {"runners": {"box": rig.runner(**RUNNER)}, "jobs": {"e2e": {"runner": "box", "run": "test"}}}
    rig.project.write("catalog.yaml", f"{written}\nremote: {json.dumps(remote)}\n")
    ran = rig.attempt(expect_red=["test_cart.py::test_wraps"], expect_green=["test_adds"])["run"]
    assert ran.note == "1 failed, 1 passed"
    assert not [path for path in contents(rig.workdir) if path.endswith((".cjs", ".xml"))]


def test_node_gets_the_verdict_that_it_gets_here(rig):
    rig.project.write("cart.test.js", NODE_TESTS)
    rig.job(auto("node --test || true"), RUNNER)
    here, there = rig.project.results("run", "suite", expect=1)["suite"], rig.attempt("failed")["run"]
    assert there.note == here["note"] == "1 failed, 1 passed"
    assert [f.message for f in there.findings] == [f["message"] for f in here["findings"]]
    rig.attempt(expect_red=["wraps"], expect_green=["adds"])


def test_the_boxs_own_variables_stay_unless_the_entry_replaces_them(rig):
    rig.project.write(
        "test_cart.py", "import of_the_box\ndef test_adds(): pass\ndef test_wraps(): assert 0\n"
    )
    rig.project.write("cart.test.js", "require('node:test')('a', () => require('assert')(global.preloaded))")
    (rig.side / "of_the_box.py").touch()
    (rig.side / "preload.js").write_text("global.preloaded = true")
    rig.login(
        f"export PYTHONPATH={rig.side} PYTEST_ADDOPTS='-k adds' NODE_OPTIONS='-r {rig.side}/preload.js'"
    )
    rig.job(auto(f"{PYTEST}; node --test"), RUNNER)
    assert rig.attempt()["run"].note == "2 passed"
    rig.job(auto('echo "$PYTHONPATH"', env={"PYTHONPATH": "src"}))
    rig.attempt("inconclusive")
    assert rig.out.endswith("/reporters:src\n")


def test_no_tests_or_an_earlier_report_is_never_green(rig):
    passing = writing('<testcase name="a"/>')
    rig.job(auto(passing))
    rig.attempt()
    cut_short = f'{passing}; touch "$GATES_OWNER_REPORTS/2.xml"'
    for run, rule in [
        ("true", "report:missing"),
        (writing(), "report:no-tests"),
        (cut_short, "report:missing"),
    ]:
        rig.job(auto(run))
        assert rules(rig.attempt("inconclusive")["run"]) == [rule]


def test_a_prerequisites_report_does_not_vouch_for_the_suite(rig):
    rig.job(auto("true", needs=["unit"]), commands={"unit": auto(writing('<testcase name="a"/>'))})
    assert rules(rig.attempt("inconclusive")["run"]) == ["report:missing"]


def test_a_pass_without_a_report_is_not_reused_once_one_is_asked_for(rig):
    rig.project.write("input", "")
    rig.project.write(".gitignore", "catalog.yaml\n")
    unit = {"run": "true", "cache": True, "inputs": ["input"]}
    rig.job(commands={"unit": unit}, build="unit")
    rig.attempt()
    rig.job(commands={"unit": {**unit, "report": "auto"}}, build="unit")
    assert rules(rig.attempt("inconclusive")["build"]) == ["report:missing"]


def test_tests_of_one_name_are_numbered_in_the_order_of_their_reports(rig):
    red = '<testsuite><testcase name="a"><failure message="assert 1 == 2"/></testcase></testsuite>'
    script = writing('<testcase name="a"/>') + '; cd "$GATES_OWNER_REPORTS"\n'
    script += f"for n in $(seq 10 20); do cp 1.xml $n.xml; done; echo '{red}' > 21.xml"
    rig.job(auto(script))
    rig.attempt(expect_red=["a #13"])


def test_a_red_test_has_its_place_in_this_checkout(rig):
    rig.project.write("app/test_cart.py", "def test_adds(): pass\ndef test_wraps(): assert 1 == 2\n")
    rig.job(auto(f"{PYTEST} --tb=native", cwd="app"), RUNNER)  # its tracebacks have the box's whole paths
    for order in ({}, {"expect_green": ["test_adds"]}):
        finding = rig.attempt("failed", **order)["run"].findings[-1]
        assert (finding.path, finding.line) == ("app/test_cart.py", 2)


def test_another_entry_gets_no_reporters(rig):
    rig.job('echo "${GATES_OWNER_REPORTS-}${NODE_OPTIONS-}"; find .. -name "*.cjs"')
    rig.attempt()
    assert rig.out == "\n"


def test_a_probe_has_no_report(rig):
    rig.job(runner={"probe": "health"}, commands={"health": auto("true")})
    with pytest.raises(GatesError, match="because it has `report`"):
        rig.attempt()


def test_a_jobs_report_globs_are_not_passed_over(rig):
    rig.job(auto("true"), report=["junit.xml"])
    with pytest.raises(GatesError, match="`suite` has `report: auto`; keep one"):
        rig.attempt()
