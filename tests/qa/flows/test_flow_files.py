"""Reading, checking and choosing flows. No browser starts here."""

import json

import jsonschema
import pytest
import yaml

from gates.catalog import loading
from gates.errors import GatesError
from gates.qa import hooks
from gates.qa.flows import shapes, step_faults, values
from gates.qa.run import plan
from gates.qa.settings import Options
from gates.qa.steps import table
from tests.project import REPOSITORY, rules

pytestmark = pytest.mark.slow

STEPS = "route: /\nsteps:\n"


def planned(site, **options):
    return plan.plan(loading.load(site.root), Options(**options), site.root)


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("", "1:1", "a flow is a mapping"),
        ("name: a", "1:1", "opens no page"),
        ("steps: [see: Hi]", "1:1", "opens no page"),
        ("rout: /", "1:1", "did you mean `route`"),
        ("route: file:///notes.txt", "1:8", "no page of an app"),
        (STEPS + "- clik: Save", "3:3", "did you mean `click`"),
        (STEPS + "- click: #save", "3:3", "in quotes"),
        (STEPS + "- click", "3:3", "not a step by itself"),
        (STEPS + "- click: Save\n  see: Saved", "3:3", "one key"),
        (STEPS + "- click: {lable: Save}", "3:11", "did you mean `label`"),
        (STEPS + "- click: {nth: 1}", "3:3", "what it is aimed at"),
        (STEPS + "- not_see: {role: buton}", "3:3", "did you mean `button`"),
        (STEPS + "- see: ''", "3:3", "matches everything"),
        (STEPS + "- request: {url: /, see: ''}", "3:3", "matches everything"),
        (STEPS + "- download: {reads: A, not_see: ''}", "3:3", "matches everything"),
        (STEPS + "- fill: {label: Name}", "3:3", "lacks `value`"),
        (STEPS + "- see: ${uniqe}", "3:3", "did you mean `unique`"),
        (STEPS + "- see: ${NOT_SET_ANYWHERE}", "3:3", "NOT_SET_ANYWHERE is not set"),
        (STEPS + "- see: ${id}\n- remember: id", "3:3", "remember it earlier"),
        (STEPS + "- remember: {as: a, pattern: '('}", "3:3", "not a regular expression"),
        (STEPS + "- as: zed", "3:3", "unknown user"),
        (STEPS + "- run: wed", "3:3", "did you mean `web`"),
        (STEPS + "- use: a", "3:3", "using itself"),
        (STEPS + "- use: nothing.yaml", "3:3", "no flow or file"),
        (STEPS + "- upload: {label: A, file: no.png}", "3:3", "no file `no.png`"),
        (STEPS + "- doubleclick: A", "3:3", "did you mean `double_click`"),
        (STEPS + "- right_click: {reads: A, modifiers: Shft}", "3:38", "did you mean `Shift`"),
        (STEPS + "- drag: {from: A}", "3:3", "lacks `to`"),
        (STEPS + "- drag: {from: A, to: {role: lst}}", "3:3", "did you mean `list`"),
        (STEPS + "- dialog: {answer: dismis}", "3:20", "did you mean `dismiss`"),
        (STEPS + "- dialog: {answer: dismiss, value: A}", "3:3", "takes no `value`"),
        (STEPS + "- download: {reads: A, filname: a}", "3:24", "did you mean `filename`"),
        (STEPS + "- download: {filename: a}", "3:3", "what it is aimed at"),
        (STEPS + "- mail: {subjet: A}", "3:10", "did you mean `subject`"),
        (STEPS + "- mail: {to: a@b.example}", "3:3", "{qa.mail.port}"),
        (STEPS + "- see: {text: A, count: two}", "3:25", "a whole number"),
        (STEPS + "- see: {text: A, count: 1, nth: 0}", "3:3", "nothing to `count`"),
        (STEPS + "- see: {text: A, enabled: maybe}", "3:27", "true or false"),
        (STEPS + "- not_see: {text: A, count: 1}", "3:22", "unknown key `count`"),
        (STEPS + "- run: {entry: web, pattern: a}", "3:3", "add `as`"),
        (STEPS + "- python: sign", "3:3", "does not name a function"),
        (STEPS + "- python: steps.py:sign", "3:3", "no file `steps.py`"),
        (STEPS + "- python: server.py:sign", "3:3", "defines no function `sign`"),
        ("route: /\ncolor_scheme: drak", "2:15", "did you mean `dark`"),
        ("route: /\nviewports: [Pixle 7]", "2:13", "did you mean `Pixel 7`"),
        ("route: /\nrequires: [a]", "2:11", "a cycle"),
        ("route: /\nrequires: [b]", "2:12", "unknown flow"),
        ("route: /\nviewports: [mobil]", "2:13", "did you mean `mobile`"),
        ("route: /\ntimezones: [Europe/Londn]", "2:13", "did you mean `Europe/London`"),
        ("route: /\nclock: midnight", "2:8", "not a time"),
        ("route: /\nconsole_allowlist: ['']", "2:21", "allow everything"),
        ("route: /\ndomain_rules: [DR-1]\ninstructions: Look.", "2:16", "no rule `DR-1`"),
    ],
)
def test_a_bad_flow_is_placed_and_explained(site, text, place, words):
    site.flows(a=text)
    with pytest.raises(GatesError) as raised:
        planned(site)
    assert f"a.yaml:{place}: " in str(raised.value)
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"app": "wed"}, "did you mean `web`"),
        ({"base_url": "http://127.0.0.1:1"}, "not both"),
        ({"viewports": {"a": "wide"}}, "375x812"),
        ({"timezones": []}, "name a time zone"),
        ({"users": {"a": {"login": "nobody"}}}, "unknown entry"),
        ({"commands": {"web": {"run": "serve", "ready": {"port": "8000"}}}}, "must listen on {port}"),
    ],
)
def test_a_bad_section_is_explained(site, settings, words):
    site.configure(**settings)
    with pytest.raises(GatesError, match=r"catalog\.yaml:1:") as raised:
        loading.load(site.root)
    assert words in str(raised.value)


