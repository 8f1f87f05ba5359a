"""The rules gate as a catalog entry."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from typing import TYPE_CHECKING

from gates.catalog import placeholders
from gates.catalog.model import Catalog
from gates.errors import GatesError
from gates.findings import Report
from gates.formats import rule_files, textfile
from gates.rules.model import Options, Project

if TYPE_CHECKING:
    from gates.engine.gate import GateCall
    from gates.formats.yamlfile import Document

_KEYS = {
    "check": (),
    "trace": (),
    "contract": ("domain", "file"),
    "review": ("file", "base", "require_clean"),
}


def gate(call: GateCall) -> Report:
    project, options = Project.of(call.catalog), call.options
    if options.verb == "check":
        from gates.rules.baseline import entries
        from gates.rules.checks import check

        if call.catalog.entries[call.name].cache and any(entry.expires for entry in entries.load(project)):
            raise GatesError(f"a cached pass would outlive an expiry in {project.baseline}; remove `cache`")
        return check.run(
            project, call.changed, call.args, in_hook=bool(call.hook), whole_change=call.whole_change
        )
    from gates.rules import review, trace
    from gates.rules.contracts import contract, sheet, verification

    def filled(text: str) -> str:
        return placeholders.fill(text, call.values)

    if options.verb == "trace":
        return trace.run(project)
    if options.verb == "review":
        file = project.root / filled(options.file)
        return review.run(project, file, filled(options.base), options.require_clean)
    derived = contract.derive(project, filled(options.domain))
    if options.file:
        return verification.verify(derived, project.root, project.root / filled(options.file))
    print(sheet.render(derived))
    return contract.report(derived)


def check_catalog(catalog: Catalog, document: Document) -> None:
    for name, entry in catalog.entries.items():
        if entry.uses == "rules":
            options: Options = catalog.options(name)
            where, allowed = ("commands", name, "with"), _KEYS[options.verb]
            if extra := [key for key in entry.options if key not in ("verb", *allowed)]:
                message = f"`{extra[0]}` has no effect with `verb: {options.verb}`; remove it, or set `verb`"
                raise document.error((*where, extra[0]), message, key=True)
            if allowed and not getattr(options, allowed[0]):
                raise document.error(where, f"`verb: {options.verb}` needs `{allowed[0]}`; add it", key=True)


def validate(catalog: Catalog) -> None:
    from gates.rules import book
    from gates.rules.baseline import entries

    entries.load(Project.of(catalog))
    with contextlib.suppress(book.NoRules):
        book.load(Project.of(catalog))


def inputs(catalog: Catalog, paths: Collection[str]) -> list[str]:
    project = Project.of(catalog)
    baseline, folder, patterns = project.baseline, project.settings.folder, project.settings.files

    def bears_on_the_verdict(path: str) -> bool:
        if path == baseline or rule_files.may_hold_rules(path, folder, patterns):
            return True
        # A check in any other Markdown file is reported as not run.
        return rule_files.is_markdown(path) and rule_files.holds_a_check(
            textfile.load_if_any(project.root / path)
        )

    return list(filter(bears_on_the_verdict, paths))
