"""With no room, here or on the box: never green by mistake, nothing left, and the next attempt works."""

import os
import resource
import subprocess

import pytest

from tests.remote.rig import contents, rules

REPORT = """echo '<testsuite><testcase name="a"><failure/></testcase>'$(seq 999)'</testsuite>' > {report}"""


def without_room(rig, *args, size=64):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = rig.project.gates("remote", *args, expect=None, preexec_fn=limit, stderr=subprocess.STDOUT)
    assert "Traceback" not in done.stdout and not rig.is_locked
    return done


@pytest.mark.parametrize(("blocks", "step"), [(0, "lock"), (8, "sync")])
def test_a_full_box_is_named_and_heals(rig, blocks, step):
    rig.project.write("large", os.urandom(20_000))
    rig.job()
    rig.login(f"ulimit -f {blocks}")
    [finding] = rig.attempt("inconclusive")[step].findings
    assert (finding.rule, finding.message.rpartition(": ")[2]) == ("box:error", "File too large")
    assert not rig.is_locked
    assert {path.name for path in rig.workdir.glob("*/*")} <= {"owner", "tree", "notes"}
    rig.login("")
    rig.attempt()
    assert contents(rig.tree) == contents(rig.project.root, ["catalog.yaml", "large"])


def test_a_box_that_fills_up_never_runs_the_last_attempts_files(rig):
    rig.project.write("verdict", "true")
    rig.job("sh verdict")
    rig.attempt()
    rig.project.write("verdict", "false" + " " * 20_000)
    rig.login("ulimit -f 8")
    assert rules(rig.attempt("inconclusive")["sync"]) == ["box:error"]
    rig.login("")
    rig.attempt("failed")


def test_status_and_stop_on_a_full_box(rig):
    device = {"ready": "down", "boot": "suite", "kill": "suite"}
    rig.job(runner={"device": device}, commands={"down": {"run": "false"}})
    rig.login("ulimit -f 0")
    assert "lock: free" in rig.project.gates("remote", "status").stdout
    assert "File too large" in rig.project.gates("remote", "stop", expect=3).stdout
    assert not rig.is_locked


def test_a_full_disk_here_keeps_the_older_file_and_hides_no_change(rig):
    rig.project.write(".gitignore", "out/\n")
    rig.project.write("verdict", "true")
    rig.job("mkdir -p out; seq 999 > out/log; sh verdict", fetch=["out/**"])
    rig.attempt()
    rig.project.write("out/log", "older")
    rig.project.write("verdict", "false")
    done = without_room(rig, "run", "e2e")
    assert (done.returncode, "fetch:unwritable" in done.stdout) == (1, True)
    assert [(file.name, file.read_text()) for file in (rig.project.root / "out").iterdir()] == [
        ("log", "older")
    ]
    rig.project.write("verdict", "true")
    rig.attempt()
    assert [without_room(rig, verb).returncode for verb in ("status", "stop")] == [0, 0]


def test_a_report_that_finds_no_room_here_is_not_a_pass(rig):
    rig.job(REPORT)
    done = without_room(rig, "run", "e2e")
    assert (done.returncode, "[report:unreadable]" in done.stdout) == (3, True)


def test_a_state_folder_that_cannot_be_written_costs_only_time(rig):
    rig.project.write(".gitignore", ".gates\n")
    rig.project.write(".gates", "")
    rig.job("sh verdict")
    for verdict, status in (("true", 0), ("false", 1)):
        rig.project.write("verdict", verdict)
        rig.project.gates("remote", "run", "e2e", expect=status)
