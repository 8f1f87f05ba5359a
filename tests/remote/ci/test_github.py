import os
import sys

import pytest

from gates.errors import InputError
from gates.remote import ci
from gates.remote.ci.github import expressions, tools
from gates.remote.model import Ci
from tests.remote.rig import rules

GITHUB = {"file": "ci.yml", "job": "e2e"}


def printed(rig):
    return [line.removeprefix("> ") for line in rig.out.splitlines() if line.startswith("> ")]


def messages(result):
    return "\n".join(finding.message for finding in result.findings)


def test_steps_see_what_github_would_show_them(rig):
    rig.project.write("app/file", "")
    rig.project.write(
        ".github/greet/action.yml",
        """
        inputs: {who: {default: nobody}, how: {default: hello}}
        outputs: {said: {value: "${{ steps.say.outputs.text }}"}}
        runs:
          using: composite
          steps:
            - id: say
              shell: bash
              run: echo "text=${{ inputs.how }} ${{ inputs.who }} $AROUND ${GITHUB_ACTION_PATH##*/}"
                >> "$GITHUB_OUTPUT"
        """,
    )
    rig.project.write(
        "ci.yml",
        """
        on: push
        env: {LEVEL: workflow}
        jobs:
          e2e:
            defaults: {run: {working-directory: app}}
            strategy:
              matrix:
                api: [29, 34]
                arch: [x86, arm]
                exclude: [{api: 34, arch: arm}]
                include: [{api: 34, tag: new}]
            steps:
              - uses: actions/checkout@v4
              - run: |
                  printf 'LEVEL=a=b\\nTWO<<END\\nx\\ny\\nEND\\n' >> "$GITHUB_ENV"
                  echo /added >> "$GITHUB_PATH"
                  (until [ -e "$SIDE/go" ]; do sleep 0.01; done; echo '> background'; touch "$SIDE/done") &
              - run: touch "$SIDE/go"; until [ -e "$SIDE/done" ]; do sleep 0.01; done
              - run: echo '>' $TWO ${PATH%%:*} ${{ env.LEVEL }} ${{ matrix.arch }} ${{ matrix.tag }} *
              - run: echo '>' $RUNNER_OS $GITHUB_ACTIONS $GITHUB_EVENT_NAME ${{ hashFiles('app/*') != '' }}
                if: runner.os != 'Windows' && env.LEVEL == 'A=B'
              - {id: greet, uses: ./.github/greet, with: {who: "${{ matrix.api }}"}, env: {AROUND: around}}
              - run: echo '>' ${{ steps.greet.outputs.said }}
              - {uses: some/action@v1, if: runner.os == 'Windows'}
              - {name: Guarded, run: echo '> wrongly', if: env.NEVER}
              - {name: Enable KVM, run: exit 1}
              - {id: soft, run: sleep 60, timeout-minutes: 0.002, continue-on-error: true}
              - {run: echo '> wrongly', if: failure()}
              - {run: false | true, shell: bash}
              - run: echo '> wrongly'
              - {run: "echo '>' ${{ steps.soft.outcome }} ${{ job.status }}", if: "${{ !cancelled() }}"}
        """,
    )
    rig.job(ci={**GITHUB, "matrix": {"api": 34}, "ignore": "Enable KVM"})
    result = rig.attempt("failed")["run"]
    system = "macOS" if sys.platform == "darwin" else "Linux"
    assert printed(rig) == [
        "background",
        "x y /added a=b x86 new file",
        f"{system} true push true",
        "hello 34 around greet",
        "failure failure",
    ]
    for left_out in ("some/action", "Guarded", "Enable KVM", "actions/checkout"):
        assert f"left out: `{left_out}`" in messages(result)


def test_a_job_whose_every_step_is_skipped_is_inconclusive(rig):
    rig.project.write("ci.yml", "jobs: {e2e: {steps: [{run: pytest, if: env.NEVER}]}}")
    rig.job(ci=GITHUB)
    assert rules(rig.attempt("inconclusive")["run"]) == ["ci:not-run", "ci:left-out"]


def test_the_emulators_script_runs_a_line_at_a_time_even_if_its_action_is_ignored(rig):
    rig.project.write("app/file", "")
    rig.project.write(
        "ci.yml",
        """
        jobs:
          e2e:
            steps:
              - uses: reactivecircus/android-emulator-runner@v2
                with:
                  working-directory: app
                  script: |
                    # a comment
                    A=1; cd ..
                    exit 5
                    echo '>' "[$A]" *
                    exit 7
                    echo '> wrongly'
        """,
    )
    rig.job(ci={**GITHUB, "ignore": ["reactivecircus/android-emulator-runner", "exit 5"]})
    result = rig.attempt("failed")["run"]
    assert (result.exit_status, printed(rig)) == (7, ["[] file"])
    assert "left out: `exit 5`" in messages(result)


