import json
import sys
from types import SimpleNamespace

import pytest

from gates.errors import InputError
from gates.remote import ci
from gates.remote.ci.container import Container
from gates.remote.ci.model import Image
from gates.remote.model import Ci, Runner
from gates.remote.model import Container as Engine
from tests.project import eventually
from tests.remote.rig import rules

GITLAB = {"file": ".gitlab-ci.yml", "job": "e2e"}
GITHUB = {"file": "ci.yml", "job": "e2e"}
# Records its arguments, and runs what follows the image with no variables, as a container would.
ENGINE = """printf '%s\\n' "$@" > "$SIDE/engine-$1"
[ "$1" = run ] || exit 0
while [ "$1" != -- ]; do shift; done; shift 2
exec env -i PATH="$PATH" "$@"
"""
# What its `exec` starts is in a session of its own, and outlives the client, as in a container.
KEPT_ENGINE = """[ "$1" = exec ] || exit 0
shift
while [ "${1#--}" != "$1" ]; do case $1 in --env=*) export "${1#--env=}" ;; esac; shift; done
shift
exec setsid --fork --wait "$@"
"""
# Holds the lock $SIDE/NAME for a minute. The second argument is a Python statement that runs first.
HOLD = """import fcntl, os, signal, sys, time
exec(sys.argv[2])
fcntl.flock(held := open(sys.argv[1], "w"), fcntl.LOCK_EX)
time.sleep(60)
"""


def test_a_gitlab_job_is_put_together_as_gitlab_does(rig):
    rig.project.write(
        "ci/base.yml",
        """
        variables: {WHO: included, KEPT: 1.10, PATH: "/extra:$PATH"}
        .setup: {script: [echo setup]}
        .base:
          variables: {WHO: base, MERGED: "$WHO and $$5"}
          script: [echo replaced]
        """,
    )
    rig.project.write(
        ".gitlab-ci.yml",
        """
        include: [{local: /ci/*.yml}]
        default:
          before_script: [export EARLY=yes]
          after_script: ['echo "after [$EARLY] $CI_JOB_STATUS"', exit 9]
        .lines: &lines [echo anchored]
        e2e:
          extends: .base
          stage: test
          variables: {WHO: job, RAW: {value: $WHO, expand: false}, HERE: $CI_PROJECT_DIR/x}
          script:
            - !reference [.setup, script]
            - *lines
            - echo "$MERGED $KEPT $RAW $EARLY ${PATH%%:*}"
            - test "$HERE" = "$PWD/x" && test "$(git rev-parse HEAD)" = "$CI_COMMIT_SHA"
            - test ! -e red
            - echo end
        """,
    )
    rig.job(ci=GITLAB)
    rig.project.commit()
    rig.attempt()
    printed = ["setup", "anchored", "job and $5 1.10 $WHO yes /extra"]
    assert [line for line in rig.out.splitlines() if line[0] != "$"] == [*printed, "end", "after [] success"]
    rig.project.write("red", "")
    assert rig.attempt("failed")["run"].exit_status == 1
    assert [line for line in rig.out.splitlines() if line[0] != "$"] == [*printed, "after [] failed"]


@pytest.mark.parametrize(
    ("after", "flag", "verdict"),
    [("echo", "false", "passed"), ("echo", "true", "failed"), ("", "false", "failed")],
)
def test_a_failing_and_list_counts_as_the_last_line_or_with_gitlabs_flag(rig, after, flag, verdict):
    """GitLab's runner takes the last line's status for the job's. gitlab-ci-local does not."""
    rig.project.write(".gitlab-ci.yml", f"e2e: {{script: [false && true, {after}]}}")
    rig.job(ci={**GITLAB, "env": {"FF_ENABLE_BASH_EXIT_CODE_CHECK": flag}})
    rig.attempt(verdict)


def test_a_failing_test_ends_a_job_under_an_old_bash_too(rig):
    """Like bash 3.2, this one goes on after a failing test that stands alone."""
    old = """
        [ "$1" = -ec ] && exit 0
        sed 's/]]$/]] || true/' "$1" | exec /bin/bash
    """
    rig.project.write(".gitlab-ci.yml", "e2e: {script: ['[[ -e missing ]]', echo after]}")
    rig.job(ci=GITLAB, runner={"path": [rig.program("bash", old)]})
    rig.attempt("failed")


