"""`uses: pins`, and the pins' part of `gates validate`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gates.findings import Report
from gates.proof.pins import check, gaps, manifest

if TYPE_CHECKING:
    from gates.catalog.model import Catalog
    from gates.engine.gate import GateCall


def gate(call: GateCall) -> Report:
    results = check.check(call.catalog.root, call.options.names).results
    if call.options.gaps:
        results += gaps.gaps(call.catalog.root).results
    return Report("pins", results)


def validate(catalog: Catalog) -> None:
    manifest.load_all(catalog.root / manifest.FOLDER)
