"""Apps, users, zones, agents and interruptions, in a real Chromium."""

import contextlib
import json
import os
import signal
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from gates.engine.services.ports import free_port
from gates.qa.results import records
from tests.project import BIN, REPOSITORY, eventually, is_alive, rules

pytestmark = pytest.mark.browser

ZONES = ["America/Los_Angeles", "Europe/London"]
LOGIN = """
route: /private
steps:
  - fill: {label: User, value: ann}
  - fill: {label: Password, value: "tr0ub4dor &3"}
  - click: Enter
  - see: Hello ann
"""
WAITING = "route: /\ntimeout: 2m\nsteps: [screenshot: here, see: Never]"


def cells_of(document):
    return records.read(Path(document["artifacts"], "cells.json"))


def document_of(site, *args, expect=0, **how):
    return json.loads(site.gates("qa", *args, "--json", expect=expect, **how).stdout)


def state_of(user):
    cookie = {"name": "user", "value": user, "domain": "127.0.0.1", "path": "/"}
    return json.dumps({"cookies": [cookie], "origins": []})


@contextlib.contextmanager
def served(site):
    port = free_port()
    with site.start(sys.executable, "server.py", port) as server:
        try:
            eventually(lambda: psutil.Process(server.pid).net_connections())
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_the_demo_shows_the_shop_green_and_then_each_planted_bug(project):
    printed = project.run(sys.executable, REPOSITORY / "examples/demo", "journeys", expect=0).stdout
    green, red = printed.split("Now plant")
    assert "PASSED: 4 passed" in green
    caught = (
        "persistence:reload",
        "layout:overflow",
        "a11y:label",
        "network:500",
        "page:exception",
        "timezone:differs",
    )
    assert [rule for rule in caught if f"[{rule}]" not in red] == []


def test_each_zone_has_its_own_seeded_app_and_each_user_logs_in_once_there(site):
    commands = {
        "fill": {"run": "echo $TZ {web.port} >> seeded.txt", "needs": ["web"]},
        "token": {"run": "cp cy.json {state_file}"},
        "mark": {"run": "echo {word} {web.port} >> marks.txt", "needs": ["web"], "params": {"word": {}}},
    }
    users = {"ann": {"login": "qa/login.yaml"}, "bo": {"login": "bo.json"}, "cy": {"login": "token"}}
    site.configure(commands, timezones=ZONES, seed=["fill"], users=users)
    site.write("qa/login.yaml", LOGIN)
    site.write("bo.json", state_of("bo"))
    site.write("cy.json", state_of("cy"))
    site.flows(
        users="""
            route: /private
            user_context: ann
            steps: [see: Hello ann, as: bo, see: Hello bo, as: cy, request: {url: /api/me, see: cy},
                    as: ann, see: Hello ann, run: {entry: mark, params: {word: "${unique}"}}]
        """,
        again="route: /tab\nuser_context: ann\nsteps: [see: Tab of ann, click: Leave, reload, see: Tab of nobody]",
        west="route: /zone\ntimezones: America/Los_Angeles\nsteps: [see: Server in America/Los_Angeles]",
    )
    results = site.qa()
    assert results["west"]["context"]["cells"] == ["mobile America/Los_Angeles"]
    assert site.read("logins.txt").split() == ["ann", "ann"]
    seeded, marks = (
        dict(map(str.split, site.read(name).splitlines())) for name in ("seeded.txt", "marks.txt")
    )
    assert sorted(seeded) == ZONES
    assert len(marks) == 2
    assert set(marks.values()) == set(seeded.values())


def test_data_that_is_not_disposable_is_never_seeded(site):
    web = {"run": [sys.executable, "server.py", "{port}"], "ready": {"port": "{port}"}}
    site.configure({"web": web, "fill": {"run": "touch seeded"}}, seed=["fill"])
    site.flows(home="route: /")
    assert "web was not seeded" in site.gates("qa", "run").stdout
    assert not (site.root / "seeded").exists()


def test_a_login_that_fails_or_has_expired_is_inconclusive(site):
    site.configure(users={"ann": "qa/login.yaml", "bo": "bo.json", "cy": "qa/cy.yaml"})
    site.write("qa/login.yaml", "timeout: 1s\n" + LOGIN.replace("Hello ann", "Hello Anne"))
    site.write("bo.json", '{"cookies": []}')
    site.flows(ann="route: /private\nuser_context: ann", bo="route: /private\nuser_context: bo")
    site.flows(cy="route: /private\nuser_context: cy\nsteps: [goto: /enter, not_see: Classified]")
    site.write("qa/cy.yaml", LOGIN)
    site.flows(later="route: /expired\nuser_context: bo\nsteps: [click: Orders, not_see: Classified]")
    results = site.qa(expect=3)
    assert rules(results["cy"]) == rules(results["later"]) == ["auth:login-page"]
    assert (rules(results["ann"]), rules(results["bo"])) == (["auth:login-failed"], ["auth:login-page"])
    assert "qa/login.yaml:8" in results["ann"]["findings"][0]["message"]
    assert results["bo"]["context"]["audits"] == 0


