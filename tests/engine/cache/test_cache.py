"""Each way in which a result cache is known to give a false green."""

import os
import shutil
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from gates.catalog import loading
from gates.cli.why import why
from gates.engine.cache.keys import Keys
from gates.engine.request import Request
from gates.engine.run import run_entries
from tests.project import BIN, Project, rules


def hit(project, name="a", **request):
    report = run_entries(loading.load(project.root), [name], Request(**request))
    assert report.verdict == "passed"
    return report.results[-1].cached


def cached(project, run="true", **keys):
    project.commands(a={"run": run, "cache": True, **keys})
    assert not hit(project)
    assert hit(project)


@pytest.fixture
def project(project):
    project.write("src/code", "one")
    project.write("other", "")
    project.write(".gitignore", ".env\n*.gen\ndist/\n.venv/\nnode_modules/\n__pycache__/\ntools/\n")
    project.commit()
    return project


def same_size_and_time(project):
    file = project.root / "src/code"
    before = file.stat()
    file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def assumed_unchanged(project):
    project.git("update-index", "--assume-unchanged", "src/code")
    same_size_and_time(project)


CHANGES = {
    "same size and mtime": same_size_and_time,
    "assume-unchanged": assumed_unchanged,
    "untracked": lambda p: p.write("src/new", ""),
    "deleted": lambda p: (p.root / "src/code").unlink(),
    "renamed": lambda p: (p.root / "src/code").rename(p.root / "src/moved"),
    "made executable": lambda p: (p.root / "src/code").chmod(0o755),
    "ignored .env": lambda p: p.write(".env", "A=1"),
    "lock file": lambda p: p.write("uv.lock", ""),
    "config": lambda p: p.write("pyproject.toml", ""),
    "node package": lambda p: p.write("node_modules/@a/b/package.json", "{}"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("keys", [{}, {"inputs": "src/**"}], ids=["default", "narrowed"])
def test_a_change_is_a_miss(project, keys, change):
    project.write("src/stays", "")
    cached(project, **keys)
    CHANGES[change](project)
    assert not hit(project)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["x", "y", "d/x"]), st.sampled_from(["1", "2", None])), max_size=6))
def test_it_hits_exactly_on_content_that_passed_before(tmp_path_factory, edits):
    project = Project(tmp_path_factory.mktemp("edits"))
    cached(project)
    files, passed = {}, [{}]
    for name, content in edits:
        if content is None:
            (project.root / name).unlink(missing_ok=True)
        else:
            os.utime(project.write(name, content), (1, 1))
        files = {key: value for key, value in {**files, name: content}.items() if value}
        assert hit(project) == (files in passed)
        passed.append(files)


def test_inputs_narrow_the_key_and_reach_ignored_files(project):
    cached(project, inputs="src/**")
    project.write("other", "changed")
    project.write("src/__pycache__/code.pyc", "")
    os.utime(project.root / "src/code")
    assert hit(project)
    project.write("src/made.gen", "")
    assert not hit(project)


def test_a_tools_cache_is_no_input_where_git_ignores_it_file_by_file(project):
    project.write(".gitignore", "*.py[cod]\n")
    cached(project, inputs="src")
    project.write("src/__pycache__/code.pyc", "")
    for name, content in ((".gitignore", "*"), ("CACHEDIR.TAG", ""), ("3.11/code.json", "")):
        project.write(f"src/.mypy_cache/{name}", content)
    assert hit(project)
    project.write("src/without_source.pyc", "")
    assert not hit(project)


def test_another_use_of_npm_leaves_a_hit(project, monkeypatch, tmp_path):
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
    monkeypatch.setenv("npm_config_update_notifier", "false")
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))  # npm is outside it
    project.write("package.json", '{"scripts": {"lint": "true"}}')
    project.run("npm", "run", "lint", expect=0)
    cached(project, "npm run lint")
    project.run("npm", "run", "lint", expect=0)
    assert hit(project)


def test_inputs_that_match_nothing_are_never_cached(project):
    project.commands(a={"run": "true", "cache": True, "inputs": ["src/**", "tets/**"]})
    project.gates("run", "a")
    assert rules(project.results("run", "a")["a"]) == ["inputs:unmatched"]


def test_links_and_nested_repositories_are_followed(project, tmp_path):
    inner, outside = Project(project.root / "vendor"), Project(tmp_path / "outside")
    inner.write("file", "1")
    inner.commit()
    outside.write("file", "1")
    (project.root / "link").symlink_to(outside.root)
    (project.root / "loop").symlink_to(".")
    project.commit()
    cached(project)
    for repository in (inner, outside):
        repository.write("file", "2")
        assert not hit(project)


def test_it_works_outside_git(project):
    shutil.rmtree(project.root / ".git")
    cached(project)
    project.write("x.gen", "")
    assert hit(project)
    project.write("other", "changed")
    assert not hit(project)


