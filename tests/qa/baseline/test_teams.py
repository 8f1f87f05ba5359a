"""A baseline that a team can live with: shared headers, wrappers, flakes and several entries."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from gates.baseline.terms import Terms
from gates.qa.baseline import accept, baseline_file
from gates.qa.results.model import Age, Fixed
from tests.qa.sightings import TODAY, accepting, judged, record, results, seen

LOGO = "site-wide header a"


def fault(*marks, page="/", rule="a11y:link-name"):
    elements = {mark: marks.count(mark) for mark in marks}
    return seen(f"Name it on {page}", rule=rule, times=len(marks), elements=elements)


def statuses(*records, **policy):
    return [finding.context["status"] for result in judged(*records, **policy) for finding in result.findings]


def test_a_defect_in_the_header_is_accepted_once_for_every_flow_and_page(tmp_path):
    accepted = accepting(record(fault(LOGO), fault(LOGO, page="/a")), record(fault(LOGO), flow="other"))
    assert [(entry.flow, entry.title) for entry in accepted.values()] == [("*", "Name it on any page")]
    baseline_file.write(path := tmp_path / "baseline.json", accepted.values())
    assert (baseline_file.load(path), json.loads(path.read_text())["version"]) == (accepted, 2)

    def in_a_new_flow(*marks):
        return statuses(record(fault(*marks, page="/b"), flow="new"), accepted=accepted)

    assert in_a_new_flow(LOGO) == in_a_new_flow("site-wide header div a") == ["known"]
    assert in_a_new_flow(LOGO, LOGO) == in_a_new_flow("site-wide footer a") == ["worse"]
    assert in_a_new_flow(LOGO, "main a") == ["new"]


def test_a_pages_own_defect_is_accepted_only_there():
    both = record(fault(LOGO, "main a"))
    accepted = accepting(both)
    assert statuses(both, replace(both, flow="other"), accepted=accepted) == ["known", "new"]
    assert statuses(record(fault("main a", "main a")), accepted=accepted) == ["worse"]
    assert accepting(both, old=accepted) == accepted


def test_a_sidebar_that_only_one_page_has_excuses_no_other_pages():
    side, pages = "site-wide aside a", ("/", "/b")
    accepted = accepting(record(fault(LOGO, side), fault(LOGO, page="/b"), pages=pages))
    later = record(fault(LOGO, side), fault(LOGO, side, page="/b"), pages=pages)
    assert statuses(later, accepted=accepted) == ["worse", "known"]
    # A header that is accepted for all stays so when a run happens to show it on one page.
    assert accepting(record(fault(LOGO, side), pages=pages), old=accepted) == accepted


def test_a_shared_entry_goes_only_when_every_flow_is_without_it_and_expires_like_any():
    accepted = accepting(record(fault(LOGO)), expires="2030-01-01")
    assert accepting(record(), old=accepted) == accepting(record(fault(LOGO)), old=accepted) == accepted
    assert statuses(record(fault(LOGO)), accepted=accepted) == ["expired"]
    assert accepting(record(), record(flow="other"), old=accepted) == {}


def missing(*steps, title="GET /logo.png answered 404", kind="image"):
    marks = [f"{kind}, at {step}" if step else kind for step in steps]
    return seen(title, rule="network:404", times=len(marks), elements=Counter(marks))


def test_what_several_pages_cause_by_loading_is_accepted_once_however_many_a_flow_loads():
    two_pages = record(missing("goto /a", "click Next")), record(missing("goto /b"), flow="other")
    accepted = accepting(*two_pages)
    assert [(entry.flow, entry.elements) for entry in accepted.values()] == [
        ("*", {"mobile UTC": {"image, at any step": 1}})
    ]
    longer = record(missing("goto /c", "reload", "reload", ""), flow="new")
    assert statuses(*two_pages, longer, accepted=accepted) == ["known"] * 3
    assert statuses(record(missing("goto /c", kind="fetch")), accepted=accepted) == ["new"]
    assert accepting(two_pages[0], record(flow="other"), old=accepted) == accepted
    assert accepting(record(), record(flow="other"), old=accepted) == {}


@pytest.mark.parametrize(
    "finding",
    [
        missing("goto /a", "goto /a?page=2", "click Save"),
        missing("goto /orders/1", "goto /orders/2"),
        missing("goto /a", "goto /b", title="GET /avatars/<n>.png answered 404"),
    ],
)
def test_but_not_what_may_be_one_pages_or_one_records(finding):
    assert [entry.flow for entry in accepting(record(finding)).values()] == ["flow"]


def test_a_flows_own_entry_for_it_still_counts():
    accepted = accepting(record(missing("goto /a")))
    accepted = accepting(record(missing("goto /a")), record(missing("goto /b"), flow="other"), old=accepted)
    assert sorted(entry.flow for entry in accepted.values()) == ["*", "flow"]
    assert statuses(record(missing("goto /a", "goto /a")), accepted=accepted) == ["worse"]


def test_a_released_entry_still_excuses_its_own_flow_alone():
    released, now = accepting(record(fault("header a")), reason="old"), record(fault(LOGO))
    assert statuses(now, replace(now, flow="other"), accepted=released) == ["known", "new"]
    assert [(entry.flow, entry.reason) for entry in accepting(now, old=released).values()] == [
        ("flow", "old")
    ]


@pytest.mark.parametrize(
    ("accepted", "now", "status"),
    [
        (["main a:2"], ["main div:3 a"], "known"),
        (["main div a"], ["main a"], "known"),
        (["main p a"], ["div div main p a"], "known"),
        (["main a", "main a:3"], ["main div a", "main a:2"], "known"),
        (["main a"], ["main a", "main div a"], "worse"),
        (["main a"], ["main div a", "main div a:2"], "worse"),
        (["main a"], ["main div a:2"], "worse"),
        (["main a"], ["main form a"], "worse"),
        (["main div a"], ["main div:2 a"], "worse"),
    ],
)
def test_a_wrapper_changes_nothing_and_a_second_occurrence_blocks(accepted, now, status):
    entries = accepting(record(fault(*accepted)), reason="why")
    assert statuses(record(fault(*now)), accepted=entries) == [status]
    [entry] = accepting(record(fault(*now)), old=entries).values()
    assert (sorted(entry.elements["mobile UTC"]), entry.reason) == (sorted(now), "why")


def test_a_wrapper_renumbers_its_neighbours_of_other_rules():
    accepted = accepting(record(fault("main a"), fault("main div img", rule="a11y:image-alt")))
    now = record(fault("main div a"), fault("main div:2 img", rule="a11y:image-alt"))
    assert statuses(now, accepted=accepted) == ["known", "known"]


@pytest.mark.parametrize("is_flaky", [True, False])
def test_accept_keeps_what_comes_and_goes(is_flaky):
    accepted = accepting(record(seen("old")))
    gone = Fixed(*accepted, "console:error", "high", "old", age=Age(0, 0, 2, is_flaky, "high"))
    flow = replace(*results(record()), fixed=(gone,))
    assert accept.updated(accepted, [flow], ["flow"], Terms(TODAY)) == (accepted if is_flaky else {})


def test_what_stopped_a_flow_comes_first():
    [result] = judged(record(seen("grave", "critical"), seen("stop", rule="step:failed")))
    assert [finding.rule for finding in result.findings] == ["step:failed", "console:error"]


def test_so_does_a_step_that_could_not_be_judged():
    halted = record(seen("grave", "critical"), unjudged=(seen("two match", rule="step:ambiguous"),))
    [result] = judged(replace(halted, steps=(replace(halted.steps[0], verdict="inconclusive"),)))
    assert [finding.rule for finding in result.findings] == ["step:ambiguous", "console:error"]


HEADER = """<!-- page PATH --><script>
document.body.insertAdjacentHTML("afterbegin", '<div role="banner"><button id="menu"></button></div>');
console.error("The menu is broken");
</script>BODY"""


@pytest.mark.browser
def test_a_team_accepts_two_entries_then_wraps_an_element_and_adds_a_flow(site):
    pages = site.read("pages.html")

    def serve(body):
        own = [HEADER.replace("BODY", body).replace("PATH", path) for path in ("/one", "/two")]
        site.write("pages.html", pages + "".join(own) + HEADER.replace("PATH", "/three"))

    serve("<p>PATH</p><input>")
    site.configure({name: {"uses": "qa", "with": {"flows": [name]}} for name in ("one", "two")})
    site.flows(one="route: /one", two="route: /two")
    site.gates("run", "one", expect=1)
    site.gates("qa", "accept")
    held = json.loads(site.read("qa/baseline.json"))["findings"]
    assert [(entry["flow"], entry["rule"]) for entry in held] == [
        ("*", "a11y:button-name"),
        ("*", "console:error"),
        ("one", "a11y:label"),
        ("two", "a11y:label"),
    ]
    serve('<p>PATH</p><div class="field"><input></div>')
    site.flows(three="route: /three")
    assert site.qa().keys() == {"one", "two", "three"}