def test_text_arrives_as_it_was_typed(site):
    site.flows(
        a=b"\xef\xbb\xbfroute: /\r\nsteps:\r\n- see: no\r\n- see: 12:30\r\n- see: 1.10\r\n- reload:\r\n"
    )
    actions = planned(site).jobs[0].flow.actions
    assert list(map(str, actions)) == ["goto /", 'see "no"', 'see "12:30"', 'see "1.10"', "reload"]


@pytest.mark.parametrize(
    ("step", "is_refused"),
    [
        ("request: {url: /, see: X}", True),
        ("download: {reads: A, not_see: X}", True),
        ("download: {reads: A, filename: X}", True),
        ("dialog: X", True),
        ("mail: X", True),
        ("mail: {subject: X}", True),
        ("drag: {from: A, to: X}", True),
        ("persists: {text: A, via: {reads: B, within: X}}", True),
        ("looks: {name: a, mask: [X]}", True),
        ("see: {label: A, text: X}", False),
        ("fill: {label: A, value: X}", False),
    ],
)
def test_no_step_looks_for_a_value_that_comes_out_empty(site, monkeypatch, step, is_refused):
    monkeypatch.setenv("EMPTY", "")
    site.configure(env={"SMTP_PORT": "{qa.mail.port}"})
    site.flows(a=f"{STEPS}- " + step.replace("X", "'${EMPTY}'"))
    written = planned(site).jobs[0].flow.actions[-1].argument
    filled = values.given(written, {"EMPTY": ""})
    assert step_faults.emptied(written, filled) == ("${EMPTY}" if is_refused else None)


