"""What `gates init` makes of the tasks that projects have."""

import ast
import json
import os
import re
import shlex
import sys
import textwrap

import pytest

from gates.catalog import discover
from gates.catalog.discover import launchers, own_files, tools
from gates.catalog.discover.calls import Index
from gates.catalog.discover.model import Task
from gates.catalog.parse import parse

A_TEST = "def test_a():\n    assert True\n"
A_CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
HOOKS = """
    repos:
      - repo: https://example.invalid/hooks
        rev: v1
        hooks:
          - {id: ruff}
          - {id: ruff-format}
          - {id: no-commit-to-branch}
          - {id: slow, stages: [push]}
          - {id: commitlint, stages: [commit-msg]}
      - repo: local
        hooks:
          - {id: types, entry: make types, language: system}
          - {id: gates-pre-commit, entry: gates hook pre-commit, language: system}
"""


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    """`init` asks pytest for its tests, and our own plugins would take most of that time to load."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def proposed(project):
    """The catalog that it gives is always valid."""
    proposal = discover.propose(project.root)
    parse(own_files.catalog(proposal, ["noxfile.py"]).encode(), project.root / "catalog.yaml")
    return proposal


def check_of(proposal):
    return set(proposal.entries["check"]["needs"])


def hooks_of(proposal):
    return {name: keys["hooks"][0] for name, keys in proposal.entries.items() if "hooks" in keys}


def row(proposal, what):
    (found,) = [each for each in proposal.rows if each.what == what]
    return f"{found.status}: {found.detail}"


def scripts(project, folder=".", extra=None, **named):
    named = {name.replace("_", ":"): script for name, script in named.items()}
    project.write(f"{folder}/package.json", json.dumps({"scripts": named, **(extra or {})}))


def workflow(project, *commands, on="pull_request"):
    steps = [each if isinstance(each, dict) else {"run": each} for each in commands]
    project.write(f".github/workflows/{on}.yml", json.dumps({"on": on, "jobs": {"ci": {"steps": steps}}}))


@pytest.mark.parametrize(
    ("command", "tool", "kind"),
    [
        ("uv run --locked --group lint ruff format --check .", "ruff format", "check"),
        ("poetry run python3.12 -W error -m black src", "black", "fix"),
        ("A=1 coverage run --source app -m py.test", "pytest", "test"),
        ("cross-env A=1 nyc --reporter text mocha", "mocha", "test"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest", "test"),
        ("python manage.py makemigrations --check", "django", "check"),
        ("npx prettier@3 -w .", "prettier", "fix"),
        ("jest --watch", "jest", "endless"),
        ("python -m twine upload dist/x", "twine upload", "destructive"),
    ],
)
def test_a_command_is_known_behind_its_launchers(command, tool, kind):
    assert tools.identify(launchers.unwrap(command.split()).words)[:2] == (tool, kind)


def test_pre_commit_keeps_its_hooks_and_no_tool_runs_twice_in_one(project):
    project.write(".pre-commit-config.yaml", HOOKS)
    project.write("Makefile", "SRC = src\nlint:\n\truff check $(SRC)\n\t@codespell\ntypes:\n\tmypy $(SRC)\n")
    proposal = proposed(project)
    assert check_of(proposal) == {"pre-commit", "pre-commit:slow", "lint"}
    assert proposal.entries["pre-commit"]["env"]["SKIP"] == "gates-pre-commit,no-commit-to-branch"
    assert proposal.entries["pre-commit:slow"]["run"].endswith("slow --all-files --hook-stage pre-push")
    assert hooks_of(proposal) == {"lint": "pre-push"}
    assert row(proposal, "make types") == "covered: by pre-commit"
    assert row(proposal, "pre-commit commitlint").startswith("left out")


@pytest.mark.parametrize(
    ("first", "second", "is_repeated"),
    [
        ("pytest test.py", "coverage run --source=app test.py", True),
        ("pytest", "python -m unittest discover -s unit", True),
        ("pytest", "python -m unittest other.test_b.A", False),  # pytest.ini keeps pytest out of there
        ("pytest unloadable", "python -m unittest", True),
        ("python manage.py test other", "nose2 -s other", True),
        ("mocha 'unit/*.js'", "node --test unit", True),
        ("mocha unit", "python -m unittest discover -s unit", False),
    ],
)
def test_a_hook_runs_a_test_file_once_and_check_keeps_both_runners(project, first, second, is_repeated):
    project.write("pytest.ini", "[pytest]\ntestpaths = unit\naddopts = -vv\n")
    project.write("test.py", f"{A_CASE}if __name__ == '__main__':\n    unittest.main()\n")
    project.write("unit/test_a.py", A_CASE)
    project.write("unit/a.test.js", "")
    project.write("other/test_b.py", A_CASE)
    project.write("unloadable/test_c.py", f"import only_in_tox\n{A_CASE}")
    project.write("Makefile", f"test:\n\t{first}\nagain:\n\t{second}\n")
    workflow(project, "make test again")
    proposal = proposed(project)
    assert check_of(proposal) >= {"test", "again"}
    assert "test" in hooks_of(proposal) and ("again" in hooks_of(proposal)) != is_repeated


def test_a_hook_does_not_repeat_the_tests_that_pre_commit_runs(project):
    hook = {"id": "unit", "entry": "python -m unittest", "stages": ["pre-push"]}
    project.write(".pre-commit-config.yaml", json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]}))
    project.write("test_a.py", A_CASE)
    project.write("Makefile", "test:\n\tpytest\n")
    proposal = proposed(project)
    assert check_of(proposal) == {"pre-commit:unit", "test"} and not hooks_of(proposal)


def test_a_hook_does_not_repeat_in_a_member_what_it_runs_from_the_top(project):
    for folder in (".", "api"):
        project.write(f"{folder}/Makefile", "lint:\n\truff check .\ntest:\n\tpytest\n")
    project.write("api/pyproject.toml", "")
    project.write("api/test_a.py", A_TEST)
    proposal = proposed(project)
    assert check_of(proposal) == {"lint", "test", "api:lint", "api:test"}
    assert hooks_of(proposal) == {"lint": "pre-commit", "test": "pre-push", "api:lint": "pre-push"}


def test_a_member_gets_its_tests_unless_pytest_finds_them_from_the_top(project):
    project.write("Makefile", "test:\n\tpytest\n")
    project.write("tests/test_a.py", A_TEST)
    project.write("api/pyproject.toml", "")
    project.write("api/test_b.py", A_TEST)
    assert check_of(proposed(project)) == {"test"}
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    assert check_of(proposed(project)) == {"test", "api:test"}


def test_a_run_of_the_tests_folder_covers_a_bare_run_only_if_that_finds_no_more(project):
    project.write("Makefile", "test:\n\tpytest tests\nall:\n\tpytest\n")
    project.write("tests/test_a.py", A_TEST)
    workflow(project, "make test all")
    assert check_of(proposed(project)) == {"test"}
    project.write("app/test_b.py", A_TEST)
    assert check_of(proposed(project)) == {"test", "all"}


def test_a_chain_runs_whole_and_its_tests_are_proven_alone(project):
    scripts(project, lint="eslint .", test="pnpm lint && tsc && pnpm vitest run", dev="vitest", release="np")
    project.write("pnpm-lock.yaml", "")
    project.write("src/a.spec.ts", "")
    proposal = proposed(project)
    assert check_of(proposal) == {"test"}
    assert proposal.entries["test"]["run"] == "pnpm run test {args}"
    assert proposal.entries["test"]["report"] == "auto"
    assert hooks_of(proposal) == {"lint": "pre-commit", "test": "pre-push"}
    assert proposal.suites == {"test": {"command": "test-alone", "tests": ["**/*.spec.*"]}}
    assert proposal.entries["test-alone"]["run"] == "vitest run {args}"
    assert proposal.entries["dev"]["interactive"] and proposal.entries["release"]["confirm"]


def test_a_build_is_never_taken_apart_and_comes_before_what_ci_runs_after_it(project):
    scripts(project, build="run-s build:*", build_a="rollup -c", build_b="node b.js", test="jest", size="x")
    workflow(project, "npm ci", "npm run build", "npm test")
    proposal = proposed(project)
    assert check_of(proposal) == {"build", "test"}
    assert proposal.entries["test"]["needs"] == ["build"]


def test_the_commands_of_ci_are_taken_or_listed(project):
    project.write("pyproject.toml", "")
    project.write("tests/test_a.py", A_TEST)
    project.write("check.sh", "flake8 app\nmypy app\n")
    lines = (
        "pip install .\nsh check.sh\npytest -m 'not slow' --cov app --junitxml=j.xml\n./smoke --on ${{ x }}"
    )
    workflow(project, lines, {"uses": "some/linter@v1"}, {"run": "pylint app", "continue-on-error": True})
    workflow(project, "bandit app", on="release")
    proposal = proposed(project)
    assert check_of(proposal) == {"flake8", "test"}
    assert proposal.entries["flake8"]["run"] == "sh check.sh"
    assert proposal.entries["test"]["run"] == "python -m pytest -m 'not slow' --junitxml={report} {args}"
    assert proposal.entries["test"]["cache"] == "tests"
    assert not any("inputs" in keys for keys in proposal.entries.values())
    left_out = [each.what for each in proposal.rows if each.status == "left out"]
    assert left_out == ["ci ./smoke --on ${{ x }}", "ci pylint app", "ci some/linter"]


@pytest.mark.parametrize("command", ["nox -s tests-3.12", "./noxfile.py -s tests-$CI", "nox -s 'tests(a=1)'"])
def test_a_session_is_known_whatever_its_variant(command):
    session = Task("nox", "tests", "nox -s tests")
    assert Index([session]).call(shlex.split(command), ".").tasks == [session]


def test_the_tasks_of_a_matrix_count_as_run_by_ci(project):
    scripts(project, size="publint", audit="npm audit")
    job = {"strategy": {"matrix": {"task": ["size"]}}, "steps": [{"run": "npm run ${{ matrix.task }}"}]}
    project.write(".github/workflows/a.yml", json.dumps({"on": "push", "jobs": {"a": job}}))
    assert check_of(proposed(project)) == {"size"}


@pytest.mark.parametrize(
    ("checkout", "check"),
    [
        ({"repository": "other/project"}, {"lint"}),
        ({"repository": "other/project", "path": "other"}, {"lint", "size", "mypy"}),
        ({"repository": "${{ github.event.pull_request.head.repo.full_name }}"}, {"lint", "size", "mypy"}),
    ],
)
def test_what_ci_runs_in_another_repository_is_not_a_check_of_this_one(project, checkout, check):
    scripts(project, lint="eslint .", size="publint")
    elsewhere = {"uses": "actions/checkout@v4", "with": checkout}
    workflow(project, "npm run lint", elsewhere, "npm run size", "mypy app")
    assert check_of(proposed(project)) == check


def test_check_rewrites_nothing_that_the_project_did_not_have_rewritten(project):
    project.write("Makefile", "lint:\n\truff check --fix --unsafe-fixes .\n")
    project.write("a.py", "x = 1\n")
    proposal = proposed(project)
    assert [proposal.entries[name]["run"] for name in check_of(proposal)] == ["ruff check ."]


def test_a_coverage_threshold_stays_in_check(project):
    project.write("Makefile", "test:\n\tpytest\ncover:\n\tcoverage run -m pytest\n\tcoverage report\n")
    workflow(project, "make cover")
    assert check_of(proposed(project)) == {"test"}
    for settings in ("[report]\nfail_under = 90\n", "[run]\nplugins = sets_a_threshold\n"):
        project.write(".coveragerc", settings)
        assert check_of(proposed(project)) == {"cover"}


def test_a_run_that_only_measures_does_not_stand_for_one_that_judges_coverage(project):
    measure = "\tcoverage run -m pytest\n"
    project.write("Makefile", f"test:\n{measure}cover:\n{measure}\tcoverage report\n")
    project.write(".coveragerc", "[report]\nfail_under = 90\n")
    workflow(project, "make test cover")
    assert check_of(proposed(project)) == {"cover"}


def test_the_stubs_do_not_lower_the_projects_coverage(project):
    project.write("Makefile", "test:\n\tpytest --cov=. --cov-fail-under=100\n")
    stub = own_files.stub("tasks.py", proposed(project).tools)
    assert stub.count("  # pragma: no cover\n") == len(ast.parse(stub).body[1:])


def test_tests_that_start_as_a_module_get_a_report_and_a_suite(project):
    project.write("Makefile", "test:\n\tpython -m app.tests\n")
    project.write("app/tests/__main__.py", "unittest.main()")
    project.write("app/tests/test_a.py", A_TEST)
    proposal = proposed(project)
    assert proposal.entries["test"]["report"] == "auto" and proposal.suites


def test_the_stubs_have_the_layout_of_the_projects_import_sorter():
    assert '"""\n\nfrom' in own_files.stub("tasks.py", ["black"])
    assert '"""\nfrom' in own_files.stub("tasks.py", ["reorder-python-imports"])