@pytest.mark.parametrize(
    "step",
    [
        'uses: reactivecircus/android-emulator-runner@v2, with: {script: "sleep 0.2\\nsleep 0.2\\nsleep 0.2"}',
        "uses: ./slow",
    ],
    ids=["emulator", "composite"],
)
def test_a_time_limit_is_for_the_whole_step(rig, step):
    slow = "{run: sleep 1, shell: sh, continue-on-error: true}"
    rig.project.write("slow/action.yml", f"runs: {{using: composite, steps: [{slow}]}}")
    rig.project.write(
        "ci.yml", f"jobs: {{e2e: {{steps: [{{run: ':'}}, {{{step}, timeout-minutes: 0.008}}]}}}}"
    )
    rig.job(ci=GITHUB)
    rig.attempt("failed")
    assert "the step timed out after 0.48s" in rig.out


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ("run: sleep 60, timeout-minutes: 0.002", "`More tests` timed out after 0.12s"),
        ("run: sleep 60, timeout-minutes: 0.002, continue-on-error: true", "`More tests` timed out"),
        ("run: kill -9 $$", "`More tests` ended with status 137"),
    ],
    ids=["timed out", "allowed", "killed"],
)
def test_a_step_that_is_cut_short_after_a_red_one_proves_no_expectation(rig, later, said):
    rig.project.write(
        "red", '<testsuite><testcase name="a"><failure message="assert 0"/></testcase></testsuite>'
    )
    steps = f"{{run: cp red junit.xml; exit 1}}, {{name: More tests, if: always(), {later}}}"
    rig.project.write("ci.yml", f"jobs: {{e2e: {{steps: [{steps}]}}}}")
    rig.job(ci=GITHUB, report=["junit.xml"])
    result = rig.attempt("failed", expect_red=["a"])["run"]
    assert "expect:unjudged" in rules(result) and said in messages(result)


def test_a_setup_action_needs_its_tool_and_version_on_the_box(rig):
    rig.program("python", "echo Python 2.7.18")
    rig.program("python3.99", "echo '> Python 3.99.1'")
    path = rig.program("node", "echo v20.1.0")
    rig.project.write(".nvmrc", "v20\r\n")
    steps = "{uses: actions/setup-node@v4, with: {node-version-file: .nvmrc}}, {run: echo '> ran'}, "
    steps += "{uses: actions/setup-python@v5, with: {python-version: '3.99'}}, {run: python}"
    rig.project.write("ci.yml", f"jobs: {{e2e: {{steps: [{steps}]}}}}")
    rig.job(runner={"path": [path]}, ci=GITHUB)
    assert "the box has node 20.1.0" in messages(rig.attempt()["run"])
    assert printed(rig) == ["ran", "Python 3.99.1"]
    rig.project.write(".nvmrc", "22")
    rig.project.write("ci.yml", rig.project.read("ci.yml").replace("3.99", "3.98"))
    said = messages(rig.attempt("inconclusive")["run"])
    assert (
        "needs node 22, and the box has 20.1.0" in said and "needs python 3.98" in said and not printed(rig)
    )


def test_a_cell_runs_on_the_python_that_its_setup_action_names(rig):
    rig.program("pdm", "echo PDM, version 2.1.0")
    rig.program("python3.99", "echo '> Python 3.99.1'")
    path = rig.program(
        "uv", 'echo uv 0.9.0; [ "$1" != venv ] || { mkdir "$2"; echo "$UV_PYTHON" > "$2/of"; }'
    )
    rig.project.write(".python-version", "3.97\n")

    def attempt(expect, action, inputs, run):
        steps = f"{{uses: a/setup-{action}@v1, with: {{{inputs}}}}}, {{run: '{run}'}}"
        rig.project.write("ci.yml", f"jobs: {{e2e: {{runs-on: windows-latest, steps: [{steps}]}}}}")
        rig.job(runner={"path": [path]}, ci=GITHUB)
        return messages(rig.attempt(expect)["run"])

    inputs = "python-version: '3.98', activate-environment: true, architecture: x86"
    said = attempt("passed", "uv", inputs, 'echo "> $UV_PYTHON $(cat "$VIRTUAL_ENV/of") ${PATH%%:*}"')
    assert printed(rig) == [f"3.98 3.98 {rig.tree}/.venv/bin"]
    assert "and with it `architecture`" in said and "`runs-on: windows-latest`, because the box runs" in said
    attempt("passed", "pdm", "python-version: '3.99', cache-version: 1", "python")
    assert printed(rig) == ["Python 3.99.1"]
    assert "needs python 3.98" in attempt("inconclusive", "pdm", "python-version: '3.98'", "python")
    assert "needs python 3.97" in attempt("inconclusive", "python", "", "python")