def test_selection_brings_what_is_required(site):
    site.configure(viewports={"desktop": "1440x900", "mobile": "375x812"}, timezones=["UTC", "Asia/Tokyo"])
    site.flows(a="route: /\nrequires: b\ngroup: g", b="route: /\nviewports: desktop", c="route: /")

    def chosen(**options):
        return [(job.flow.name, *map(str, job.cells)) for job in planned(site, **options).jobs]

    narrow = {"viewports": ("mobile",), "timezones": ("UTC",)}
    for selection in ({"groups": ("g",)}, {"flows": ("a",)}, {"flows": ("qa/flows/a.yaml",)}):
        assert chosen(**selection, **narrow) == [("b", "desktop UTC"), ("a", "mobile UTC")]
    assert [len(job) - 1 for job in chosen(flows=("c",), cross=True)] == [8]
    for wrong in ({"flows": ("d",)}, {"groups": ("h",)}, {"viewports": ("tablet",)}):
        with pytest.raises(GatesError):
            chosen(**wrong)


def test_an_entry_cannot_be_cached(site):
    site.configure({"journeys": {"uses": "qa", "cache": True}})
    assert "expiry" in site.gates("run", "journeys", expect=2).stderr


def test_no_flows_is_not_a_pass(site):
    assert rules(site.qa(expect=3)["qa"]) == ["flow:none"]


def test_validate_and_citations_read_the_flows(site):
    site.flows(a="route: /\ndomain_rules:\n  - DR-12")
    assert hooks.citations(loading.load(site.root)) == [("DR-12", "qa/flows/a.yaml", 3)]
    site.flows(b="name: a\nroute: /")
    assert site.gates("validate", expect=2).stderr.startswith(
        "qa/flows/b.yaml:1:7: qa/flows/a.yaml is also named"
    )


def test_the_schema_takes_real_flows_and_refuses_a_mistyped_step(site):
    schema = json.loads(site.gates("schema", "flow").stdout)
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    validate = kind(schema).validate
    flows = [
        *REPOSITORY.glob("examples/shop/qa/**/*.yaml"),
        *REPOSITORY.glob("benchmarks/qa_admin/qa/**/*.yaml"),
        *REPOSITORY.glob("benchmarks/qa_apps/*/qa/**/*.yaml"),
    ]
    assert len(flows) > 10
    for path in flows:
        validate(json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str)))
    with pytest.raises(jsonschema.ValidationError):
        validate({"steps": [{"clik": "Save"}]})


def test_every_step_of_the_schema_is_performed():
    assert {*table.STEPS, "use"} == set(shapes.VERBS)


def test_steps_are_used_by_their_name_without_a_suffix(site):
    site.flows(_two="route: /\nsteps: [see: Hi]", **{"deep/a": "steps: [use: _two]"})
    assert list(map(str, planned(site).jobs[0].flow.actions)) == ["goto /", 'see "Hi"']


def test_a_flow_may_give_a_size_which_a_name_selects_too(site):
    site.flows(a="route: /\nviewports: [1440x900, 375x812]")

    def viewports(*chosen):
        return [cell.viewport for cell in planned(site, viewports=chosen).jobs[0].cells]

    assert viewports() == ["1440x900", "375x812"]
    assert viewports("mobile") == viewports("375x812") == ["375x812"]


@pytest.mark.parametrize(
    "selection", [{"viewports": ("mobile",)}, {"timezones": ("UTC",)}, {"groups": ("g",)}]
)
def test_a_named_flow_that_the_selection_drops_stays_in_the_plan(site, selection):
    site.flows(ok="route: /\ngroup: g", menu="route: /\nviewports: 800x600\ntimezones: Asia/Tokyo")

    def dropped(*flows):
        return [job.flow.name for job in planned(site, flows=flows, **selection).jobs if job.is_dropped]

    assert dropped("ok", "menu") == dropped("ok", "qa/flows/menu.yaml") == ["menu"]
    assert dropped() == dropped("qa/flows") == []
