"""What a run reads beyond its key joins the key, and watching it changes no verdict."""

import json
import os
import re
import sys
import time

import pytest

from gates.catalog import loading
from gates.engine.request import Request
from gates.engine.run import Run, run_entries
from tests.project import rules


@pytest.fixture
def project(project):
    project.write(".gitignore", "__pycache__/\nlocal*\n*.db\n.coverage\n")
    project.write("src/empty", "")
    project.write("data/table.txt", "1")
    project.commit()
    return project


def result(project):
    return run_entries(loading.load(project.root), ["a"]).results[-1]


def entry(project, name, source, run):
    project.write(f"src/{name}", source)
    project.commands(a={"run": f"{run} src/{name}", "inputs": "src/**", "cache": True})


def edit(path, content="2"):
    return lambda project: project.write(path, content)


def amend(project):
    project.git("commit", "--amend", "-qm", "other")


PYTHON = {
    "read": ("open('data/table.txt').read()", edit("data/table.txt")),
    "status": ("import os; os.path.getsize('data/table.txt')", edit("data/table.txt", "22")),
    "absent": ("import os; os.path.exists('local/deep/x')", edit("local/deep/x")),
    "listing": ("import glob; glob.glob('data/*')", edit("data/local.txt")),
    "ignored module": ("import local_old", edit("src/local_old.py", "X = 2")),
    "optional module": ("try:\n import data.local\nexcept ImportError: pass", edit("data/local.py")),
    "child": (
        "import subprocess, sys; subprocess.run([sys.executable, '-c', 'open(\"data/table.txt\")'])",
        edit("data/table.txt"),
    ),
    "folder that was there": (
        "import os; os.makedirs('data', exist_ok=True); os.listdir('data')",
        edit("data/local"),
    ),
    "namesake of a removed file": (
        "import shutil, tempfile; folder = tempfile.mkdtemp(); open(folder + '/local-tool', 'w').close()\n"
        "shutil.rmtree(folder); open('local-tool').read()",
        edit("local-tool"),
    ),
    "mode": ("import os; os.access('local-tool', os.X_OK)", lambda p: (p.root / "local-tool").chmod(0o644)),
    "folder named like site-packages": ("open('my-packages/a').read()", edit("my-packages/a")),
    "program": ("import subprocess; subprocess.run(['./local-tool'])", edit("local-tool", "#!/bin/sh\n:")),
    "shell line": ("import os; os.system('./local' + '-tool')", edit("local-tool", "#!/bin/sh\n:")),
    "history": ("import subprocess; subprocess.run(['g' + 'it', 'log'])", amend),
    "git's files": ("open('.git/refs/heads/main').read()", amend),
}
NODE = {
    "read": ("c", "require('fs').readFileSync('data/table.txt')", edit("data/table.txt")),
    "promise": (
        "m",
        "import {readFile} from 'fs/promises'; await readFile('data/table.txt')",
        edit("data/table.txt"),
    ),
    "require": ("c", "require('../local.cjs')", edit("local.cjs")),
    "import": ("m", "import '../local.mjs'", edit("local.mjs")),
    "optional": ("c", "try { require('../data/local') } catch {}", edit("data/local.js")),
    "listing": ("c", "require('fs').readdirSync('data')", edit("data/local.txt")),
    "program": (
        "c",
        "require('child_process').execSync('./local' + '-tool')",
        edit("local-tool", "#!/bin/sh\n:"),
    ),
}


def hits_until(project, change):
    assert [(each.verdict, each.cached) for each in (result(project), result(project))] == [
        ("passed", False),
        ("passed", True),
    ]
    project.write("notes/unread.txt", "")
    assert result(project).cached
    change(project)
    assert not result(project).cached


@pytest.mark.parametrize("case", PYTHON)
def test_what_python_read_joins_the_key(project, case):
    source, change = PYTHON[case]
    project.write("src/local_old.py", "")
    project.write("my-packages/a", "")
    project.write("local-tool", "#!/bin/sh\n").chmod(0o755)
    entry(project, "check.py", "import sys; sys.path.append('.')\n" + source, "python")
    hits_until(project, change)


@pytest.mark.parametrize("case", NODE)
def test_what_node_read_joins_the_key(project, case):
    kind, source, change = NODE[case]
    for name in ("local.cjs", "local.mjs", "local-tool"):
        project.write(name, "#!/bin/sh\n").chmod(0o755)
    entry(project, f"check.{kind}js", source, "node")
    hits_until(project, change)


def test_any_program_that_asks_git_for_history_keys_on_it(project):
    project.commands(a={"run": "git log -1 > /dev/null", "inputs": "src/**", "cache": True})
    hits_until(project, amend)


def test_git_in_another_repository_does_not_count(project):
    project.commands(a={"run": "cd {tmp}; git init -q; git status", "cache": True})
    result(project)
    amend(project)
    assert result(project).cached


