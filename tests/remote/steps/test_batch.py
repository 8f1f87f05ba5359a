import pytest

from gates.findings import Result
from gates.remote.steps import batch


@pytest.fixture
def expecting_green(tmp_path):
    report = tmp_path / "junit.xml"
    report.write_text(
        '<testsuite><testcase classname="tests.test_net.Hosts" name="test_ip[::1]"/>'
        '<testcase classname="" name="tests.test_broken"/></testsuite>'
    )
    ran = Result("run", "passed", exit_status=0)
    return lambda name: batch.judge(ran, report, (), [name], lambda case: (None, None))


def test_a_pytest_id_may_hold_its_separator_in_a_parameter(expecting_green):
    assert expecting_green("tests/test_net.py::Hosts::test_ip[::1]").verdict == "passed"


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("test_ip", "did you mean `test_ip[::1]`?"),
        ("tests/test_net.py::Hosts::test_ip", "did you mean `tests.test_net.Hosts::test_ip[::1]`?"),
        ("test_red", "no test `test_red` ran"),
    ],
)
def test_only_a_near_name_is_suggested(expecting_green, name, ending):
    assert expecting_green(name).findings[0].message.endswith(ending)
