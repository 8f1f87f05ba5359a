"""What the accepted run shows: which lists are data, and which elements the pages share."""

import json
from dataclasses import replace

import pytest

from gates.qa.baseline import baseline_file
from gates.qa.flows.values import Values
from gates.qa.results import occurrences, surroundings
from gates.qa.results.occurrences import Element
from gates.reports.secrets import Secrets
from tests.qa.sightings import DESK, PHONE, accepting, judged, record, seen

PHONE_IN_TOKYO = replace(PHONE, zone="Asia/Tokyo")


def statuses(*records, **policy):
    return [finding.context["status"] for result in judged(*records, **policy) for finding in result.findings]


def beside(*texts, peers=1, is_typed=False):
    return {
        "peers": peers,
        "is_typed": is_typed,
        "numbered_faulty": [],
        "numbered_sound": [],
        "texts": list(texts),
    }


def fault(mark, times=1, *, peers=None, texts=(), is_typed=False, page="/", rule="a11y:button-name", **rest):
    around = {mark: beside(*texts, peers=peers or times, is_typed=is_typed)}
    return seen(
        f"Name it on {page}", rule=rule, times=times, elements={mark: times}, surroundings=around, **rest
    )


def listed(faulty, of, cell=PHONE, flow="flow", mark="ul li button", **rest):
    return record(fault(mark, faulty, peers=of, **rest), cell=cell, flow=flow)


@pytest.mark.parametrize(
    "accepted_run",
    [
        [listed(1, of=3), listed(2, of=4, cell=PHONE_IN_TOKYO)],
        [listed(1, of=3, is_typed=True)],
    ],
)
def test_rows_that_flows_add_are_not_counted_and_a_fault_that_spreads_is(accepted_run, tmp_path):
    accepted = accepting(*accepted_run)
    baseline_file.write(path := tmp_path / "baseline.json", accepted.values())
    assert (baseline_file.load(path), json.loads(path.read_text())["version"]) == (accepted, 2)
    longer = listed(7, of=9)
    wrapped = listed(7, of=20, mark="div ul li button")
    assert statuses(longer, accepted=accepted) == statuses(wrapped, accepted=accepted) == ["known"]
    assert accepting(longer, old=accepted) == accepted
    assert statuses(listed(3, of=3), accepted=accepted) == ["worse"]
    assert statuses(listed(8, of=9), accepted=accepted) == ["worse"]
    assert statuses(listed(7, of=9, mark="ul li button:2"), accepted=accepted) == ["worse"]


@pytest.mark.parametrize(
    "other_view",
    [listed(1, of=2, cell=DESK), listed(1, of=1, cell=DESK), listed(3, of=3, flow="other")],
    ids=["as long", "on a wider screen", "for a member"],
)
def test_each_row_of_a_list_that_the_same_steps_leave_as_long_counts(other_view):
    accepted = accepting(listed(2, of=2), other_view)
    assert statuses(listed(3, of=3), accepted=accepted) == ["worse"]
    (typed,) = judged(listed(3, of=3, is_typed=True), accepted=accepted)[0].findings
    assert typed.context["blocks"] and "to accept it at any length" in typed.context["why"]


def test_a_run_with_fewer_added_rows_leaves_the_file_as_it_is():
    accepted = accepting(listed(4, of=5, is_typed=True))
    assert accepting(listed(2, of=3, is_typed=True), old=accepted) == accepted


def test_added_rows_excuse_no_other_viewport():
    accepted = accepting(listed(1, of=1, is_typed=True))
    assert statuses(listed(2, of=2, cell=DESK), accepted=accepted) == ["worse"]


def test_a_flow_that_finds_the_rows_of_another_is_green_whichever_comes_first():
    adding = listed(1, of=3, is_typed=True)
    accepted = accepting(adding, record(flow="other"))
    assert statuses(listed(4, of=6, flow="other", cell=PHONE_IN_TOKYO), accepted=accepted) == ["known"]
    assert statuses(listed(4, of=4, flow="other"), accepted=accepted) == ["worse"]
    assert statuses(listed(1, of=3, flow="other", cell=DESK), accepted=accepted) == ["new"]
    assert statuses(listed(1, of=3, flow="other", page="/about"), accepted=accepted) == ["new"]
    expired = {name: replace(entry, expires="2020-01-01") for name, entry in accepted.items()}
    assert statuses(listed(1, of=3, flow="other"), accepted=expired) == ["new"]


def test_a_growing_list_is_fixed_only_when_no_flow_finds_a_faulty_row():
    accepted = accepting(listed(1, of=3, is_typed=True), listed(2, of=4, flow="other"))
    too_early = record(flow="other")
    assert accepting(too_early, old=accepted) == accepted
    assert accepting(listed(1, of=3), too_early, old=accepted) == accepted
    assert accepting(record(), too_early, old=accepted) == {}