def test_a_flow_that_logs_out_ends_no_other_flows_session(site):
    site.configure(users={"ann": "qa/login.yaml"})
    site.write("qa/login.yaml", LOGIN)
    private = "route: /private\nuser_context: ann\n"
    site.flows(leave=private + "steps: [goto: /sign-out]", later=private + "requires: [leave]")
    assert {result["verdict"] for result in site.qa().values()} == {"passed"}
    assert site.read("logins.txt").split() == ["ann", "ann"]


def test_cross_cells_the_sweep_and_a_serial_flow(site):
    site.configure(timezones=ZONES)
    site.flows(west="route: /west", alone="route: /\nserial: true", other="route: /")
    document = document_of(site, "run", "--cross", expect=1)
    west = next(result for result in document["results"] if result["name"] == "west")
    assert sorted(rules(west)) == ["console:error", "timezone:differs"]
    assert west["findings"][0]["context"]["cells"] == [
        "mobile America/Los_Angeles",
        "mobile America/Los_Angeles (server in Europe/London)",
    ]
    cells = cells_of(document)
    assert {cell.flow for cell in cells if cell.rerun} == {"west"}
    for one in (cell for cell in cells if cell.flow == "alone"):
        assert [
            c for c in cells if c.started < one.started + one.seconds and one.started < c.started + c.seconds
        ] == [one]


def test_secrets_are_in_no_output_and_no_kept_file(site):
    site.configure(users={"ann": "qa/login.yaml"}, secrets=["HUSH"])
    site.write("qa/login.yaml", LOGIN)
    enter = "route: /echo\ntimeout: 1s\nsteps:\n- fill: {label: Token, %s}\n- click: Go\n- see: Never"
    site.flows(
        marked=enter % "value: 'zq marked/1', secret: true",
        named=enter % "value: '${API_TOKEN}'",
        sent="route: /\nsteps: [request: {url: /api/items, method: post, json: {password: zq&sent}, status: 200}]",
        listed=enter % "value: '${HUSH}'",
        user="route: /private\nuser_context: ann\ntimeout: 1s\nsteps: [see: Never]",
    )
    done = site.gates(
        "qa", "run", "--json", "--trace", expect=1, env={"API_TOKEN": 'zq"named', "HUSH": "zq&listed"}
    )
    results = {result["name"]: result for result in json.loads(done.stdout)["results"]}
    assert "bad token ***" in json.dumps(results["marked"])
    assert [name for name, r in results.items() if any("trace" in f["context"] for f in r["findings"])] == [
        "user"
    ]
    kept = [done.stdout.encode(), done.stderr.encode()]
    for path in (site.root / ".gates" / "runs").rglob("*.*"):
        if path.suffix == ".zip":
            kept += map(zipfile.ZipFile(path).read, zipfile.ZipFile(path).namelist())
        elif path.suffix != ".png":
            kept.append(path.read_bytes())
    assert b"posted user=ann&word=***" in b"".join(kept)
    assert not [
        secret
        for secret in (b"tr0ub4dor", b"c00k1e", b"zq m", b"zq%2", b"zq&", b'zq"', b"zq\\")
        if secret in b"".join(kept)
    ]


def test_a_dead_app_makes_its_flow_inconclusive_and_the_rest_go_on(site):
    site.flows(a="route: /die\nserial: true", b="route: /")
    results = site.qa(expect=3)
    assert (rules(results["a"]), results["b"]["verdict"]) == (["app:down"], "passed")


def test_an_app_that_cannot_start_shows_its_output(site):
    site.write("server.py", "raise SystemExit('no database')")
    site.flows(a="route: /")
    assert "no database" in site.qa(expect=3)["a"]["findings"][0]["message"]


