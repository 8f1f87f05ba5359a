"""What happens late, or beside the page, is noticed, and what only passes by is no alarm."""

import pytest

from tests.project import rules
from tests.qa.flow_cases import fails, passes

pytestmark = pytest.mark.browser


def test_late_and_outside_faults_are_found_and_blamed_on_their_own_flow(site, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    slowly = {"timeout": "5s"}
    late = ("pushed", "events", "stream", "poll", "notice")
    site.check(
        {
            "socket": fails("/live", "click: Pay, not_see: Payment failed", "came late", **slowly),
            **{
                way: fails(f"/outcome#{way}", "click: Pay, not_see: Payment failed", "failed", **slowly)
                for way in late
            },
            "none-counted": fails(
                "/outcome#notice",
                "click: Pay, see: {text: Payment failed, count: 0}",
                "closed itself",
                **slowly,
            ),
            "spinner": passes("/outcome#spinner", "click: Pay, not_see: Paying"),
            "fading": passes("/outcome#fading", "click: Pay, see: Paid, click: Undo, see: Undone"),
            "loading": passes("/loading", "click: Start"),
            "loading-at-the-end": passes("/loading", "see: Site"),
            "logged": fails(
                "/calls#raise?200&divide", "", "ZeroDivisionError", ["server:exception"], **slowly
            ),
            "explained": fails("/calls#raise?500&look-up", "", "KeyError", ["network:500"], **slowly),
            "allowed": passes("/calls#raise?200&convert", log_allowlist="ValueError"),
            "toast": fails("/toast", "click: Save, see: Saved", "", ["a11y:color-contrast"], **slowly),
            "timer": fails("/timed", "click: Save, see: Saved", "/broken", ["network:500"], **slowly),
            "timed-text": fails("/timed", "click: Send, not_see: refused", "refused", timeout="2s"),
            "alert": fails("/board", "click: Save, not_see: could not save", "an alert said"),
            "cut": fails("/board", "click: Cut", "cut it short", ["network:failed"], **slowly),
            "refused": fails(
                "/board", "click: Refused", "refused the download", ["network:failed"], **slowly
            ),
            "debounce": passes("/debounced", "fill: {label: Find, value: a}, see: Found", clock="2026-01-01"),
            "worker": passes("/offline", "stub: {url: /api/items, status: 503}, click: Load, see: Load 503"),
        }
    )


def test_a_named_flow_that_is_filtered_out_is_inconclusive(site):
    site.flows(ok="route: /", menu="route: /\nviewports: 800x600")
    results = site.qa("ok", "menu", "--viewport", "mobile", expect=3)
    assert (results["ok"]["verdict"], rules(results["menu"])) == ("passed", ["flow:not-run"])
