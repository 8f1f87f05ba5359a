import json
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from gates.findings import Finding, Report, Result
from gates.reports import markdown, wording


@pytest.fixture
def project(project):
    project.commands(
        good={"run": "echo quiet", "python": [], "tags": "t"},
        bad={"run": "seq 3000; printf '\\033[31m<b>```\\0\\377'; exit 4"},
        unsure={"run": ": {report}"},
        all={"needs": ["good", "bad", "unsure"]},
    )
    return project


def test_json_is_alone_on_standard_output(project):
    done = project.gates("run", "all", "-k", "--json", expect=1)
    document = json.loads(done.stdout)
    assert document["verdict"] == "failed"
    bad = document["results"][1]
    assert {"name", "verdict", "cached", "seconds", "findings"} <= set(bad)
    assert set(bad["findings"][0]) == {"id", "rule", "severity", "message", "path", "line", "context"}
    assert "\n".join(map(str, range(1, 3001))) in done.stderr
    assert "quiet" not in done.stderr


def test_one_named_command_shows_its_output(project):
    output = project.gates("run", "good").stdout
    assert output.startswith("quiet\npassed")
    assert "\x1b" not in output


def test_ci_formats(project):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(project.root / "summary")}
    done = project.gates("run", "all", "-k", "--junit", "out/j.xml", "--sarif", "s.json", expect=1, env=env)
    cases = ElementTree.parse(project.root / "out/j.xml").iter("testcase")
    assert [[child.tag for child in case] for case in cases] == [[], ["failure"], ["error"]]
    results = json.loads(project.read("s.json"))["runs"][0]["results"]
    assert [result["ruleId"] for result in results] == ["command:failed", "report:missing"]
    assert "::error title=bad%3A command%3Afailed::bad exited with status 4" in done.stdout
    assert "<b>" not in MarkdownIt().render(project.read("summary"))


def test_an_earlier_green_report_does_not_survive_a_broken_run(project):
    project.gates("run", "good", "--junit", "j.xml")
    project.gates("run", "no-such-entry", "--junit", "j.xml", expect=2)
    assert project.read("j.xml") == ""


def test_text_stays_text_in_markdown():
    text = "<img src=x> | [a](b) **c** `d`"
    page = markdown.render(Report(text, (Result(text, "failed", (Finding("r", text),), note=text),)))
    html = MarkdownIt().enable("table").render(page)
    assert html.count("&lt;img src=x&gt; | [a](b) **c** `d`") == 5


def test_the_matrix_has_a_job_for_each_leaf(project):
    project.commands(
        build={"run": "x"},
        pages={"run": "x", "needs": "build", "inputs": "catalog.yaml"},
        test={"run": "x", "python": ["3.11", "3.12"], "inputs": "catalog.yaml"},
        all={"needs": ["build", "pages", "test"]},
    )
    rows = json.loads(project.gates("matrix", "all").stdout)["include"]
    assert [(row["command"], row.get("python")) for row in rows] == [
        ("gates run pages", None),
        ("gates run test-3.11", "3.11"),
        ("gates run test-3.12", "3.12"),
    ]
    pipeline = yaml.safe_load(
        project.gates("matrix", "all", "--format", "gitlab", "--setup", "./setup").stdout
    )
    assert pipeline["gates pages"]["script"] == ["./setup", "gates run pages --junit .gates/junit.xml"]
    project.commit()
    assert json.loads(project.gates("matrix", "all", "--since", "HEAD").stdout) == {"include": rows}


def test_the_tail_of_a_log_shows_no_part_of_a_secret_at_its_cut(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "first-half-zzqqxxww")
    (tmp_path / "log").write_text("a" * 50 + " token first-half-zzqqxxww end")
    tail = wording.log_tail(Result("web", "failed", log=str(tmp_path / "log")), 12)
    assert tail == "[...]\noken *** end"
