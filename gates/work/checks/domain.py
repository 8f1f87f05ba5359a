"""The rules gate as a step's gate, for the domain that the run's `domain` names."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gates.errors import GatesError
from gates.findings import Finding, Result, finding_id, judged
from gates.reports import wording
from gates.rules import additions, book, review
from gates.rules.checks import check as rules_check
from gates.rules.contracts import contract, sheet
from gates.rules.contracts.contract import Contract
from gates.rules.model import Project
from gates.work.run.context import StepContext, Stop


def check(context: StepContext, changed: Sequence[str]) -> Iterator[Sequence[Result]]:
    yield _results(context)


def _results(context: StepContext) -> Sequence[Result]:
    project = Project.of(context.catalog)
    try:
        derived = contract.derive(project, context.text("{domain}"))
        match context.step.rules:
            case "contract":
                return [_contract(context, derived)]
            case "shared":
                return [_shared(project, derived)]
            case "unblocked":
                return [_absent(derived, "blocked"), *_in_shared_code(project, derived)]
            case "layer":
                if not isinstance(context.values.get("layer"), dict):
                    raise Stop("work:missing", "`rules: layer` needs a group with `item: layer` around it")
                return _layer(project, derived, context.values["layer"])
            case "added":
                return [
                    additions.only_added(project, "HEAD", os.path.relpath(context.answer_file, context.root))
                ]
        everything = [rule.id for rule in (*derived.rules, *derived.cited)]
        return [_absent(derived, "blocked", "to build"), *_checked(project, everything)]
    except GatesError as error:
        return [judged("rules", [Finding("gate:error", str(error))])]


def take_review(context: StepContext) -> Sequence[Result]:
    """The findings of a round's passes add up. A pass changes nothing, so the rules are as they were."""
    result = review.run(Project.of(context.catalog), context.answer_file).results[0]
    if result.verdict == "passed":
        name = context.step.answer_name
        found = {
            kind: list(context.state.facts.get(name, {}).get(kind, ())) for kind in ("fixes", "gaps", "bugs")
        }
        for finding in result.context["findings"]:
            is_gap = str(finding["actionClass"]).upper().startswith("SPEC")
            text = "; ".join(f"{key}: {value}" for key, value in finding.items())
            found["gaps" if is_gap else "fixes"].append(text)
            bug = {"name": finding_id(text), "id": finding_id(text), "text": text}
            if not is_gap and finding.get("testable") is not False and bug not in found["bugs"]:
                found["bugs"].append(bug)
        context.state.facts[name] = found
    return [replace(result, context={})]


def _contract(context: StepContext, derived: Contract) -> Result:
    if not derived.procedures or not any(block.gate.kind for block in derived.blocks):
        message = (
            f"the rules of `{derived.domain}` need `gate` blocks that name a `procedure` and hold a check"
        )
        return judged("contract", [Finding("work:no-contract", message)])
    file = context.folder / "contract.md"
    sheet.write(sheet.render(derived), file)
    layers: list[dict[str, Any]] = []
    for number, layer in enumerate(derived.layers, 1):
        built = [procedure.name for earlier in derived.layers[:number] for procedure in earlier]
        text = ", ".join(f"{procedure.name} ({procedure.status})" for procedure in layer)
        layers.append({"name": str(number), "text": text, "built": built})
    missing = sorted({name for procedure in derived.procedures for name in procedure.missing})
    context.state.facts[context.step.answer_name] = {
        "sheet": str(file),
        "layers": layers,
        "missing": missing,
    }
    return Result("contract", "passed", note=contract.report(derived).results[0].note)


def _shared(project: Project, derived: Contract) -> Result:
    """A fault in shared code would spread to all that is built on it."""
    drift = [wording.describe(f) for result in _in_shared_code(project, derived) for f in result.findings]
    if drift:
        message = "shared code has drifted from its rules; put that right first:\n" + "\n".join(drift)
        raise Stop("work:drift", message, "failed")
    return Result("shared", "passed", note=wording.counted(len(derived.cited), "rule"))


def _in_shared_code(project: Project, derived: Contract) -> list[Result]:
    """The breaches of the cited rules, other than those in the files of the domain's own procedures."""
    own = {procedure.where.partition(":")[0] for procedure in derived.procedures}
    own -= {place.path for utility in derived.utilities for place in utility.places}
    failed = [r for r in _checked(project, [rule.id for rule in derived.cited]) if r.verdict == "failed"]
    return [judged(result.name, [f for f in result.findings if f.path not in own]) for result in failed]


def _layer(project: Project, derived: Contract, layer: dict[str, Any]) -> list[Result]:
    """A rule is due once all its procedures are, and one that names none with the last layer."""
    later = [procedure for procedure in derived.procedures if procedure.name not in layer["built"]]
    due = [procedure for procedure in derived.procedures if procedure.name in layer["built"]]
    rules = {rule for p in due for rule in p.rules} - {rule for p in later for rule in p.rules}
    cited = _checked(project, [rule.id for rule in derived.cited])
    present = _absent(replace(derived, layers=(tuple(due),)), "blocked", "to build")
    return [present, *_checked(project, rules), *(result for result in cited if result.verdict == "failed")]


def _absent(derived: Contract, *statuses: str) -> Result:
    findings = []
    for procedure in derived.procedures:
        if procedure.status in statuses:
            awaited = f" on {', '.join(procedure.missing)}" if procedure.missing else ""
            findings.append(Finding("work:not-built", f"`{procedure.name}` is {procedure.status}{awaited}"))
    return judged("procedures", findings, f"{len(derived.procedures)} checked")


def _checked(project: Project, rules: Iterable[str]) -> Sequence[Result]:
    executable = sorted({check.rule.id for check in book.load(project).checks}.intersection(rules))
    return rules_check.run(project, None, executable).results if executable else ()