def test_each_member_of_a_workspace_gets_its_checks(project):
    scripts(project, extra={"workspaces": ["packages/*"]}, test="turbo run test")
    for name, runner in (("a", "vitest run"), ("b", "jest")):
        scripts(project, f"packages/{name}", test=runner, lint="eslint .", start="x")
        project.write(f"packages/{name}/test/x.js", "")
    project.write("api/pyproject.toml", "[dependency-groups]\nqa = ['pytest']\n")
    project.write("api/uv.lock", "")
    project.write("api/tests/test_a.py", A_TEST)
    proposal = proposed(project)
    assert check_of(proposal) == {"a:test", "a:lint", "b:test", "b:lint", "api:test"}
    assert proposal.entries["api:test"]["run"].startswith("uv run --locked --group qa python -m pytest")
    assert proposal.entries["b:test"]["cwd"] == "packages/b"
    assert proposal.suites["b:test"]["tests"] == ["packages/b/test/**"]


def test_a_formatter_gets_a_check_unless_the_code_would_fail_it(project):
    project.write("Makefile", "lint:\n\truff check\nformat:\n\truff format .\n")
    project.write("a.py", "x = 1\n")
    assert check_of(proposed(project)) == {"lint", "format-check"}
    project.write("a.py", "x=1\n")
    assert row(proposed(project), "ruff format --check .").endswith("it fails today")