@pytest.mark.parametrize("part", ["--type=renderer", "--remote-debugging-pipe"])
def test_a_crash_makes_its_flow_inconclusive_and_the_rest_go_on(site, part):
    site.flows(a=WAITING, b="route: /")
    with site.start(BIN / "gates", "qa", "run", "-j1", "--json") as run:
        eventually(lambda: list(site.root.glob(".gates/runs/*/qa/a/*/*here.png")), 60)
        for child in psutil.Process(run.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if part in " ".join(child.cmdline()):
                    child.kill()
        a, b = json.loads(run.communicate()[0])["results"]
    assert (run.returncode, rules(a), b["verdict"]) == (3, ["page:crashed"], "passed")


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_an_interrupt_leaves_no_browser_and_no_server(site, number, status):
    site.flows(a=WAITING)
    with site.start(BIN / "gates", "qa", "run", start_new_session=True) as run:
        eventually(lambda: list(site.root.glob(".gates/runs/*/qa/a/*/*here.png")), 60)
        children = psutil.Process(run.pid).children(recursive=True)
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        errors = run.communicate()[1]
    assert run.returncode == status
    assert number == signal.SIGKILL or errors.strip() == "gates: interrupted"
    assert len(children) > 3
    eventually(lambda: not any(is_alive(child.pid) for child in children))


def test_an_agent_is_called_once_for_each_flow_and_zone_and_must_write_both_reports(site):
    site.write(
        "agent.py",
        """
        import json, pathlib, sys
        prompt, state, report, markdown = map(pathlib.Path, sys.argv[1:])
        text = prompt.read_text()
        open("calls.txt", "a").write(text + state.read_text())
        found = [{"title": "Total is wrong", "severity": "critical", "rule": "DR-12"}] * ("Tokyo" in text)
        report.write_text(json.dumps({"verdict": "fine" if "do-garble" in text else "passed", "findings": found}))
        "do-forget" in text or markdown.write_text("# Report")
        """,
    )
    agent = {
        "run": [
            sys.executable,
            "agent.py",
            "{prompt_file}",
            "{state_file}",
            "{json_report}",
            "{markdown_report}",
        ]
    }
    site.configure(
        {"auditor": agent},
        agent="auditor",
        users={"bo": "bo.json"},
        viewports={"a": "400x400", "b": "500x500"},
    )
    site.write("bo.json", state_of("bo"))
    site.write("rules/shop.md", "### DR-12 Totals add up\n\nTax is included.\n")
    flow = "route: /private\nuser_context: bo\ndomain_rules: [DR-12]\ninstructions: do-"
    site.flows(**{name: flow + name for name in ("pass", "garble", "forget")})
    site.flows(find=f"timezones: [Europe/London, Asia/Tokyo]\nviewports: a\n{flow}find")
    results = site.qa(expect=1)
    assert {name: (result["verdict"], rules(result)) for name, result in results.items()} == {
        "pass": ("passed", []),
        "find": ("failed", ["agent:DR-12"]),
        "garble": ("inconclusive", ["agent:no-report"]),
        "forget": ("inconclusive", ["agent:no-report"]),
    }
    calls = site.read("calls.txt")
    assert [calls.count(text) for text in ("Tax is included.", "/private", '"value": "bo"')] == [5, 5, 5]
    assert Path(results["pass"]["context"]["attachments"][1]).read_text() == "# Report"


def test_an_entry_that_uses_qa_writes_a_test_report(site):
    site.configure({"journeys": {"uses": "qa", "with": {"groups": "smoke"}}})
    site.flows(bad="route: /\ngroup: smoke\ntimeout: 1s\nsteps: [see: Never]", other="route: /broken")
    result = site.results("run", "journeys", expect=1)["journeys"]
    (case,) = ElementTree.parse(result["reports"][0]).iter("testcase")
    assert (case.get("name"), case.get("file"), case[0].tag) == ("bad", "qa/flows/bad.yaml", "failure")


def test_scan_and_run_need_no_catalog(site):
    (site.root / "catalog.yaml").unlink()
    site.write("mine.yml", "route: /\nsteps: [see: Welcome]")
    one_cell = ("--viewport", "mobile", "--zone", "UTC")
    with served(site) as url:
        assert list(site.qa("mine.yml", "--base-url", url, *one_cell)) == ["mine"]
        bounded = site.gates("qa", "scan", url, "--follow-links", "--max-pages", "2", *one_cell).stdout
    assert "4 more pages not visited" in bounded
    assert rules(site.qa("mine.yml", "--base-url", url, *one_cell, expect=3)["mine"]) == ["app:down"]


def test_without_a_browser_it_says_how_to_get_one(site, tmp_path):
    site.flows(home="route: /")
    hidden = {"PLAYWRIGHT_BROWSERS_PATH": str(tmp_path), "GATES_BROWSER": ""}
    assert (
        "playwright install --with-deps webkit"
        in site.gates("qa", "run", "--browser", "webkit", expect=3, env=hidden).stderr
    )
    assert (
        "GATES_BROWSER" in site.gates("qa", "run", expect=3, env={"GATES_BROWSER": "no-such-browser"}).stderr
    )
    assert site.results("doctor", expect=None)["qa: browser"]["verdict"] == "passed"