def test_a_built_in_gate_that_reads_history_keys_on_it(project):
    project.commands(a={"uses": "commits", "cache": True})
    project.commit("feat: a")
    assert [project.results("run", "a")["a"]["cached"] for _ in range(2)] == [False, True]
    amend(project)
    project.gates("run", "a", expect=1)


def test_the_notice_and_why_name_what_inputs_lack(project):
    entry(project, "check.py", "open('data/table.txt').read()", "python")
    for _ in range(2):
        found = project.results("run", "a")["a"]
        assert rules(found) == ["inputs:incomplete"]
        assert "data/table.txt" in found["findings"][0]["message"]
    assert "it also read data/table.txt" in project.gates("why", "a").stdout
    project.write("data/table.txt", "2")
    assert "read file data/table.txt changed" in project.gates("why", "a").stdout


def test_a_python_that_cannot_be_observed_depends_on_everything(project):
    entry(project, "check.py", "import local", "PYTHONPATH=. python")
    project.write("local.py", "")
    assert [result(project).cached for _ in range(2)] == [False, True]
    project.write("local.py", "assert False")
    assert result(project).verdict == "failed"


def test_so_does_a_child_that_is_given_other_variables(project):
    child = "subprocess.run([sys.executable, '-c', 'import local'], env={'PYTHONPATH': '.'}, check=True)"
    entry(project, "check.py", f"import subprocess, sys; {child}", "python")
    project.write("local.py", "")
    assert [result(project).cached for _ in range(2)] == [False, True]
    project.write("local.py", "assert False")
    assert result(project).verdict == "failed"


WAYS_TO_HIDE = {
    "an option after another": ("python src/empty; python -B -sI src/read.py", ""),
    "Python starts Python": (
        "python src/start",
        "import subprocess; subprocess.run(['python', '-X', 'utf8', '-B', '-sE', 'src/read.py'])",
    ),
    "Python starts Node": (
        "python src/start",
        "import os, subprocess; subprocess.run(['node', 'src/read.cjs'], env={**os.environ, 'NODE_OPTIONS': ''})",
    ),
    "Node starts Python": (
        "node src/start",
        "require('child_process').spawnSync('python', ['src/read.py'], {env: {...process.env, PYTHONPATH: ''}})",
    ),
    "Node isolates Python": (
        "node src/start",
        "require('child_process').spawnSync('python', ['-I', 'src/read.py'])",
    ),
    "only a word like Node's option": ("node src/read.cjs check-permissions", ""),
}


@pytest.mark.parametrize("case", WAYS_TO_HIDE)
def test_no_process_reads_unseen_under_a_stored_pass(project, case):
    run, start = WAYS_TO_HIDE[case]
    project.write("src/start", start)
    project.write("src/read.py", "open('data/table.txt').read()")
    project.write("src/read.cjs", "require('fs').readFileSync('data/table.txt')")
    project.commands(a={"run": run, "inputs": "src/**", "cache": True})
    assert [result(project).cached for _ in range(2)] == [False, True]
    project.write("data/table.txt", "2")
    assert not result(project).cached


def test_nodes_permission_model_works_in_a_script_of_the_project(project):
    flag = "--permission" if project.run("node", "--permission", "-e", "1").returncode == 0 else None
    project.write("check.sh", f"node {flag or '--experimental-permission'} -e 1")
    project.commands(a={"run": "sh check.sh"})
    assert result(project).verdict == "passed"


