"""What the gate and the history add to the demo's QA run, with 1,000 runs of 200 findings stored."""

import os
from pathlib import Path

from benchmarks.measure import commit_all, copy_shop, medians
from gates.baseline.terms import Terms, today
from gates.qa.baseline import accept, baseline_file, compare
from gates.qa.results import document, publish, verdict
from gates.qa.results.model import FlowResult, RunResult
from gates.qa.results.records import Cell, CellRecord, Observation, StepRecord
from gates.qa.settings import VIEWPORTS, Settings
from gates.reports.page import templates
from gates.reports.progress import Progress

RUNS, FLOWS, EACH = 1000, 20, 10
CELLS = [Cell(viewport, zone) for viewport in VIEWPORTS for zone in Settings().timezones]


def results(run: int) -> list[FlowResult]:
    """Each flow loses a finding and gains one in every other run, so the history ends with 10,000."""
    steps = (StepRecord("goto /", "flow.yaml", 1),)
    found = tuple(Observation("console:error", "medium", f"error {n + run // 2}") for n in range(EACH))
    return [
        verdict.judge([CellRecord(f"flow-{n}", cell, "flow.yaml", steps, found) for cell in CELLS], Path())
        for n in range(FLOWS)
    ]


def main(scratch: Path) -> None:
    shop = scratch / "shop"
    copy_shop(shop)
    commit_all(shop)
    settings, seen = Settings(baseline="large-baseline.json"), list[FlowResult]()

    def remembered(run: RunResult) -> RunResult:
        return publish.add_to_history(shop, run, os.urandom(8).hex(), Progress())

    for run in range(RUNS):
        seen = seen if run % 2 else results(run)
        remembered(RunResult("qa", tuple(seen)))
    baseline_file.write(shop / settings.baseline, accept.updated({}, seen, (), Terms(today())).values())

    def ingest_and_gate() -> RunResult:
        policy = compare.policy(shop, settings, {})
        flows = [compare.with_baseline(flow, policy) for flow in seen]
        return remembered(RunResult("qa", tuple(compare.across_flows(flows, policy))))

    report = document.to_report(ingest_and_gate())
    assert (
        report.verdict == "passed" and sum(len(result.findings) for result in report.results) == FLOWS * EACH
    )

    def write_reports() -> str:
        templates.environment.cache_clear()  # a run compiles them, as it is a new process
        return publish.write_reports(report, scratch / "reports", shop).verdict

    commands = {
        "run": "gates qa run",
        "gate": lambda: ingest_and_gate().verdict,
        "reports": write_reports,
    }
    seconds = medians(commands, shop, rounds=3, warm_up=0)
    share = seconds["gate"] / seconds["run"]
    print(f"the demo's QA run: {seconds['run']:.2f} s")
    met = "met" if share < 0.05 else "MISSED"
    print(
        f"ingest and gate, 200 findings: {seconds['gate'] * 1000:.0f} ms, {share:.1%} of it; limit 5%: {met}"
    )
    print(f"every report of 200 findings: {seconds['reports'] * 1000:.0f} ms")