def test_declared_artifacts_come_back_and_replace_nothing_of_the_users(rig):
    rig.project.write(".gitignore", ".env\nbuild/\n")
    rig.project.write(".env", "mine")
    rig.project.write(
        "ci.yml",
        """
        jobs:
          e2e:
            steps:
              - run: mkdir -p app/build/reports; cd app/build/reports; echo $$ > index; touch big.tmp
              - run: echo theirs > .env; exit 1
              - {uses: actions/upload-artifact@v4, with: {path: app/build/reports/big.tmp}}
              - uses: actions/upload-artifact@v4
                if: failure()
                with: {path: "**/build/reports\\n!**/*.tmp\\n${{ github.workspace }}/.env\\n/var/log/x"}
        """,
    )
    rig.job(ci=GITHUB)
    for _ in range(2):  # the second replaces what the first brought
        results = rig.attempt("failed")
        assert (
            rig.project.read("app/build/reports/index") == (rig.tree / "app/build/reports/index").read_text()
        )
    assert os.listdir(rig.project.root / "app/build/reports") == ["index"]
    assert (rig.project.read(".env"), rig.project.read(".gates/remote/artifacts/.env")) == (
        "mine",
        "theirs\n",
    )
    assert rules(results["fetch"]) == ["fetch:aside"] and "/var/log/x" in messages(results["run"])


def test_secrets_and_added_masks_are_hidden(rig, monkeypatch):
    monkeypatch.setenv("SIGNING", "made-up-s3cret")
    steps = (
        "{run: 'echo ${{ secrets.SIGNING }}; echo ::add-mask::$((6000 + 6))06'}, {run: echo $((600600 + 6))}"
    )
    rig.project.write("ci.yml", f"jobs: {{e2e: {{steps: [{steps}]}}}}")
    rig.job(ci={**GITHUB, "pass_env": "SIGNING"})
    rig.attempt()
    assert [line for line in rig.out.splitlines() if line[0] != "$"] == ["***", "::add-mask::***", "***"]


def test_every_reason_for_a_refusal_is_given_at_once(project):
    project.write(
        "ci.yml",
        """\
        on: [push, pull_request]
        jobs:
          e2e:
            services: {db: {image: postgres}}
            strategy: {matrix: {api: [29, 34]}}
            steps:
              - {id: retry, uses: some/retry@v1, with: {command: pytest}}
              - run: echo ${{ secrets.KEY }} $GITHUB_RETENTION_DAYS ${GITHUB_OTHER:-}
                if: github.event_name == 'push'
              - {run: "${{ 1 + 1 }}", shell: pwsh}
              - run: ${{ steps.retry.outputs.count }}
        """,
    )
    with pytest.raises(InputError) as refusal:
        ci.read(project.root, Ci("ci.yml", "e2e"))
    expected = [
        '5:16: 2 cells of the matrix fit; under `ci`, set `matrix` to one of {"api": "29"}, {"api": "34"}',
        "4:5: `services` cannot",
        "if its `command` runs no test",
        "gives GITHUB_EVENT_NAME",
        "`secrets.KEY` cannot",
        "`GITHUB_RETENTION_DAYS` cannot",
        "`+` is unexpected",
        "`shell: pwsh` cannot",
        "gives STEPS_RETRY_OUTPUTS_COUNT",
    ]
    for line, words in zip(str(refusal.value).splitlines(), expected, strict=True):
        assert words in line


def test_ignoring_if_leaves_the_status_conditions(rig):
    steps = """{run: "echo '> ran'", if: github.event.forced}, {run: exit 1, if: "${{ failure() }}"}"""
    rig.project.write("ci.yml", f"jobs: {{e2e: {{steps: [{steps}]}}}}")
    rig.job(ci={**GITHUB, "ignore": "if"})
    assert "left out: `if`" in messages(rig.attempt()["run"]) and printed(rig) == ["ran"]


class Known:
    def lookup(self, name, keys):
        return expressions.dig({"Rows": [{"n": 1}, {"n": 2}, {}], "a-b": "x"}, keys)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("'It''s }}'", "It's }}"),
        ("0xff == '255' && null == 0 && '' == false", "true"),
        ("'false' == false || 'a' == 0", "false"),
        ("!'' && 'ABC' == 'abc' && -2.99e-2 < 0", "true"),
        ("0 || null || 'last'", "last"),
        ("1 == 2 && 'a' || 3.10", "3.1"),
        ("join(c.rows.*.n, '+')", "1+2"),
        ("c['a-b'] == c.A-B && c.rows[1].n", "2"),
        ("c.absent.deeper", ""),
        ("contains(fromJSON('[\"push\"]'), 'PUSH') && startsWith('Hello', 'he')", "true"),
        ("format('{{{0}}} {1}', 'a', true)", "{a} true"),
    ],
)
def test_expressions_follow_githubs_rules(written, text):
    assert expressions.value(f"<${{{{ {written} }}}}>", Known()) == f"<{text}>"


@pytest.mark.parametrize(
    ("version", "fitting", "others"),
    [
        (
            "3.11.2",
            ["3", "3.11", "3.x", ">=3.10", ">= 3.9, <4", "~=3.10", ""],
            ["3.1", "3.11t", "pypy-3.11", ">3.11"],
        ),
        (
            "20.20.2",
            ["v20", "^20.1", "18 || 20", "~20.20.1", "lts/*"],
            ["2", "^18", "~20.1", "lts/iron", "<20"],
        ),
    ],
)
def test_versions(version, fitting, others):
    assert [wanted for wanted in (*fitting, *others) if tools.satisfies(version, wanted)] == fitting