def test_tests_without_a_report_or_a_suite_are_named(project):
    project.write("go.mod", "")
    notes = proposed(project).notes
    assert "`test` gives no test report" in notes[0] and "no `prove` suite: go test" in notes[1]


@pytest.mark.parametrize(
    ("settings", "excluded"),
    [("[flake8]\nextend-exclude = docs, # old\n  a", "docs,a,.venv"), ("[flake8]\n", ".venv")],
)
def test_flake8_never_lints_installed_packages(project, settings, excluded):
    project.write("a.py", "")
    project.write("setup.cfg", settings)
    assert proposed(project).entries["lint"]["run"].startswith(f"flake8 --extend-exclude={excluded},")
    workflow(project, "pip install flake8", "python -m flake8 --exclude=build .")
    assert f" flake8 --extend-exclude={excluded}," in proposed(project).entries["flake8"]["run"]


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"manage.py": "DJANGO_SETTINGS_MODULE"}, "python manage.py runserver"),
        ({"requirements.txt": "Flask", "shop/app.py": "app = Flask(x)"}, "python -m flask --app shop/app.py"),
        ({"requirements.txt": "fastapi", "src/a/b.py": "api = FastAPI()"}, "python -m uvicorn a.b:api"),
        ({"package.json": '{"devDependencies": {"vite": "7"}}', "index.html": ""}, "vite "),
    ],
)
def test_a_web_app_gets_a_service_outside_check(project, files, start):
    for path, text in files.items():
        project.write(path, text)
    proposal = proposed(project)
    assert proposal.entries["web"]["run"].startswith(start)
    assert "journeys" not in proposal.entries.get("check", {}).get("needs", ())