def test_the_message_describes_the_element_that_is_not_accepted():
    def links(*marks):
        details = {mark: f"{mark} is pale" for mark in marks}
        elements = dict.fromkeys(marks, 1)
        return record(
            seen("Pale", times=len(marks), detail="all are pale", elements=elements, details=details)
        )

    (finding,) = judged(links("p a", "ul a"), accepted=accepting(links("p a")))[0].findings
    assert "ul a is pale" in finding.message and "all are pale" not in finding.message


def fruit(faulty, sound):
    rows = {"ul li button": {"faulty": faulty, "sound": sound}}
    return listed(len(faulty), of=len(faulty) + len(sound), is_typed=True, rows=rows)


@pytest.mark.parametrize("added", [{}, {"3": "Fig"}, {"3": "Fig", "4": "Date"}])
def test_added_rows_hide_no_spread_to_a_row_that_was_sound(added):
    accepted = accepting(fruit({"2": "Pear", "3": "Kiwi"}, ["Apple"]))
    spread = fruit({"1": "Apple", "2": "Pear", **added}, ["Lime", "Plum"])
    (finding,) = judged(spread, accepted=accepted)[0].findings
    assert finding.context["blocks"] and finding.context["why"].startswith('has spread to the row "Apple"')
    assert statuses(spread, accepted=accepting(spread, old=accepted)) == ["known"]


def test_nor_to_a_row_that_only_its_number_tells_apart():
    def tasks(*rows):
        """A row that ends in `!` has the fault."""
        places = [place for place, text in enumerate(rows) if text.endswith("!")]
        row = {"tag": "li", "place": 1, "list": 0, **dict.fromkeys(["data-testid", "id", "name", "role"])}
        survey = {
            "lineages": [[{**row, "row": place}] for place in places],
            "lists": [[[text.rstrip("!")] for text in rows]],
            **{
                name: [value] * len(places)
                for name, value in (("boxes", None), ("peers", len(rows)), ("texts", ""))
            },
        }
        faulty = occurrences.elements(survey, str)
        marked = {"rows": occurrences.rows_of(faulty), "surroundings": surroundings.of(faulty, ["Late"])}
        return record(
            seen("Pale on /", rule="a11y:contrast", times=len(places), elements={"li": len(places)}, **marked)
        )

    accepted = accepting(tasks("Task 1", "Task 2", "Late!", "Fine"))
    added = ("Late!", "Fine", "Fine", "Late!", "Fine")
    assert statuses(tasks("Task 1", "Task 2", *added), accepted=accepted) == ["known"]
    assert statuses(tasks("Task 1", "Task 2!", *added), accepted=accepted) == ["worse"]


def test_the_stripes_of_a_list_move_when_a_row_is_added_above():
    accepted = accepting(fruit({"1": "Pear", "3": "Kiwi"}, ["Apple", "Lime"]))
    longer = fruit({"1": "Fig", "3": "Apple", "5": "Lime"}, ["Pear", "Kiwi"])
    assert statuses(longer, accepted=accepted) == ["known"]
    accepted = accepting(fruit({"4": "Kiwi"}, ["Apple", "Pear", "Lime"]))
    by_chance = fruit({"2": "Pear", "4": "Kiwi", "6": "Fig"}, ["Apple", "Lime", "Plum"])
    assert statuses(by_chance, accepted=accepted) == ["worse"]


def test_a_mended_row_of_a_growing_list_pays_for_no_other():
    accepted = accepting(fruit({"1": "Pear", "2": "Kiwi"}, ["Apple"]))
    assert statuses(fruit({"2": "Kiwi", "3": "Apple"}, ["Pear"]), accepted=accepted) == ["worse"]
    mended = fruit({"2": "Kiwi", "4": "Fig"}, ["Pear", "Apple"])
    assert statuses(mended, accepted=accepted) == ["known"]
    again = fruit({"1": "Pear", "2": "Kiwi", "4": "Fig"}, ["Apple"])
    assert statuses(again, accepted=accepting(mended, old=accepted)) == ["worse"]


def on_pages(mark, texts, flow="flow", audited=(), **rest):
    faults = [fault(mark, texts=[text] if text else [], page=page, **rest) for page, text in texts.items()]
    return record(*faults, flow=flow, pages=(*texts, *audited))


def test_an_element_that_two_pages_have_beside_the_same_text_is_accepted_once(tmp_path):
    run = on_pages("div a", {"/": "Shop", "/cart": "Shop", "/login": "Sign in"})
    accepted = accepting(run)
    assert sorted(entry.title for entry in accepted.values()) == ["Name it on /login", "Name it on any page"]
    baseline_file.write(path := tmp_path / "baseline.json", accepted.values())
    assert baseline_file.load(path) == accepted == accepting(run, old=accepted)
    assert statuses(run, accepted=accepted) == ["known"] * 3

    def in_a_new_flow(mark, page, text, **rest):
        return statuses(on_pages(mark, {page: text}, flow="new", **rest), accepted=accepted)

    assert in_a_new_flow("div a", "/new", "Shop") == in_a_new_flow("div div a", "/new", "Shop") == ["known"]
    assert in_a_new_flow("div a", "/cart", "Hello, Ann") == ["known"]
    assert in_a_new_flow("div a", "/new", "Other") == in_a_new_flow("div a:2", "/new", "Shop") == ["new"]
    assert in_a_new_flow("div a", "/new", "Shop", times=2) == ["worse"]
    assert accepting(record(), record(flow="other"), old=accepted) == {}


