"""Pointer steps, states, dialogs, downloads, mail and Python, each passing and failing."""

import sys

import pytest

from tests.qa.flow_cases import fails, flow, passes

pytestmark = pytest.mark.browser

STEPS = """
from playwright.async_api import expect


async def sign(page, values):
    await page.get_by_text("Buy milk").dblclick()
    values["word"] = "Editing"


async def doubt(page, values):
    await expect(page.locator("h1")).to_have_text(values["unique"], timeout=50)


async def spoil(page, values):
    await page.evaluate("said.innerHTML = '<input>'")


async def slip(page, values):
    await pgae.reload()


async def forget(page, values):
    expect(page.locator("h1")).to_have_text("Another")
"""
BOARD = """
    see: {label: Find, focused: true}, see: {role: listitem, count: 2}, see: {text: Four, count: 0},
    see: {reads: Pay, enabled: false}, not_see: {role: button, name: Pay, enabled: true},
    see: {reads: Gift, checked: true}, see: {role: link, name: Export, attribute: {href: /stock.csv}},
    see: {text: Buy milk, exact: true}, not_see: {text: Buy, exact: true}, not_see: {text: buy milk, exact: true},
    drag: {from: Card, to: Done}, see: Dropped card, drag: {from: Knob, to: Done}, see: Slid,
    double_click: Buy milk, see: Editing, see: Buy milk, right_click: Buy milk, see: Menu,
    click: {reads: Buy milk, modifiers: Shift}, see: Range,
    dialog: {see: Really delete 3, answer: dismiss}, click: Delete, see: Kept,
    dialog: {value: Ann}, click: Greet, see: Hi Ann, click: Save, see: could not save,
    download: {reads: Export, filename: "*.csv", see: "tea,3", not_see: "tea,3,4"},
    python: "qa/steps.py:sign", see: "${word}", run: {entry: say, as: said, pattern: '=(\\w+)'}, see: "${said}"
"""
MAIL = """
    request: "/api/mail?${unique}@x.example",
    mail: {to: "${unique}@x.example", subject: Reset, see: Code 4711, link_as: reset, as: code, pattern: '\\d+'},
    goto: "${reset}", url: "/?a=1&b=2", goto: "/#${code}", url: "/#4711"
"""


def test_each_step_passes_and_fails(site, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    say = {"run": [sys.executable, "-c", "print('word=Knob')"]}
    site.configure({"say": say}, env={"SMTP_PORT": "{qa.mail.port}"})
    site.write("qa/steps.py", STEPS)
    results = site.check(
        {
            "board": passes("/board", BOARD),
            "mail": passes("/", MAIL),
            "phone": passes(
                "/device",
                "see: Dark true, see: Far down, click: Go, see: tapped",
                viewports="Pixel 7",
                color_scheme="dark",
            ),
            "window": fails("/device", "see: Light false, click: Go, see: tapped", 'see "tapped" failed'),
            "double": fails("/board", "double_click: Three", "hidden because"),
            "right": fails("/board", "right_click: Three", "hidden because"),
            "drag": fails("/board", "drag: {from: Card, to: Three}", "hidden because"),
            "count": fails("/board", "see: {role: listitem, count: 3}", "2 were seen, not 3"),
            "exact": fails("/board", "see: {role: button, name: pay, exact: true}", "was not on"),
            "enabled": fails("/board", "see: {reads: Pay, enabled: true}", "never enabled"),
            "checked": fails("/board", "see: {label: Gift, checked: false}", "never not checked"),
            "focused": fails("/board", "see: {label: Gift, focused: true}", "never focused"),
            "attribute": fails("/board", "see: {reads: Export, attribute: {href: /stock}}", "never href"),
            "select": fails("/board", "select: {label: Find, value: a}", "was not on"),
            "check": fails("/board", "check: Find", "was not on"),
            "uncheck": fails("/board", "uncheck: Pay", "was not on"),
            "press": fails("/board", "press: {key: Enter, text: Three}", "hidden because"),
            "remember": fails(
                "/board", "remember: {as: n, css: h1, pattern: '[0-9]'}", "nothing to remember"
            ),
            "back": fails("/board", "back", "no earlier page"),
            "no-dialog": fails("/board", "dialog: Really, click: Buy milk", "no dialog came"),
            "other-dialog": fails("/board", "dialog: Really delete 4, click: Delete", "Really delete 3?"),
            "file": fails("/board", "download: {reads: Export, see: 'tea,4'}", "lacks", timeout="3s"),
            "filename": fails(
                "/board", "download: {reads: Export, filename: '*.pdf'}", "named", timeout="3s"
            ),
            "no-download": fails("/board", "download: Buy milk", "no download began"),
            "no-mail": fails("/", "request: '/api/mail?a@x.example', mail: b@x.example", "to a@x.example"),
            "no-value": fails("/", "run: {entry: say, as: said, pattern: none}", "nothing to keep"),
            "doubt": fails("/board", "python: 'qa/steps.py:doubt'", "AssertionError"),
            "audited": fails("/board", "python: 'qa/steps.py:spoil'", "", ["a11y:label"]),
            "forget": (flow("/", "python: 'qa/steps.py:forget'"), "inconclusive", ["step:not-run"], "await"),
            "emptied": (flow("/", "not_see: '${EMPTY}'"), "inconclusive", ["step:not-run"], "is empty"),
            "both": fails("/", "request: {url: /stock.csv, see: tea, not_see: tea}", 'holds "tea"'),
            "part-of-a-number": fails(
                "/", "request: {url: /stock.csv, see: ['tea,3', '3,4']}", 'lacks "3,4"'
            ),
            "slip": (flow("/", "python: 'qa/steps.py:slip'"), "inconclusive", ["step:not-run"], "NameError"),
        }
    )

    def place(name):
        (finding,) = results[name]["findings"]
        return finding["path"], site.read(finding["path"]).splitlines()[finding["line"] - 1].strip()[:12]

    assert place("doubt") == ("qa/steps.py", "await expect")
    assert place("slip") == ("qa/steps.py", "await pgae.r")
    assert place("forget") == ("qa/steps.py", "expect(page.")