def test_just_lists_its_own_recipes(project, tmp_path, monkeypatch):
    project.write("justfile", "")
    body = [["@mypy ", [["variable", "where"]]]]
    recipe = {"body": body, "dependencies": [], "doc": "Check types", "parameters": []}
    dump = {"assignments": {"where": {"value": "src"}}, "first": "types", "recipes": {"types": recipe}}
    (tmp_path / "just").write_text(f"#!/bin/sh\necho '{json.dumps(dump)}'\n")
    (tmp_path / "just").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    expected = {"description": "Check types", "run": "just types", "cache": True, "hooks": ["pre-commit"]}
    assert proposed(project).entries["types"] == expected
    (tmp_path / "just").write_text("#!/bin/sh\necho 'error: bad recipe' >&2; exit 1\n")
    assert row(proposed(project), "justfile") == "left out: its tasks could not be listed: error: bad recipe"


@pytest.mark.slow
def test_tox_and_nox_list_their_own_checks_and_pytest_runs_outside_them(project):
    project.write("tests/test_a.py", A_TEST)
    project.write(
        "tox.ini",
        """
        [tox]
        env_list = py3{9,10,11,12,13,14,15}, style, report
        [testenv]
        set_env = MODE = test
        commands = pytest -m "not online" --cov --basetemp={env_tmp_dir} {posargs:tests}
        [testenv:style]
        commands = flake8 {tox_root}{/}src
        [testenv:report]
        depends = py3{9,10,11,12,13,14,15}
        commands = coverage report --fail-under=90
        [testenv:publish]
        commands = twine upload x
        """,
    )
    types = "@nox.session\ndef types(s): s.run('mypy')"
    project.write(
        "noxfile.py", f"import nox\n{types}\n@nox.session(default=False)\ndef docs(s): s.run('x')\n"
    )
    proposal = proposed(project)
    assert check_of(proposal) == {"tox:style", "nox:types", "tox:report"}
    assert re.search(r" -e py3\d+,report$", proposal.entries["tox:report"]["run"])
    assert proposal.entries["test"]["run"].startswith("python -m pytest -m 'not online' tests --junitxml")
    assert proposal.entries["test"]["env"] == {"MODE": "test"}
    assert "--skip-missing-interpreters=false" in proposal.entries["tox:style"]["run"]
    assert proposal.entries["tox:publish"]["confirm"] and "nox:docs" in proposal.entries
    assert not (project.root / ".tox").exists()


