"""`gates merge`: judge the records of all shards as one run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gates.catalog.model import Catalog
from gates.findings import Report, finding_id
from gates.reports.progress import Progress

from ..baseline import compare
from ..results import document, publish, records, verdict
from ..results.model import FlowResult, RunResult
from ..results.records import CellRecord
from ..settings import Settings, catalog_here
from . import shards
from .folders import open_workspace, results_folder
from .shards import Shard


def merge(documents: Mapping[Path, Mapping[str, Any]], progress: Progress) -> Report:
    """The documents are the shards of one entry."""
    catalog = catalog_here()
    with open_workspace(catalog, progress) as workspace:
        folder = results_folder(workspace)
        given = _collect(documents, folder)
        gaps = shards.gaps(given, shards.commit(catalog.root))
        seconds = max(shard.seconds for shard in given)
        result = RunResult(given[0].name, _judge(catalog, given, folder), seconds, others=tuple(gaps))

        records.write(folder / records.FILE, [cell for shard in given for cell in shard.cells])
        # Shards that do not belong together say nothing of what is fixed.
        if any(finding.rule != "shard:missing" for gap in gaps for finding in gap.findings):
            return publish.write_reports(document.to_report(result), folder)
        token = finding_id(*sorted(shard.token for shard in given))
        result = publish.add_to_history(catalog.root, result, token, progress)
        return publish.write_reports(document.to_report(result), folder, catalog.root)


def _collect(documents: Mapping[Path, Mapping[str, Any]], folder: Path) -> list[Shard]:
    """Read the shards, and copy their screenshots into the folder. One that is given twice counts once."""
    by_token = {}
    for path, data in documents.items():
        shard = shards.read(path, data["shard"])
        by_token[shard.token] = shard
        shards.copy_files(shard.cells, Path(data.get("artifacts") or path.parent), folder)
    return sorted(by_token.values(), key=lambda shard: shard.index)


def _judge(catalog: Catalog, given: Sequence[Shard], folder: Path) -> tuple[FlowResult, ...]:
    caps = {flow: cap for shard in given for flow, cap in shard.caps.items()}
    commands = {flow: words for shard in given for flow, words in shard.commands.items()}
    policy = compare.policy(catalog.root, Settings.of(catalog), caps)
    by_flow: dict[str, list[CellRecord]] = {name: [] for name in caps}  # in the order of one run
    for shard in given:
        for cell in shard.cells:
            by_flow[cell.flow].append(cell)
    flows = []
    for name, cells in by_flow.items():
        if cells:
            flows.append(compare.with_baseline(verdict.judge(cells, folder, commands[name]), policy))
    return tuple(compare.across_flows(flows, policy))
