from gates.findings import Result
from gates.remote.steps import batch


def test_a_pytest_id_may_hold_its_separator_in_a_parameter(tmp_path):
    report = tmp_path / "junit.xml"
    report.write_text(
        '<testsuite><testcase classname="tests.test_net.Hosts" name="test_ip[::1]"/></testsuite>'
    )
    ran = Result("run", "passed", exit_status=0)
    assert batch.judge(ran, report, (), ["tests/test_net.py::Hosts::test_ip[::1]"]).verdict == "passed"
