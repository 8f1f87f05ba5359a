import json

import pytest

from gates.errors import InputError
from gates.rules import review
from gates.rules.model import Project

RULES = "Intro.\n\n## A-1 Return the name\n\nAlways, for\neveryone.\n\n```gate\nfiles:\n- src/**\nforbid: x\n```\n"


def finding(action="FIX", severity="HIGH"):
    return {"actionClass": action, "auditSeverity": severity}


def judge(project, block, **options):
    text = block if isinstance(block, str) else json.dumps(block)
    file = project.write(
        "review.md", f"# Review\n{review.START}\n```json\n{text}\n```\n<!-- REVIEWER_OUTPUT_END -->"
    )
    report = review.run(Project(project.root), file, **options)
    return report.verdict, [finding.rule for result in report.results for finding in result.findings]


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"clean": True, "findings": []}, []),
        ({"clean": False, "findings": [finding(), finding("RISK", "low")]}, []),
        ({"clean": True, "findings": [finding(), finding("RISK")]}, ["review:not-clean"] * 2),
        (
            {"clean": False, "findings": [finding("NIT"), finding(severity=None)]},
            ["review:action-class", "review:severity"],
        ),
        ({"clean": False, "findings": ["x"]}, ["review:action-class", "review:severity"]),
        ({"clean": False, "findings": []}, ["review:no-findings"]),
        ({"clean": "true", "findings": []}, ["review:shape"]),
        ([], ["review:shape"]),
    ],
)
def test_the_block(project, block, expected):
    assert judge(project, block) == ("failed" if expected else "passed", expected)


def test_open_findings_can_be_made_to_fail(project):
    assert judge(project, {"clean": False, "findings": [finding()]}, require_clean=True) == (
        "failed",
        ["review:open"],
    )


def test_a_missing_block_is_inconclusive(project):
    project.write("review.md", f"All good. I left out `{review.START}`.")
    project.gates("rules", "review", "review.md", expect=3)
    project.catalog("commands: {review: {uses: rules, with: {verb: review, file: absent.md}}}")
    project.gates("run", "review", expect=3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"clean": true,\n findings}', "review.md:5:2: the block is not JSON"),
        ('{"findings": [1], "findings": []}', "`findings` is repeated"),
        ("{}\n{}", "more JSON follows"),
        (f"{{}}\n{review.START}\n{{}}", "review.md:5:1: a second"),
    ],
)
def test_an_ambiguous_block_is_placed(project, text, message):
    with pytest.raises(InputError, match=message):
        judge(project, text)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Intro.", "Intro.\n\n## A-0 New", []),
        ("for\neveryone.", "for everyone.\n\nAnd the id.", []),
        ("everyone.", "everyone. Except admins.", ["review:rule-changed"]),
        ("the name", "the name if easy", ["review:rule-changed"]),
        ("- src/**", "- src/**\n- '!src/a.py'", ["review:rule-changed"]),
        ("Intro.", "", ["review:rule-changed"]),
        ("A-1", "A-2", ["review:rule-removed"]),
    ],
)
def test_a_spec_gap_may_only_add(project, old, new, expected):
    project.write("rules/a.md", RULES)
    base = project.commit()
    project.write("rules/a.md", RULES.replace(old, new))
    block = {"clean": True, "findings": [finding("SPEC-GAP")]}
    assert judge(project, block)[1] == expected
    project.commit()
    assert judge(project, block, base=base)[1] == expected


def test_a_base_that_already_holds_the_review_proves_nothing(project):
    block = {"clean": True, "findings": [finding("SPEC-GAP")]}
    project.write("rules/a.md", RULES)
    base = project.commit()
    assert judge(project, block) == ("passed", [])
    project.write("rules/a.md", "## A-2 Anything goes\n")
    project.commit()
    assert judge(project, block) == ("inconclusive", ["review:no-base"])
    assert judge(project, block, base=base)[0] == "failed"


@pytest.mark.parametrize(
    ("link", "target", "expected"),
    [
        ("rules/a.md", "../kept/a.md", ("failed", ["review:rule-removed"])),
        ("rules/shared", "../kept", ("inconclusive", ["review:no-base"])),
        ("rules", "kept", ("inconclusive", ["review:no-base"])),
    ],
)
def test_a_rule_cannot_be_removed_behind_a_link(project, link, target, expected):
    project.write("kept/a.md", RULES)
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(target)
    project.commit()
    project.write("kept/a.md", RULES.replace("A-1", "A-2"))
    assert judge(project, {"clean": True, "findings": [finding("SPEC-GAP")]}) == expected


def test_a_copy_of_a_rule_file_does_not_hide_that_the_base_holds_the_review(project):
    block = {"clean": True, "findings": [finding("SPEC-GAP")]}
    project.write("AGENTS.md", RULES)
    project.write("CLAUDE.md", RULES)
    project.commit()
    assert judge(project, block) == ("passed", [])
    project.commit()
    assert judge(project, block) == ("inconclusive", ["review:no-base"])