def test_a_gitlab_cell_brings_its_artifacts_back_and_shows_what_was_left_out(rig):
    rig.project.write(
        ".gitlab-ci.yml",
        """
        .base: {image: sdk, services: [db]}
        e2e:
          extends: .base
          image: null
          services: ~
          needs: [apk]
          retry: 2
          parallel: {matrix: [{API: [29, 34], ARCH: x86}]}
          script: [start-emulator, mkdir -p out, touch out/$API-$ARCH out/a.tmp, test ! -e red]
          artifacts: {paths: [out/], exclude: ["**/*.tmp"], when: on_failure}
        """,
    )
    rig.job(ci={**GITLAB, "matrix": {"API": 34}, "ignore": ["needs", "start-emulator"]})
    findings = rig.attempt()["run"].findings
    assert [finding.message.split("`")[1] for finding in findings] == ["needs", "start-emulator", "retry"]
    assert not (rig.project.root / "out").exists()
    rig.project.write("red", "")
    assert rig.attempt("failed")["fetch"].context["files"] == ["out/34-x86"]
    (rig.project.root / "out/34-x86").unlink()
    assert rig.attempt(only=("fetch",))["fetch"].context["files"] == ["out/34-x86"]


def test_the_image_runs_with_the_runners_engine_and_flags(rig, monkeypatch):
    monkeypatch.setenv("CASE", "passed-on")
    script = ['echo "<testsuite><testcase name=\\"$CASE\\"/></testsuite>" > junit.xml']
    job = f"image: {{name: 'sdk:$TAG', entrypoint: ['']}}, script: {script}, "
    job += "artifacts: {reports: {junit: junit.xml}}"
    rig.project.write(".gitlab-ci.yml", f"variables: {{TAG: 34}}\ne2e: {{{job}}}".replace("\\\\", "\\"))
    runner = {"path": [rig.program("docker", ENGINE)], "container": {"args": "--device=/dev/kvm"}}
    rig.job(runner=runner, ci={**GITLAB, "pass_env": "CASE"})
    rig.attempt(expect_green=("passed-on",))
    argv, tree = rig.told("engine-run").splitlines(), rig.tree
    name, scripts = argv[2].removeprefix("--name="), argv[-1].removesuffix("/1")
    assert argv == [
        *("run", "--rm", f"--name={name}", f"--workdir={tree}", f"--volume={tree}:{tree}"),
        *(f"--volume={scripts}:{scripts}", "--device=/dev/kvm", "--entrypoint=", "--", "sdk:34"),
        *("sh", f"{scripts}/step.sh", f"{scripts}/1"),
    ]
    assert rig.told("engine-kill").split() == ["kill", name]
    assert rig.told("engine-rm").split() == ["rm", "--force", name]
    assert not list(rig.workdir.glob("*/attempt-*"))


def test_one_container_serves_every_step_of_a_github_job(rig):
    rig.project.write("ci.yml", "jobs: {e2e: {container: sdk, steps: [{run: echo one}, {run: echo two}]}}")
    engine = 'echo "$1 $2" >> "$SIDE/calls"; [ "$1" != exec ] || { shift 2; exec "$@"; }'
    rig.job(runner={"path": [rig.program("docker", engine)]}, ci=GITHUB)
    rig.attempt()
    assert [line.split()[0] for line in rig.told("calls").splitlines()] == [
        "run",
        "exec",
        "exec",
        "kill",
        "rm",
    ]
    assert "one\n$ echo two\ntwo" in rig.out


