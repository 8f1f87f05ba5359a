import hashlib
import json
import subprocess
from pathlib import Path

import psutil
import pytest

from gates.remote.model import STEPS
from tests.project import BIN, REPOSITORY
from tests.remote.rig import rules


def test_an_attempt_has_nine_results_and_leaves_git_alone(rig):
    rig.project.write("a.txt", "uncommitted\n")
    rig.job("cat a.txt")
    done = rig.project.gates("remote", "run", "e2e", "--json")
    assert [result["name"] for result in json.loads(done.stdout)["results"]] == list(STEPS)
    assert "uncommitted\n" in done.stderr
    assert rig.project.git("status", "--short").split() == ["??", "a.txt", "??", "catalog.yaml"]
    assert not rig.is_locked


def test_a_red_job_keeps_its_status_and_is_still_fetched(rig):
    rig.job("mkdir out; echo shot > out/a.png; exit 42", fetch=["out/**"])
    results = rig.project.results("remote", "run", "e2e", expect=1)
    assert results["run"]["findings"][0]["context"] == {"exit_status": 42}
    assert rig.project.read("out/a.png") == "shot\n"
    assert results["unlock"]["verdict"] == "passed"


def test_output_is_live_and_byte_for_byte(rig):
    noise = hashlib.shake_128(b"seed").digest(3_000_000) + "é😀".encode() * 50_000 + b"\r\n"
    rig.project.write("noise", noise)
    rig.job('echo first; until [ -e "$SIDE/go" ]; do sleep 0.02; done; cat noise; printf "\\377err" >&2')
    with rig.start() as client:
        while client.stdout.buffer.readline() != b"first\n":
            assert client.poll() is None
        (rig.side / "go").touch()
        assert client.stdout.buffer.read().startswith(noise)
        assert client.stderr.buffer.read() == b"\xfferr"
    assert client.returncode == 0


def test_values_arrive_intact_and_secrets_stay_out_of_sight(rig, monkeypatch):
    odd = "a 'b' \"c\" $(echo d) `e` \\ é\n*"
    monkeypatch.setenv("TOKEN", "made-up-s3cret")
    monkeypatch.setenv("UNLISTED", "here")
    script = 'printf "[%s]" {word} "$ODD" {args} "${UNLISTED-}" "${PWD##*/}" > "$SIDE/got"\n'
    script += 'echo $TOKEN > "$SIDE/token"\n'
    script += 'echo $$ > "$SIDE/pid"; until [ -e "$SIDE/go" ]; do sleep 0.02; done'
    rig.project.write("sub dir/file", "")
    rig.job(
        {"run": script, "params": {"word": {}}, "env": {"ODD": odd}, "pass_env": ["TOK*"], "cwd": "sub dir"}
    )
    with rig.start("--set", f"word={odd}", "--", odd, "") as client:
        job = psutil.Process(int(rig.told("pid")))
        listed = [process.cmdline() for process in (job, *job.parents()[:3])]
        (rig.side / "go").touch()
        printed = client.communicate()
    assert (rig.side / "got").read_text() == f"[{odd}]" * 3 + "[][][sub dir]"
    assert rig.told("token") == "made-up-s3cret"
    plan = rig.project.gates("remote", "run", "e2e", "--dry-run", "--set", "word=x").stdout
    assert "s3cret" not in str((listed, printed, plan))


def test_dry_run_prints_the_attempt_and_connects_to_nothing(rig, relay):
    rig.job("detox test {args}", commands={"deps": {"run": "npm ci"}}, install="deps")
    plan = rig.project.gates("remote", "run", "e2e", "--dry-run", "--", "a b").stdout
    assert [line.split()[0] for line in plan.splitlines()[1:]] == list(STEPS)
    assert "deps: npm ci" in plan and "detox test 'a b'" in plan
    assert relay.sent == 0


def test_a_failed_probe_names_the_step_and_nothing_else_runs(rig):
    rig.job("echo ran", {"probe": "health"}, {"health": {"run": "echo disk full; exit 1"}})
    results = rig.project.results("remote", "run", "e2e", expect=3)
    assert results["probe"]["findings"][0]["message"].startswith("probe: box is not healthy")
    assert "disk full" in results["probe"]["findings"][0]["message"]
    assert results["run"]["verdict"] == "inconclusive" and not rig.is_locked


