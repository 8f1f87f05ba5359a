"""`cache: tests` gives the whole suite's verdict, and runs little of it."""

import signal
from xml.etree import ElementTree

import pytest

from tests.engine.reuse.sample import CALC, configure, counts, edit, run, use_python
from tests.project import BIN, eventually

pytestmark = pytest.mark.slow


def test_only_the_tests_that_ran_a_changed_function_run(project):
    project.write(
        "tests/conftest.py", "def pytest_collect_file(file_path):\n    print('collect', file_path.name)\n"
    )
    edit(project, "tests/test_double.py", "test_two()", "test_two(tmp_path)")
    configure(project, "-s")
    assert [counts(project), counts(project)] == [(2, 0), (0, 2)]
    edit(project, "calc.py", "a * 2", "a + a")
    why = project.gates("why", "test").stdout
    assert "tests/test_double.py::test_two: double changed in calc.py" in why
    result = run(project)
    assert result.note == "2 passed; 1 ran, 1 reused"
    assert "test_add.py" not in project.read(result.log)
    cases = ElementTree.parse(result.reports[0]).iter("testcase")
    assert {(case.get("classname"), case.get("name")) for case in cases} == {
        ("tests.test_add", "test_add"),
        ("tests.test_double", "test_two"),
    }


def test_a_comment_starts_no_pytest_but_reaches_a_test_that_reads_the_source(project):
    counts(project)
    project.write("calc.py", "# sums\n" + CALC.replace("a + b", "(a +\n        b)"))
    project.write("README.md", "")
    counts(project)
    edit(project, "calc.py", "# sums", "# products")
    result = run(project)
    assert (result.log, result.note) == (None, "2 passed; 0 ran, 2 reused")
    project.write(
        "tests/test_text.py",
        "import calc, inspect\ndef test_text(): assert 'TODO' not in inspect.getsource(calc)",
    )
    assert run(project).note == "3 passed; 1 ran, 2 reused"
    edit(project, "calc.py", "# products", "# TODO")
    counts(project, "failed")


def test_new_edited_failed_and_deleted_tests(project):
    counts(project)
    project.write("tests/test_add.py", project.read("tests/test_add.py") + "def test_more():\n    assert 0\n")
    assert counts(project, "failed") == (3, 0)
    assert counts(project, "failed") == (2, 1)
    edit(project, "tests/test_add.py", "assert 0", "assert 1")
    assert counts(project) == (2, 1)
    (project.root / "tests/test_add.py").unlink()
    assert run(project).note == "1 passed; 0 ran, 1 reused"


def test_reuse_goes_by_content(project):
    counts(project)
    project.write("calc.py", CALC + "LIMIT = 1\n")
    assert counts(project) == (2, 0)
    project.write("calc.py", CALC.replace("a * 2", "a + a"))
    assert counts(project) == (1, 1)


def test_a_traceback_beside_a_cache_does_not_tie_tests_together(project):
    project.write("memo.py", "import functools\n@functools.cache\ndef get():\n    return len('a')\n")
    tests = """
        import calc, memo, traceback
        def test_error():
            assert memo.get() == 1
            try:
                calc.double(None)
            except TypeError:
                assert "double" in traceback.format_exc()
    """
    project.write("tests/test_error.py", tests)
    counts(project)
    edit(project, "calc.py", "a * 2", "2 * a")
    assert counts(project) == (2, 1)


def test_a_counter_and_a_busy_function_do_not_tie_tests_together(project, newest_python):
    counting = "class Made:\n    count = 0\n    def __init__(self, value):\n        Made.count += 1\n"
    project.write("calc.py", CALC + counting)
    busy = "import calc\ndef test_busy():\n    [calc.Made(calc.double(n)) for n in range(99)]\n"
    project.write("tests/test_busy.py", busy)
    use_python(project, newest_python)
    counts(project)
    edit(project, "calc.py", "a * 2", "a + a")
    assert counts(project) == (2, 1)


def test_a_test_that_needs_an_earlier_one_is_no_false_alarm(project):
    needy = "import calc, sys\ndef test_a(): sys.mark = 1\ndef test_b(): assert sys.mark and calc.double(1)"
    project.write("tests/test_order.py", needy)
    counts(project)
    edit(project, "calc.py", "a * 2", "a + a")
    assert counts(project) == (4, 0)