@pytest.mark.skipif(sys.platform != "linux", reason="a container has Linux's /proc")
@pytest.mark.parametrize("container", ["sdk", ""])
def test_a_timed_out_steps_processes_end_before_the_next_step(rig, container):
    rig.project.write("hold.py", HOLD)
    hold = f"{sys.executable} -IS hold.py $SIDE"
    stuck = f"""
        {hold}/daemon 'os.fork() and os._exit(0); os.setsid()'
        (env -i {hold}/orphan pass &)
        {hold}/stubborn 'signal.signal(signal.SIGTERM, signal.SIG_IGN)'
    """
    probe = 'for name in earlier daemon orphan stubborn; do test -e "$SIDE/$name"; '
    probe += 'flock -n "$SIDE/$name" true || echo "> $name runs"; done; kill "$(cat "$SIDE/pid")"'
    steps = [
        {"run": f'{hold}/earlier pass & echo $! > "$SIDE/pid"', "timeout-minutes": 1},
        {"run": stuck, "timeout-minutes": 0.025},
        {"run": probe, "if": "always()"},
    ]
    rig.project.write("ci.yml", json.dumps({"jobs": {"e2e": {"container": container, "steps": steps}}}))
    rig.job(runner={"path": [rig.program("docker", KEPT_ENGINE)]}, ci=GITHUB)
    assert rig.attempt("failed")["run"].exit_status == 143
    assert [line for line in rig.out.splitlines() if line[0] == ">"] == ["> earlier runs"]


@pytest.mark.parametrize(("as_root", "verdict"), [(0, "passed"), (1, "inconclusive")])
def test_root_ends_what_the_steps_user_cannot_or_else_the_job_stops(rig, as_root, verdict):
    engine = f"""[ "$1" = exec ] || exit 0
        case $2 in
        --env=*) exec sleep 60 ;;
        --user=0) shift 8; echo "$@" > "$SIDE/ids"; exit {as_root} ;;
        esac
        [ "$4" != -c ] || {{ echo 41 42; exit 1; }}
        shift 2; exec "$@"
    """
    steps = "{run: sudo stuck, timeout-minutes: 0.001, continue-on-error: true}, {run: echo next}"
    rig.project.write("ci.yml", f"jobs: {{e2e: {{container: sdk, steps: [{steps}]}}}}")
    rig.job(runner={"path": [rig.program("docker", engine)]}, ci=GITHUB)
    rig.attempt(verdict)
    assert rig.told("ids") == "41 42"
    assert ("next" in rig.out) == (verdict == "passed")


def test_podman_maps_the_boxs_user_to_the_containers():
    settings = Runner("host", "work", container=Engine("podman"))
    link = SimpleNamespace(runner=settings, token="t", tree="/tree", is_root=False)
    for user, mapping in (("0,gid=0", []), ("7,gid=0", ["uid=7"]), ("7,gid=8", ["uid=7,gid=8"])):
        container = Container(link, Image("sdk"), "/scripts")
        container.start(lambda argv, user=user: (0, f"a warning\nuid={user}"))
        flags = [word for word in container.command(["true"]) if word.startswith("--userns")]
        assert flags == [f"--userns=keep-id:{each}" for each in mapping]


def test_a_killed_clients_container_is_removed_before_the_lock_is_free(rig):
    rig.project.write(".gitlab-ci.yml", "e2e: {image: sdk, script: [sleep 600]}")
    rig.job(runner={"path": [rig.program("docker", ENGINE.replace("env -i", "env"))]}, ci=GITLAB)
    with rig.start() as client:
        rig.told("engine-run")
        client.kill()
    eventually(lambda: not rig.is_locked)
    assert (rig.side / "engine-rm").exists()


@pytest.mark.parametrize("status", [0, 125])
def test_a_script_that_never_started_is_inconclusive(rig, status):
    rig.project.write(".gitlab-ci.yml", "e2e: {image: sdk, script: [exit 1]}")
    rig.job(runner={"path": [rig.program("docker", f"exit {status}")]}, ci=GITLAB)
    assert rules(rig.attempt("inconclusive")["run"]) == ["ci:not-run"]


def test_an_entrypoint_cannot_hide_the_scripts_status(rig):
    rig.project.write(".gitlab-ci.yml", "e2e: {image: sdk, script: [exit 7]}")
    tidy = ENGINE.replace("exec env", "env") + "echo cleaning up"
    rig.job(runner={"path": [rig.program("docker", tidy)]}, ci=GITLAB)
    assert rig.attempt("failed")["run"].exit_status == 7