NOXFILE = """
    import nox
    SRC, DOCS, SLOW = ["src"], ["docs"], "slow"

    def spell(session):
        session.run("codespell")

    @nox.session
    def tests(session):
        session.run("pytest", f"--cov={SRC[0]}", *session.posargs)

    @nox.session
    def slow(session):
        session.run("pytest", "-m", SLOW)

    @nox.session
    def types(session):
        session.run("mypy", *SRC)

    @nox.session
    def doc_types(session):
        session.run("mypy", *DOCS)

    @nox.session
    def more(session):
        session.run("pytest")
        spell(session)
"""


def test_a_session_is_not_covered_by_one_that_only_looks_the_same(project):
    project.write("test_a.py", A_TEST)
    project.write("noxfile.py", NOXFILE)
    proposal = proposed(project)
    assert check_of(proposal) == {"nox:slow", "nox:types", "nox:doc_types", "nox:more"}
    assert proposal.entries["test"]["run"] == "python -m pytest --junitxml={report} {args}"


def test_the_same_tox_commands_in_another_folder_are_another_check(project):
    settings = "[testenv]\ncommands = mypy .\n[testenv:a]\nchange_dir = a\n[testenv:b]\nchange_dir = b\n"
    project.write("tox.ini", f"[tox]\nenv_list = a, b\n{settings}")
    assert check_of(proposed(project)) == {"tox:a", "tox:b"}


SESSIONS = """
    import nox
    import helpers
    from helpers import links

    def tried(session, *deps):
        session.install(*deps)
        session.run("pytest", *session.posargs)

    @nox.session
    def tests(session):
        tried(session, ".")

    @nox.session
    def again(session):
        tried(session, ".")

    @nox.session
    def oldest(session):
        tried(session, ".", "attrs==20.1")

    @nox.session
    @nox.parametrize("django", ["4", "5"])
    def frameworks(session, django):
        tried(session, ".")

    @nox.session
    def slow(session):
        session.install(".")
        session.run("pytest", *(session.posargs or ["-m", "slow"]))

    @nox.session
    def types(session):
        session.run("mypy")

    @nox.session
    def with_spelling(session):
        session.run("mypy")
        helpers.spell(session)

    @nox.session
    def with_links(session):
        session.run("mypy")
        links()

    @nox.session
    def with_assertion(session):
        session.run("mypy")
        assert open("VERSION").read()

    @nox.session
    def with_next(session):
        session.run("flake8")
        session.notify("extra")

    @nox.session
    def style(session):
        session.run("flake8")

    @nox.session
    def spelling(session):
        helpers.spell(session)

    @nox.session(default=False)
    def extra(session):
        session.run("pylint")
"""


