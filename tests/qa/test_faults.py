"""The verbs that read a run, under faults. `gates qa run` itself is in tests/test_faults.py."""

import dataclasses
import json
import subprocess

import pytest

from gates.findings import Report
from gates.qa import conclusion, shards
from gates.reports.progress import Progress
from tests.project import BIN
from tests.qa.sightings import judged, record, seen
from tests.test_faults_in_writers import ended, no_room

BASELINE = '{"version": 1, "findings": []}\n'
VERBS = {"qa accept": 0, "qa report": 0, "qa findings": 0, "merge shard.json": 1}


@pytest.mark.parametrize(("verb", "status"), VERBS.items())
def test_a_full_disk_then_two_at_once_then_no_state_folder(project, verb, status):
    cell = record(seen("oops"))
    report = conclusion.remembered(project.root, Report("qa", tuple(judged(cell))), "token", Progress())
    conclusion.written(report, project.root / ".gates/runs/one", project.root)
    shard = shards.Shard("qa", 1, 1, "", "", {"flow": {}}, {"flow": []}, cells=(cell,))
    project.write(
        "shard.json", json.dumps({"shard": {"gate": "qa", "version": 1, **dataclasses.asdict(shard)}})
    )
    project.write("qa/baseline.json", BASELINE)
    last = project.read(".gates/qa/last.json")

    def start(**how):
        return project.start(BIN / "gates", *verb.split(), stderr=subprocess.STDOUT, **how)

    assert ended(start(preexec_fn=no_room())) == [3]
    assert (project.read("qa/baseline.json"), project.read(".gates/qa/last.json")) == (BASELINE, last)

    assert ended(start(), start()) == [status, status]
    assert len(json.loads(project.read("qa/baseline.json"))["findings"]) == (verb == "qa accept")
    assert "oops" in project.gates("qa", "findings").stdout

    project.write("qa/baseline.json", BASELINE)
    project.run("sh", "-c", "rm -rf .gates; touch .gates", expect=0)
    assert ended(start()) in ([[0]] if verb == "qa findings" else [[2], [3]])
    assert project.read("qa/baseline.json") == BASELINE