@pytest.mark.parametrize("mark", ["site-wide nav a", "div a"])
def test_a_visitors_link_excuses_no_members_link_at_its_place(mark, tmp_path):
    visitor, member = on_pages(mark, {"/": "Join", "/cart": "Join"}), record(flow="other", pages=("/",))
    accepted = accepting(visitor, member)
    baseline_file.write(path := tmp_path / "baseline.json", accepted.values())
    assert baseline_file.load(path) == accepted == accepting(visitor, member, old=accepted)

    profile = on_pages(mark, {"/": "Profile"}, flow="other")
    assert statuses(profile, accepted=accepted) == ["new"]
    assert statuses(profile, accepted=accepting(visitor, old=accepted)) == ["new"]
    assert statuses(profile, accepted=accepting(visitor, profile, old=accepted)) == ["known"]
    logged_out = on_pages(mark, {"/": "Join"}, flow="other")
    reworded, new_flow = on_pages(mark, {"/": "Sign up"}), on_pages(mark, {"/": "Bob"}, flow="new")
    assert statuses(logged_out, reworded, new_flow, accepted=accepted) == ["known"] * 3


def test_and_neither_does_its_neighbour():
    def links(flow, **texts):
        marks = {f"site-wide nav a:{place[-1]}": text for place, text in texts.items()}
        around = {mark: beside(text) for mark, text in marks.items()}
        pale = seen("Pale on /", times=len(marks), elements=dict.fromkeys(marks, 1), surroundings=around)
        return record(pale, flow=flow, pages=("/",))

    accepted = accepting(links("flow", at2="Join", at3="Help"), links("other", at3="Help"))
    assert statuses(links("other", at2="Lists", at3="Help"), accepted=accepted) == ["new"]


@pytest.mark.parametrize("texts", [{"/": "Shop", "/cart": "Cart"}, {"/": "", "/cart": ""}, {"/": "Shop"}])
def test_but_not_one_that_is_only_built_alike(texts):
    assert {entry.flow for entry in accepting(on_pages("div a", texts)).values()} == {"flow"}


@pytest.mark.parametrize(
    ("rule", "sound_pages", "same_layout", "other_layout"),
    [
        ("a11y:html-has-lang", (), "known", "known"),
        ("a11y:html-has-lang", ("/admin",), "known", "new"),
        ("a11y:document-title", (), "known", "known"),
        ("a11y:document-title", ("/admin",), "new", "new"),
    ],
)
def test_a_fault_of_the_whole_page(rule, sound_pages, same_layout, other_layout):
    run = on_pages("html", {"/": "Shop", "/cart": "Shop"}, rule=rule)
    wider = replace(run, pages=(*run.pages, *sound_pages))
    for accepted in (accepting(wider), accepting(wider, old=accepting(run))):
        for page, status in (({"/new": "Shop"}, same_layout), ({"/admin": "Admin"}, other_layout)):
            assert statuses(on_pages("html", page, flow="new", rule=rule), accepted=accepted) == [status]
        assert statuses(wider, accepted=accepted) == ["known", "known"]


def test_only_typed_text_in_a_row_makes_it_data_to_one_cell():
    def around(text, peers=1):
        row = Element("li a", None, peers=peers, row_texts=frozenset([text]))
        return surroundings.of([row], submitted=["Buy milk"])

    by_another_flow = f"Ticket {Values('UTC', None, Secrets()).unique} created"
    assert around("Buy milk")["li a"]["is_typed"] and around(by_another_flow)["li a"]["is_typed"]
    before_and_after_more = surroundings.joined(around("Shipping"), around("Shipping", peers=3))
    assert not before_and_after_more["li a"]["is_typed"]


ADD = """route: /
steps:
  - fill: {label: Note, value: Buy milk}
  - click: Add
  - see: Buy milk
"""


@pytest.mark.browser
def test_a_site_with_no_landmarks_and_a_list_that_every_run_adds_to(site):
    def blocking(faults=""):
        site.write("faults.txt", faults)
        results = site.qa(expect=None)
        return sorted(
            (name, finding["rule"], finding["context"]["status"])
            for name, result in results.items()
            for finding in result["findings"]
            if finding["context"]["blocks"]
        )

    site.write("server.py", site.read("notes.py"))
    site.write("notes.txt", "")
    site.flows(add=ADD, about="route: /about\nsteps: [fill: {label: Find, value: Mail}, click: Go]")
    assert len(blocking()) == 4
    site.gates("qa", "accept")
    site.flows(contact="route: /contact")
    assert blocking() == []
    site.flows(bare="route: /bare")
    assert blocking("spread hand-written") == [
        ("about", "a11y:button-name", "worse"),
        ("add", "a11y:button-name", "worse"),
        ("bare", "a11y:button-name", "new"),
    ]