def test_a_missing_program_or_report_is_never_green(rig):
    for run, rule in [(["no-such-tool"], "command:not-found"), ("true {report}", "report:missing")]:
        rig.job(run)
        assert rules(rig.attempt("inconclusive")["run"]) == [rule]


def test_prerequisites_run_once_on_the_box(rig):
    commands = {"gen": {"run": "echo gen"}, "apk": {"run": "echo apk", "needs": ["gen"]}}
    rig.job({"run": "echo suite", "needs": ["gen", "apk"], "cache": True}, commands=commands, build="apk")
    for _ in range(2):
        rig.attempt()
        assert rig.out == "gen\napk\nsuite\n"


def test_a_catalog_in_a_folder_of_the_repository(rig):
    rig.job("cat ../shared > out.txt", fetch=["out.txt"])
    rig.project.write("shared", "above")
    rig.project.write("mobile/catalog.yaml", rig.project.read("catalog.yaml"))
    rig.project.gates("remote", "run", "e2e", cwd="mobile")
    assert rig.project.read("mobile/out.txt") == "above"


def test_invoke_and_nox_make_the_same_attempt(rig):
    commands = {"apk": {"run": "echo built"}, "mobile": {"uses": "remote", "with": {"job": "e2e"}}}
    rig.job("echo suite {args}; test ! -e red", commands=commands, build="apk")
    for stub in ("tasks.py", "noxfile.py"):
        rig.project.write(stub, (REPOSITORY / stub).read_text())
    run = rig.project.run
    alone, whole = run("invoke", "remote.e2e.build", "remote.e2e", "--args", "x", expect=0).stdout.split(
        "PASSED"
    )[:2]
    assert "built\n" in alone and "suite" not in alone and "suite x\n" in whole
    assert "suite y\n" in run("nox", "-s", "mobile", "--", "y", expect=0).stdout
    rig.project.write("red", "")
    run("invoke", "remote.e2e", expect=1)
    assert "failed at run" in run("invoke", "remote.status", expect=0).stdout
    rig.project.gates("run", "mobile", expect=1)


@pytest.mark.parametrize(("preset", "lacking"), [("ios", ["xcrun"]), ("android", ["adb", "emulator"])])
def test_doctor_names_what_the_box_lacks(rig, preset, lacking):
    rig.job(runner={"device": {preset: "name"}, "env": {"PATH": rig.program("bash", "")}})
    (rig.side / "bin/sh").symlink_to("/bin/sh")
    findings = rig.project.results("doctor", expect=1)["remote box"]["findings"]
    assert [f["message"] for f in findings] == [f"box needs `{name}` on its PATH" for name in lacking]


def test_a_program_that_the_box_lacks_is_to_be_installed_there(rig):
    rig.job("no-such-tool")
    [finding] = rig.attempt("inconclusive")["run"].findings
    assert finding.rule == "command:not-found" and "the runner's `path`" in finding.message


def test_status_survives_a_damaged_record(rig):
    rig.job()
    rig.workdir.mkdir()
    (rig.workdir / "last-attempt.json").write_text("{")
    assert "last attempt: none" in rig.project.gates("remote", "status").stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"install": "suit"}, "unknown entry `suit`; did you mean `suite`?"),
        ({"fetch": ["../up"]}, "outside the project"),
        (
            {"ci": {"file": "x", "job": "y"}, "runners": {"other": {"host": "a", "workdir": "w"}}},
            "unknown runner",
        ),
        ({"runner": {"host": "-oProxyCommand=x"}}, "`host` takes"),
        ({"runner": {"device": {"ready": "suite"}}}, "all of `ready`, `boot` and `kill`"),
        ({"runner": {"device": {"android": "a", "port": 5555}}}, "an even number"),
        ({"run": {"run": "true", "interactive": True}}, "cannot run on a box"),
        ({"commands": {"m": {"uses": "remote", "with": {"job": "e2"}}}}, "did you mean `e2e`?"),
    ],
)
def test_a_bad_section_gets_a_located_error(rig, change, message):
    rig.job(**change)
    error = rig.project.gates("remote", "run", "e2e", expect=2).stderr
    assert error.startswith("catalog.yaml:") and message in error


def test_the_demo_plays():
    demo = Path(REPOSITORY, "examples/demo")
    done = subprocess.run([BIN / "python", demo, "remote"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (done.stdout.count("  booted"), done.stdout.count("  warm")) == (2, 1)