def test_a_session_that_cannot_be_shown_to_be_covered_stays_in_check(project):
    project.write("test_a.py", A_TEST)
    project.write("helpers.py", "def spell(session): ...\ndef links(): ...\n")
    project.write("noxfile.py", "import sys\nsys.path.append('.')\n" + textwrap.dedent(SESSIONS))
    proposal = proposed(project)
    kept = "oldest frameworks slow with_spelling with_links with_assertion spelling style extra"
    assert check_of(proposal) == {"test", *(f"nox:{name}" for name in kept.split())}
    assert row(proposal, "nox tests") == row(proposal, "nox again") == "covered: by test"
    assert row(proposal, "nox with_next") == "covered: by nox:style, nox:extra"
    assert [name for name in hooks_of(proposal) if name in ("test", "nox:oldest", "nox:slow")] == ["test"]


HERE = "py{}{}".format(*sys.version_info)


def test_tox_environments_that_differ_in_more_than_the_python_are_each_in_check(project):
    project.write("test_a.py", A_TEST)
    project.write(
        "tox.ini",
        f"""
        [tox]
        env_list = {{py38,{HERE}}}{{,-pure,-old,-same,-next,-win}}, py38-legacy, lowest, pinned
        [testenv]
        deps =
            py38: backport
            old: attrs==20.1
            next: attrs>99
            legacy: six
        set_env = pure: PURE = 1
        ignore_outcome = next: true
        platform = win: win32
        commands = pytest
        [testenv:lowest]
        set_env = UV_RESOLUTION = lowest
        [testenv:pinned]
        deps = attrs==21.1
        commands = pytest -q
        """,
    )
    proposal = proposed(project)
    assert check_of(proposal) == {"test", f"tox:{HERE}-pure", f"tox:{HERE}-old", "tox:lowest", "tox:pinned"}
    assert hooks_of(proposal) == {"test": "pre-push"}
    assert row(proposal, f"tox {HERE}") == "covered: by test"
    assert row(proposal, f"tox {HERE}-next").endswith("tox lets it fail")
    assert row(proposal, f"tox {HERE}-win").endswith("it is for another platform")
    assert "other versions, and with legacy;" in row(proposal, f"tox {HERE}-matrix")


def test_check_runs_the_ends_of_a_large_tox_matrix_and_the_table_names_the_rest(project):
    deps = "".join(f"    dj{number}: django=={number}\n" for number in range(1, 6))
    settings = f"[testenv]\ncommands = django-admin test\ndeps =\n{deps}"
    project.write("tox.ini", f"[tox]\nenv_list = {HERE}-dj{{1,2,3,4,5}}\n{settings}")
    proposal = proposed(project)
    ends = [proposal.entries[name]["run"].split()[-1] for name in check_of(proposal)]
    assert sorted(ends) == [f"{HERE}-dj1", f"{HERE}-dj5"]
    assert row(proposal, f"tox {HERE}-dj3").endswith("`check` runs the first and last of these 5 variants")


def test_a_sample_app_with_no_tests_does_not_keep_check_from_passing(project):
    project.write("setup.py", "")
    project.write("test_a.py", A_TEST)
    project.write("sample/manage.py", "")
    project.write("sample/shop/tests.py", "from django.test import TestCase\n")
    assert check_of(proposed(project)) == {"test"}
    project.write("sample/shop/tests.py", A_CASE)
    assert check_of(proposed(project)) == {"test", "sample:test"}


def test_a_workflow_from_another_repository_is_listed_as_left_out(project):
    jobs = {"ci": {"uses": "org/shared/.github/workflows/node.yml@v1"}, "own": {"uses": "./.github/own.yml"}}
    project.write(".github/workflows/ci.yml", json.dumps({"on": "pull_request", "jobs": jobs}))
    rows = [(each.what, each.status) for each in proposed(project).rows]
    assert rows == [("ci org/shared node.yml", "left out")]