def test_a_test_that_fails_only_after_another_stays_failed(project):
    spoilt = "import sys\ndef test_a(): sys.mark = 1\ndef test_b(): assert not hasattr(sys, 'mark')"
    project.write("tests/test_order.py", spoilt)
    assert [counts(project, "failed"), counts(project, "failed")] == [(4, 0), (4, 0)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-p xdist.plugin -n 2", (1, 3)),
        ("-k 'two or add'", (1, 1)),
        ("tests/test_add.py tests/test_double.py", (1, 1)),
        ("-p pytest_cov.plugin --cov=calc --cov-fail-under=100", (4, 0)),
        ("--doctest-modules", (2, 3)),
    ],
)
def test_the_users_own_options(project, options, expected):
    project.write("calc.py", CALC + 'def sample():\n    """\n    >>> double(1)\n    2\n    """\n')
    more = """
        import calc, pytest, unittest
        @pytest.mark.asyncio
        async def test_async(): calc.sample()
        class Old(unittest.TestCase):
            def test_old(self): calc.sample()
    """
    project.write("tests/test_more.py", more)
    configure(project, f"-p pytest_asyncio.plugin {options}")
    counts(project)
    edit(project, "calc.py", "a * 2", "a + a")
    assert counts(project) == expected
    edit(project, "calc.py", "a + a", "a + 3")
    counts(project, "failed")


def test_the_rest_of_the_command_still_runs(project):
    configure(project, run="! grep TODO calc.py; python -m pytest -q")
    counts(project)
    project.write("calc.py", CALC + "# fine\n")
    assert counts(project) == (0, 2)
    project.write("calc.py", CALC + "# TODO\n")
    assert run(project).verdict == "failed"


@pytest.mark.parametrize("how", ["CI", "--no-cache"])
def test_a_full_run_reports_what_reuse_would_have_hidden(project, monkeypatch, tmp_path, how):
    outside = (
        f"import ctypes\ndef test_a(): assert ctypes.CDLL(None).access({bytes(tmp_path / 'broken')!r}, 0)"
    )
    project.write("tests/test_outside.py", outside)
    counts(project)
    (tmp_path / "broken").touch()
    if how == "CI":
        monkeypatch.setenv("CI", "true")
    result = run(project, cache="use" if how == "CI" else "refresh")
    assert result.context["tests"] == {"ran": 3, "reused": 0}
    assert "tests:hidden-by-reuse" in [finding.rule for finding in result.findings]
    monkeypatch.delenv("CI", raising=False)
    edit(project, "calc.py", "a * 2", "a + a")
    counts(project, "failed")


def test_why_promises_no_reuse_in_ci(project, monkeypatch):
    monkeypatch.setenv("CI", "true")
    counts(project)
    why = project.gates("why", "test").stdout
    assert why.startswith("test: miss") and "reused" not in why


def test_an_edit_during_the_run_and_an_interrupt_leave_no_record(project, tmp_path):
    started = tmp_path / "started"
    waits = f"""
        import ctypes, time
        C = ctypes.CDLL(None)
        def test_waits():
            C.mkdir({bytes(started)!r}, 0o700)
            while not C.access({bytes(started)!r}, 0): time.sleep(0.01)
    """
    project.write("tests/test_z.py", waits)
    for disturb in (
        lambda run: run.send_signal(signal.SIGINT),
        lambda _: edit(project, "calc.py", "a + b", "0"),
    ):
        with project.start(BIN / "gates", "run", "test") as process:
            eventually(started.exists)
            disturb(process)
            started.rmdir()
            process.communicate()
        assert "no run is recorded" in project.gates("why", "test").stdout


def test_a_django_project(project):
    settings = """
        SECRET_KEY, INSTALLED_APPS = "x", ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
    """
    models = """
        from django.db import models
        class Item(models.Model):
            id = models.AutoField(primary_key=True)
            def price(self):
                return 2 + 1
    """
    tests = """
        from django.template.loader import render_to_string
        from shop.models import Item
        def test_saved(db): assert Item.objects.create().id
        def test_warms_the_template(): render_to_string("item.html")
        def test_shown(): assert render_to_string("item.html", {"item": Item()}) == "3"
    """
    files = {
        "settings.py": settings,
        "shop/__init__.py": "",
        "shop/models.py": models,
        "tests/test_shop.py": tests,
    }
    for name, content in {**files, "shop/templates/item.html": "{{ item.price }}"}.items():
        project.write(name, content)
    configure(project, "-p pytest_django.plugin --ds settings")
    counts(project)
    edit(project, "shop/models.py", "2 + 1", "1 + 2")
    assert counts(project) == (1, 4)
    edit(project, "shop/templates/item.html", "}}", "}}0")
    counts(project, "failed")
