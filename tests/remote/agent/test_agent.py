"""The program on the box: what it needs there, and what it keeps from the jobs."""

import ast
import subprocess
import sys

import pytest

from gates.remote.agent.transfer import Upload
from tests.project import REPOSITORY

SOURCES = [*sorted((REPOSITORY / "remote/agent").glob("*.py")), REPOSITORY / "gates/repo/stamps.py"]


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_it_is_standard_library_python_3_9(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module)
    foreign = {name for name in imported if name.partition(".")[0] not in sys.stdlib_module_names}
    assert foreign <= {"gates.repo.stamps"}


def test_a_box_without_python_is_told_what_it_needs(rig):
    rig.job()
    rig.login(f"PATH={rig.program('python3', 'echo python3: not found >&2; exit 127')}:$PATH")
    [finding] = rig.attempt("inconclusive")["lock"].findings
    assert "needs `python3`, 3.9 or newer: python3: not found" in finding.message


def test_a_job_that_calls_git_needs_no_perl(rig):
    rig.project.write("a", "")
    rig.project.commit()
    rig.job("git status --short a", git=True)
    rig.login(f"PATH={rig.program('perl', 'echo used > ' + str(rig.side / 'perl'))}:$PATH")
    rig.attempt()
    assert not (rig.side / "perl").exists()


def test_a_job_gets_the_logins_variables_and_none_of_pythons(rig):
    shim = f'PATH=/from/shim:$PATH ADDED=1 exec {sys.executable} "$@"'
    rig.job('printf "%s|" "$LINES_OF_TEXT" "${ADDED-}" "${LC_CTYPE-}"; echo $PATH; env | cut -d= -f1')
    rig.login(f"unset LANG; export LINES_OF_TEXT='a\nB=c'; PATH={rig.program('python3', shim)}:$PATH")
    rig.attempt()
    assert rig.out.startswith("a\nB=c|||")
    assert "/from/shim" not in rig.out and "GATES_LOGIN" not in rig.out


def test_a_script_with_no_interpreter_line_runs_and_a_missing_program_is_named(rig):
    rig.project.write("plain", "echo ran").chmod(0o755)
    rig.job({"run": ["./plain"]})
    rig.attempt()
    assert rig.out == "ran\n"
    rig.job({"run": ["no-such-program"]})
    assert rig.attempt("inconclusive")["run"].exit_status == 127


def test_an_edit_on_the_box_is_found_in_either_half_of_a_large_tree(rig):
    for number in range(60):
        rig.project.write(f"src/{number}/file", "ours")
    rig.job("cat src/*/file")
    for _ in range(2):  # the second attempt records that each folder holds nothing else
        rig.attempt()
    for number in (10, 11):
        (rig.tree / f"src/{number}/file").write_text("edit")
    assert rig.attempt()["sync"].note == "2 sent, 0 removed"
    assert rig.out == "ours" * 60 + "\n"


def test_python_does_not_run_the_bytecode_of_a_file_that_was_replaced_at_once(tmp_path, monkeypatch):
    (tree := tmp_path / "tree").mkdir()
    monkeypatch.chdir(tree)
    for word in (b"old", b"new"):
        Upload().land("cart.py", str(0o644), b"print('%s')" % word)
        assert subprocess.check_output([sys.executable, "-ES", "-c", "import cart"]).strip() == word