def test_arguments_and_parameters_are_in_the_key(project):
    cached(project, "echo {args} {p}", params={"p": {"default": "1"}})
    assert not hit(project, args=("x",))
    assert not hit(project, params={"p": "2"})


def test_it_sees_every_variable_and_they_are_in_the_key(project, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "1")
    cached(project, 'test -n "$DATABASE_URL"')
    for name in ("DATABASE_URL", "APP_URL", "TZ"):
        monkeypatch.setenv(name, "s3cret")
        assert f"variable {name}" in project.gates("why", "a").stdout
        assert not hit(project)
    assert not any(b"s3cret" in p.read_bytes() for p in (project.root / ".gates").rglob("*") if p.is_file())


def test_another_terminal_and_another_ci_job_get_a_hit(project, monkeypatch):
    cached(project, "python -c 'import os; dict(os.environ); os.environ.copy()'")
    for name in ("TERM_SESSION_ID", "TMUX_PANE", "SSH_TTY", "OLDPWD", "GITHUB_RUN_NUMBER", "CI_JOB_ID"):
        monkeypatch.setenv(name, "2")
    assert hit(project)


@pytest.mark.parametrize(
    "keys",
    [
        {"run": 'echo "${GITHUB_REF:-}"'},
        {"run": "true", "pass_env": "GITHUB_*"},
        {"run": "python src/reader.py"},
        {"run": "node src/reader.js"},
    ],
)
def test_a_ci_variable_counts_where_it_is_used(project, monkeypatch, keys):
    project.write("src/reader.py", "import os; os.environ.copy().get('GITHUB_REF')")
    project.write("src/reader.js", "const {GITHUB_REF} = process.env")
    cached(project, **keys)
    monkeypatch.setenv("GITHUB_REF", "release")
    assert not hit(project)


def test_a_command_is_followed_into_another_folder(project):
    project.write("web/package.json", '{"scripts": {"test": "sh check.sh"}}')
    project.write("web/check.sh", "true")
    cached(project, "cd web && npm test", inputs="src/**")
    project.write("web/check.sh", "true; true")
    assert not hit(project)


def test_a_private_output_stays_private(project):
    cached(project, "mkdir -p dist; umask 077; echo key > dist/key", outputs="dist/**")
    shutil.rmtree(project.root / "dist")
    assert hit(project)
    copies = [*project.root.glob(".gates/cache/*/blobs/*"), project.root / "dist/key"]
    assert [file.stat().st_mode & 0o077 for file in copies] == [0, 0]


def test_why_on_a_long_chain_works_out_each_link_once(project, monkeypatch):
    links = {f"e{n}": {"run": "true", "cache": True, "needs": [f"e{n - 1}"] if n else []} for n in range(300)}
    project.commands(**links)
    calls, handed_on = [], Keys._handed_on
    monkeypatch.setattr(Keys, "_handed_on", lambda *args: calls.append(1) or handed_on(*args))
    monkeypatch.chdir(project.root)
    assert CliRunner().invoke(why, ["e299"]).output.count(": miss") == 300
    assert len(calls) == 299