def test_a_fresh_clone_goes_by_the_records_of_a_shared_cache(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GATES_CACHE_DIR", str(tmp_path / "shared"))
    entry(project, "check.py", "import glob; glob.glob('data/*')", "python")
    base = project.commit()
    result(project)
    project.write("data/new", "")
    project.commit()
    project.git("clone", "-q", ".", tmp_path / "clone")
    matrix = project.gates("matrix", "a", "--since", base, cwd=tmp_path / "clone", env={"OTHER": "1"})
    assert json.loads(matrix.stdout)["include"]


def test_mocks_and_nodes_permission_model_are_left_alone(project):
    mocked = """
        import os, unittest.mock
        with unittest.mock.patch("os.lstat") as spy:
            exec(compile("os.path.exists('x')", "/elsewhere/new.py", "exec"))
        assert not spy.called
    """
    project.write("src/mocked.py", mocked)
    flag = "process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission'"
    project.write("src/child.js", f"require('child_process').execFileSync('node', [{flag}, '-e', '1'])")
    project.commands(a={"run": "python src/mocked.py; node src/child.js"})
    project.gates("run", "a")


def test_a_file_that_is_read_and_then_edited_during_the_run_is_not_trusted(project):
    entry(project, "check.py", "assert open('local').read() == '1'; open('local', 'w').write('2')", "python")
    project.write("local", "1")
    assert [result(project).verdict for _ in range(2)] == ["passed", "failed"]


def test_what_a_run_makes_for_itself_is_no_dependency(project):
    source = """
        import os, tempfile
        os.path.exists("local-report"), os.listdir(".")
        open("local-report", "w").write(os.urandom(4).hex())
        open("local-report").read()
        with tempfile.NamedTemporaryFile() as file:
            open(file.name).read()
    """
    entry(project, "check.py", source, "python")
    assert [result(project).cached for _ in range(2)] == [False, True]


def test_the_lock_of_another_pytest_is_no_dependency(project, tmp_path):
    lock = project.write(tmp_path / "pytest-of-someone/pytest-1/.lock", "")
    entry(project, "check.py", f"import os; os.stat({str(lock)!r})", "python")
    time.sleep(0.05)  # or the lock could be this run's own
    result(project)
    lock.unlink()
    assert result(project).cached


def test_what_a_service_read_is_in_its_clients_key(project):
    project.write("local.py", "")
    serve = "python -uc 'import local, time; print(\"up\"); time.sleep(60)'"
    web = {"run": serve, "ready": {"log": "up"}}
    project.commands(web=web, a={"run": "true", "needs": "web", "cache": True})
    assert [result(project).cached for _ in range(2)] == [False, True]
    project.write("local.py", "X = 1")
    assert not result(project).cached


def test_the_program_sees_no_difference(project):
    project.write("own/sitecustomize.py", "MINE = True")
    source = """
        import os, pickle, shutil, sitecustomize, sys
        class Holder: stat = os.stat
        assert sitecustomize.MINE and not any("observe" in entry for entry in sys.path if "my project" not in entry)
        assert Holder().stat(".") and pickle.loads(pickle.dumps(os.stat)) is os.stat
        assert os.stat in os.supports_dir_fd and shutil.rmtree.avoids_symlink_attacks
        assert sys.gettrace() is None and sys.getprofile() is None
        assert len(os.listdir("/dev/fd")) == 4
    """
    project.write("src/check.py", source)
    project.commands(a={"run": "python src/check.py", "env": {"PYTHONPATH": "own"}})
    project.gates("run", "a")


@pytest.mark.slow
def test_it_works_beside_coverage_xdist_and_a_debugger(project):
    project.write("src/test_a.py", "def test_a():\n    assert open('data/table.txt').read() == '1'\n")
    project.write("src/plain.py", "import os; os.path.exists('x'); os.getenv('y')")
    run = """
        coverage run src/plain.py; coverage report --fail-under=100
        echo c | python -m pdb src/plain.py
        PYTEST_ADDOPTS= pytest -q -n 1 src
    """
    project.commands(a={"run": run, "inputs": "src/**", "cache": True})
    assert "gates_observer" not in project.gates("run", "a").stdout
    project.write("data/table.txt", "2")
    project.gates("run", "a", expect=1)


TRACED = {
    "python -m pytest -q -p no:cacheprovider src": {
        "src/test_a.py": """
            import configparser, importlib, json, pathlib, shutil, sqlite3, zipfile, helper
            def test_a(tmp_path):
                importlib.import_module("src.lazy")
                configparser.ConfigParser().read(["data/a.ini", "data/none.ini"])
                json.loads(pathlib.Path("data/a.json").read_bytes())
                shutil.copy("data/table.txt", tmp_path)
                zipfile.is_zipfile("data/a.zip")
                sqlite3.connect("file:data/a.db?mode=ro", uri=True).execute("pragma user_version")
        """,
        **dict.fromkeys(
            ("conftest.py", "helper.py", "src/lazy.py", "data/a.ini", "data/a.zip", "data/a.db"), ""
        ),
        "data/a.json": "{}",
    },
    "node --test src/a.test.mjs": {
        "src/a.test.mjs": """
            import fs from "node:fs"; import "./b.cjs"; await import("../data/lazy.js");
            fs.createReadStream("data/table.txt").resume();
            await (await fs.promises.open("data/a.ini")).close();
        """,
        "src/b.cjs": "require('../data/a.json')",
        **dict.fromkeys(("data/a.json", "data/package.json"), "{}"),
        **dict.fromkeys(("data/lazy.js", "data/a.ini"), ""),
    },
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="strace is Linux's")
@pytest.mark.parametrize("command", TRACED)
def test_it_sees_every_file_that_strace_sees(project, tmp_path, command):
    for path, content in TRACED[command].items():
        project.write(path, content)
    trace = tmp_path / "trace"
    project.commands(a={"run": f"strace -f -y -e trace=openat -o '{trace}' {command}", "inputs": "src/empty"})
    with Run(loading.load(project.root), Request()) as run:
        assert run.entries(["a"]).verdict == "passed"
    opened = re.findall(rf"= \d+<{re.escape(str(project.root))}/([^>]+)>", trace.read_text())
    files = {
        path
        for path in opened
        if os.path.isfile(project.root / path) and not re.match(r"\.gates|.*\.pyc", path)
    }
    assert len(files) > 5
    assert files <= {*run.reads["a"].files, *run.reads["a"].claimed}, json.dumps(run.reads["a"].files)
