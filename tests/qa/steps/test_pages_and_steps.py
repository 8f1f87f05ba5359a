"""Each flow here runs in a real Chromium, all in one run, and must get exactly its verdict and findings."""

import json
import struct
import zipfile
from pathlib import Path

import pytest

from tests.project import rules

pytestmark = pytest.mark.browser

FORM = "route: /form\nsteps:\n"
BRIEFLY = "timeout: 1s\n"
PASSING = {
    "steps": FORM
    + """
      - fill: {label: Name, value: "0123"}
      - press: Enter
      - see: Pressed 0123
      - select: {label: Size, value: Large}
      - see: Size l
      - see: {label: Name, text: "0123"}
      - see: {label: Size, text: Large}
      - not_see: {label: Size, text: Small}
      - check: Gift
      - see: Gift true
      - uncheck: {role: checkbox}
      - see: Gift false
      - upload: {label: Photo, file: server.py}
      - see: Chose server.py
      - hover: Help
      - see: Hovered
      - click: It's "done" >> (1/2)
      - see: Confirmed
      - click: {reads: Eat, within: Pear}
      - see: Ate pear
      - click: {role: button, name: Eat, nth: 0}
      - see: Ate apple
      - remember: {as: code, css: "#code", pattern: 'Order (\\S+)'}
      - use: {flow: _say.yaml, with: {words: "${code} ${env.GREETING} $${left}"}}
      - see: Pressed A-17 hello $${left}
      - fill: {placeholder: Find, test_id: find, value: x}
      - not_see: Hidden words
      - not_see: 1 items
      - not_see: active
      - screenshot: the end
      - goto: /
      - back
      - url: /f*
      - reload
      - click: Open
      - see: Welcome
    """,
    "single-page": """
        route: /app/about
        steps:
          - click: List
          - url: /app/list
          - fill: {label: Task, value: "Task ${unique}"}
          - click: Add
          - persists: {text: "Task ${unique}", via: About}
          - inert: {label: Task, submit: Add}
    """,
    "stubbed": "route: /app/list\nsteps:\n- stub: {url: /api/items, status: 503}\n- see: Could not load",
    "stubbed-json": "route: /app/list\nsteps:\n- stub: {url: /api/*, json: [Canned]}\n- see: Canned",
    "requests": """
        steps:
          - request: {url: /api/me, status: 401}
          - request: {url: /api/items, method: post, json: "sent", status: 201, see: sent}
    """,
    "texts": """
        route: /texts
        steps: [see: Admin, see: Active, see: Total due, see: Tea, see: Shaded words, not_see: Admin tools,
                not_see: Folded, not_see: Faded, not_see: Ghost, not_see: {css: "#faded", text: Faded},
                fill: {label: Note, value: Milk}, not_see: Milk, click: {reads: Cancel, within: order 12}]
    """,
    "styled-box": "route: /styled\nsteps: [check: Dark, see: 'true', uncheck: Dark, click: Export, see: 'false']",
    "held-open": "route: /held",
    "amd": "route: /amd",
    "scroller": "route: /scroller",
    "lower-impact": "route: /headings",
    "allowed-console": "route: /logs\nconsole_allowlist: [Widget 42 is (sad)]",
    "allowed-pattern": "route: /logs\nconsole_allowlist: ['^Widget \\d+']",
    "allowed-request": "route: /late-500\nnetwork_allowlist: [{url: /api/late, status: 500}]",
    "isolated-1": "route: /once\nsteps: [see: First time]",
    "isolated-2": "route: /once\nrequires: isolated-1\nsteps: [see: First time]",
    "summer-time": "route: /today\nclock: 2026-06-30T23:30:00Z\nsteps: [see: '${today} 00:30', see: '2026-07-01']",
    "local-clock": "route: /today\nclock: 2026-07-01 23:59\nsteps: [see: '${today} 23:59', not_see: '${today+1}']",
    "expects-login": "route: /private\nsteps: [url: /enter]",
}
FAILING = {
    "late-500": ("route: /late-500", ["network:500"]),
    "other-status": ("route: /late-500\nnetwork_allowlist: [{url: /api/late, status: 401}]", ["network:500"]),
    "error-page": ("route: /broken", ["network:500"]),
    "dropped": ("route: /dropped", ["network:failed"]),
    "missing-script": ("route: /missing-script", ["network:404", "network:404"]),
    "logs": ("route: /logs", ["console:error"]),
    "throws": ("route: /throws", ["page:exception"]),
    "unlabelled": ("route: /unlabelled", ["a11y:label"]),
    "strict-csp": ("route: /strict", ["a11y:label"]),
    "sandbox-csp": ("route: /sandboxed\nsteps: [fill: {css: input, value: a}]", ["a11y:label"]),
    "shadow": ("route: /shadow", ["a11y:button-name"]),
    "framed": ("route: /framed", ["a11y:label"]),
    "out-of-reach": ("route: /out-of-reach", ["a11y:label"]),
    "framed-sandbox": ("route: /framed-sandbox", ["a11y:image-alt"]),
    "wcag-2-2": ("route: /small", ["a11y:target-size"]),
    "modal": ("route: /modal\nsteps: [click: Open]", ["a11y:label"]),
    "wide": ("route: /wide", ["layout:overflow"]),
    "missing": (BRIEFLY + FORM + "- click: Halp\n- see: never reached", ["step:failed"]),
    "part-of-a-name": (BRIEFLY + FORM + "- click: Delete", ["step:failed"]),
    "hidden": (BRIEFLY + FORM + "- see: Hidden words", ["step:failed"]),
    "hidden-twin": (BRIEFLY + "route: /texts\nsteps: [not_see: Admin]", ["step:failed"]),
    "in-a-field": (BRIEFLY + "route: /texts\nsteps: [not_see: Bo Peep]", ["step:failed"]),
    "only-typed": (
        BRIEFLY + "route: /texts\nsteps: [fill: {label: Note, value: Milk}, see: Milk]",
        ["step:failed"],
    ),
    "other-row": (
        BRIEFLY + "route: /texts\nsteps: [click: {reads: Cancel, within: Order 1}]",
        ["step:failed"],
    ),
    "escaped-answer": (
        "steps: [request: {url: /api/items, method: post, json: Zoë, not_see: Zoë}]",
        ["step:failed"],
    ),
    "popover": ("route: /popover\nsteps: [click: Open]", ["a11y:label"]),
    "css-menu": ("route: /menu\nsteps: [hover: Menu]", ["a11y:label"]),
    "no-holder": (BRIEFLY + FORM + "- not_see: {text: Eat, within: Plum}", ["step:failed"]),
    "wrong-url": (BRIEFLY + FORM + "- url: /for", ["step:failed"]),
    "other-site": (BRIEFLY + "route: /away\nsteps: [click: Away, url: /*/zone]", ["step:failed"]),
    "late-text": ("timeout: 2s\nroute: /late-text\nsteps: [not_see: Classified]", ["step:failed"]),
    "redirected-request": ("steps: [request: /private]", ["step:failed"]),
    "lost": (BRIEFLY + "route: /once\nsteps: [persists: First time]", ["persistence:reload"]),
    "only-cached": ("timeout: 5s\nroute: /cached\nsteps: [persists: Kept]", ["persistence:reload"]),
    "forgets": (BRIEFLY + "route: /forgets\nsteps: [persists: Kept]", ["persistence:navigation"]),
    "only-echoed": (
        BRIEFLY + "route: /raw\nsteps: [fill: {label: Note, value: Milk}, click: Send, persists: Milk]",
        ["persistence:reload"],
    ),
    "raw": ("route: /raw\nsteps: [inert: Note]", ["injection:executed"]),
    "swallowed": (BRIEFLY + FORM + "- inert: Search", ["step:failed"]),
}
INCONCLUSIVE = {
    "ambiguous": (FORM + "- click: Eat", ["step:ambiguous"]),
    "login-page": ("route: /private", ["auth:login-page"]),
    "login-page-seen": ("route: /private\nsteps: [see: Site]", ["auth:login-page"]),
    "dependant": ("route: /\nrequires: [missing]", ["flow:not-run"]),
    "no-agent": ("route: /\ninstructions: Look around.", ["agent:none"]),
    "blank": (BRIEFLY + "route: /blank", ["page:blank"]),
    "blank-not-see": (BRIEFLY + "route: /blank\nsteps: [not_see: Classified]", ["page:blank"]),
    # Flows start in the order of their names, and this one's long wait should pass while the others run.
    "a-hung-page": (BRIEFLY + "route: /stuck\nsteps: [click: Wait]", ["page:hung"]),
    "not-html": ("route: /api/items", ["page:not-html"]),
    "bad-selector": (FORM + "- click: {css: 'a[['}", ["step:not-run"]),
}
CASES = {
    **{name: (text, "passed", []) for name, text in PASSING.items()},
    **{name: (text, "failed", found) for name, (text, found) in FAILING.items()},
    **{name: (text, "inconclusive", found) for name, (text, found) in INCONCLUSIVE.items()},
}