def test_a_container_can_use_git_in_a_tree_that_is_not_its_users(rig):
    rig.project.write(".gitlab-ci.yml", "e2e: {image: sdk, script: [git status]}")
    engine = ENGINE.replace("env -i", "env -i GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
    rig.job(runner={"path": [rig.program("docker", engine)]}, ci=GITLAB)
    rig.attempt()


@pytest.mark.parametrize(
    ("word", "count"), [("true", 2), ("True", 2), ("yes", 2), ("False", 1), ("[image]", 1)]
)
def test_gitlabs_booleans_have_several_spellings(project, word, count):
    job = f"{{script: b, inherit: {{default: {word}}}, needs: [{{job: a, artifacts: No}}]}}"
    project.write("ci.yml", f"default: {{before_script: a}}\ne2e: {job}")
    assert len(ci.read(project.root, Ci("ci.yml", "e2e")).shown) == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("e2e:\n  script: [a]\n  services: [db]", "3:3: `services` cannot be honoured"),
        ("include: other.yml\ne2e: {extends: .x, script: a}", "other.yml:1:6: `parallel` cannot"),
        ("include: [{template: T.yml}]\ne2e: {script: a}", "`include:template` cannot"),
        ("include: absent.yml", "not in the repository"),
        ("e2e: {script: a, needs: [build]}", "`needs` cannot"),
        ("e2e: {script: a, rules: [{variables: {A: b}}]}", "`rules:variables` cannot"),
        ("e2e: {script: login $CI_JOB_TOKEN}", "`CI_JOB_TOKEN` cannot"),
        ("e2e: {script: a, image: $REGISTRY/a}", "`$REGISTRY` has no value"),
        ("e2e: {script: a, extends: e2e}", "circle"),
        ("e2e: {script: !reference [e2e, script]}", "circle"),
        ("e2e: {script: !reference [.no, script]}", "finds no `.no`"),
        ("e2e:\n  script:\n  - echo a: b", "is not text"),
        ("e2ee: {script: a}", "did you mean `e2ee`?"),
        ("jobs: {e2e: {steps: [{uses: some/action@v1}, {run: a}]}}", "`some/action` cannot"),
        ("jobs: {e2e: {strategy: {matrix: '${{ needs.a.outputs.b }}'}, steps: [{run: a}]}}", "is computed"),
        ("jobs: {e2e: {steps: [{run: a, if: github.event.forced}]}}", "`github.event.forced` cannot"),
        ("jobs: {e2e: {steps: [{run: a, timeout-minutes: 5m}]}}", "`timeout-minutes` takes a number"),
        ("jobs: {e2e: {uses: ./other.yml}}", "calls the workflow"),
        ("jobs: {e2e: {steps: [{uses: actions/checkout@v4}]}}", "no `run` step"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(project, text, message):
    project.write("other.yml", ".x: {parallel: 2}")
    project.write("ci.yml", text)
    with pytest.raises(InputError) as refusal:
        ci.read(project.root, Ci("ci.yml", "e2e"))
    assert message in str(refusal.value)


@pytest.mark.parametrize("origin", ["git@git.example:a/b/app.git", "https://me:made-up@git.example/a/b/app"])
def test_gitlabs_project_variables_come_from_origin(project, origin):
    project.git("remote", "add", "origin", origin)
    project.write(
        "ci.yml", "e2e: {script: a, image: $CI_PROJECT_URL $CI_PROJECT_NAMESPACE, timeout: 1 hour 30 minutes}"
    )
    job = ci.read(project.root, Ci("ci.yml", "e2e"))
    assert job.image == "https://git.example/a/b/app a/b"
    assert job.timeout == 5400


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "files",
    [
        {
            "ci.yml": "---\ninclude: my jobs/básis.yml\ne2e:\n  extends: .base\n...\n",
            "my jobs/básis.yml": ".lines: &lines\n- |\n  echo é \\\n    ü\n.base:\n  script: *lines\n",
        },
        {
            "ci.yml": "---\non: push\njobs:\n  e2e:\n    steps:\n    - run: |\n        echo é \\\n          ü\n"
        },
    ],
    ids=["GitLab", "GitHub"],
)
def test_a_ci_file_from_windows_reads_the_same(project, files, encoding):
    for name, text in files.items():
        project.write(name, text.replace("\n", "\r\n").encode(encoding))
    assert ci.read(project.root, Ci("ci.yml", "e2e")).shown == ("echo é \\\n  ü",)