def test_tools_are_in_the_key_also_behind_a_script(project, monkeypatch, tmp_path):
    tool = Project(tmp_path / "bin").write("a-tool", "#!/bin/sh\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    project.write("tools/check.sh", "a-tool")
    cached(project, "sh tools/check.sh", inputs="src/**")
    tool.write_text("#!/bin/sh\n# version 2")
    assert not hit(project)


def test_installed_and_editable_packages_are_in_the_key(project, tmp_path):
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv", expect=0)
    packages = next(project.root.glob(".venv/lib/*/site-packages"))
    sibling = Project(tmp_path / "sibling")
    sibling.write("library.py", "")
    (packages / "library.pth").write_text(f"{sibling.root}\n")
    project.write(packages / "x-1.dist-info/RECORD", "x.py,sha256=a,1\n")
    cached(project)
    project.write(packages / "x-1.dist-info/RECORD", "x.py,sha256=b,1\n")
    assert not hit(project)
    sibling.write("library.py", "changed")
    assert not hit(project)


def test_the_key_is_taken_after_prerequisites(project):
    make = {"run": "mkdir -p dist; cat value.gen > dist/x", "outputs": "dist/**"}
    project.commands(make=make, a={"run": "true", "cache": True, "needs": "make", "inputs": "src/**"})
    project.write("value.gen", "1")
    assert [hit(project), hit(project)] == [False, True]
    project.write("value.gen", "2")
    assert not hit(project)


@pytest.mark.parametrize("run", ["printf two > src/code", "printf two > src/code; printf one > src/code"])
def test_nothing_is_stored_if_an_input_was_written_during_the_run(project, run):
    project.commands(a={"run": run, "cache": True})
    assert "src/code changed during the run" in project.results("run", "a")["a"]["note"]
    project.write("src/code", "one")
    assert not hit(project)


def test_a_failure_takes_back_the_pass(project):
    cached(project, "test ! -e broken.gen")
    project.write("broken.gen", "")
    project.gates("run", "a", "--no-cache", expect=1)
    project.gates("run", "a", expect=1)


BUILD = "mkdir -p dist/sub; cp src/code dist/sub/out; chmod +x dist/sub/out; ln -sf sub/out dist/link"


def test_outputs_are_restored_exactly(project):
    cached(project, BUILD, outputs="dist/**")
    project.write("src/code", "two")
    assert not hit(project)
    project.write("src/code", "one")
    assert hit(project)
    assert project.read("dist/link") == "one"
    shutil.rmtree(project.root / "dist")
    assert hit(project)
    assert (os.readlink(project.root / "dist/link"), project.read("dist/link")) == ("sub/out", "one")
    assert os.access(project.root / "dist/sub/out", os.X_OK)


def test_what_the_cache_did_not_write_is_never_touched_by_it(project):
    cached(project, BUILD, outputs="dist/**")
    project.write("dist/sub/out", "edited by hand")
    assert not hit(project)
    project.write("dist/notes", "mine")
    assert not hit(project)
    project.write("dist/notes", "one")  # content that the cache happens to hold
    assert not hit(project)
    assert project.read("dist/notes") == "one"


def test_a_damaged_cache_is_a_miss(project):
    cached(project, BUILD, outputs="dist/**")
    for kind in ("blobs", "records"):
        shutil.rmtree(project.root / "dist")
        for file in project.root.glob(f".gates/cache/*/{kind}/*"):
            file.write_text("damaged")
        assert not hit(project)
        assert project.read("dist/sub/out") == "one"


def test_why_explains_and_writes_nothing(project):
    project.commands(a={"run": "true", "cache": True})
    assert "no pass is stored" in project.gates("why", "a").stdout
    assert not (project.root / ".gates").exists()
    project.gates("run", "a")
    assert project.gates("why", "a").stdout.startswith("a: hit")
    project.write("src/code", "two")
    before = {path: path.stat().st_ctime_ns for path in project.root.rglob("*")}
    assert project.gates("why", "a").stdout == "a: miss\n  file src/code changed\n"
    assert before == {path: path.stat().st_ctime_ns for path in project.root.rglob("*")}


def test_another_checkout_shares_the_folder(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GATES_CACHE_DIR", str(tmp_path / "shared"))
    project.commands(a={"run": "python -V; " + BUILD, "cache": True, "outputs": "dist/**"})
    project.commit()
    project.git("clone", "-q", ".", str(tmp_path / "second"))
    second = Project(tmp_path / "second")
    for checkout in (project, second):
        checkout.run(sys.executable, "-m", "venv", "--without-pip", ".venv", expect=0)
    assert [hit(project), hit(second)] == [False, True]
    assert second.read("dist/sub/out") == "one"


def test_the_folder_is_bounded(project, monkeypatch):
    monkeypatch.setenv("GATES_CACHE_SIZE", "300KB")
    project.commands(a={"run": "head -c 100000 /dev/urandom > out.gen", "cache": True, "outputs": "out.gen"})
    for number in range(6):
        project.write("src/code", str(number))
        assert not hit(project)
    assert hit(project)
    assert sum(p.stat().st_size for p in project.root.glob(".gates/cache/*/*/*")) <= 300 * 1024


def test_concurrent_runs_agree(project):
    project.commands(**{name: {"run": "true", "cache": True} for name in "abc"})
    runs = [project.start(BIN / "gates", "run", *"abc") for _ in range(4)]
    assert [("warning" in run.communicate()[0], run.returncode) for run in runs] == [(False, 0)] * 4
    assert all(result["cached"] for result in project.results("run", *"abc").values())


def test_a_hit_loads_no_heavy_library(project):
    project.commands(a={"run": "true {files}", "cache": True, "files": "src/*"})
    for _ in range(2):
        done = project.gates("run", "a", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.startswith("cached")
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert loaded.isdisjoint({"pydantic", "yaml", "rich", "psutil", "wcmatch", "importlib.metadata"})


def test_old_bytecode_does_not_answer_for_an_edit_of_the_same_size_and_time(project):
    os.utime(project.write("module.py", "assert 1"), (1, 1))
    cached(project, "python -c 'import module'")
    os.utime(project.write("module.py", "assert 0"), (1, 1))
    project.gates("run", "a", expect=1)


def test_bytecode_that_python_would_not_trust_is_left_alone(project):
    kept = project.write("__pycache__/module.cpython-39.pyc", "committed long ago")
    project.write("module.py", "")
    cached(project)
    assert kept.exists()