def test_each_flow_gets_its_verdict_and_one_finding_for_each_cause(site):
    site.flows(**{name: text for name, (text, _, _) in CASES.items()})
    site.flows(_say="steps:\n- fill: {label: Name, value: '${words}'}\n- press: {key: Enter, label: Name}")
    results = site.qa(expect=1, env={"GREETING": "hello"})

    wrong = {
        name: [result["verdict"], *(finding["message"] for finding in result["findings"])]
        for name, result in results.items()
        if (result["verdict"], rules(result)) != CASES[name][1:]
    }
    assert not wrong, json.dumps(wrong, indent=1)
    assert results.keys() == CASES.keys()

    (missing,) = results["missing"]["findings"]
    assert (missing["path"], missing["line"]) == ("qa/flows/missing.yaml", 4)
    assert 'the nearest texts are "Help"' in missing["message"]
    assert "trace.trace" in zipfile.ZipFile(missing["context"]["trace"]).namelist()
    assert size_of(missing["context"]["screenshot"]) == (375, 812)

    ambiguous = results["ambiguous"]["findings"][0]["message"]
    assert 'nth 0: <button> Eat in "Apple Eat"' in ambiguous
    assert 'nth 1: <button> Eat in "Pear Eat"' in ambiguous

    wide = results["wide"]["findings"][0]["context"]
    assert "#wide" in wide["detail"]
    assert wide["box"]["y"] == 200 < size_of(wide["screenshot"])[1] < 812
    assert size_of(results["wide"]["context"]["screenshots"][0]) == (375, 812)

    assert "a11y:heading-order" in results["lower-impact"]["note"]
    assert "in-the-markup" not in json.dumps(results)
    assert results["logs"]["findings"][0]["context"]["title"] == "console error: Widget <n> is (sad)"


@pytest.mark.parametrize(
    ("setting", "status", "rule"),
    [({"a11y_impact": "moderate"}, 1, "a11y:heading-order"), ({"a11y_timeout": "1ms"}, 3, "a11y:not-run")],
)
def test_axe_settings(site, setting, status, rule):
    site.configure(**setting)
    site.flows(page="route: /headings")
    assert rules(site.qa(expect=status)["page"]) == [rule]


def size_of(png):
    return struct.unpack(">II", Path(png).read_bytes()[16:24])
