"""What a release stored opens whole in today's code."""

import json
import shutil

import pytest

from examples.demo.runner_box import Box
from gates.catalog import loading
from gates.proof.verdicts import declarations
from gates.remote.steps.commands import Checkout
from tests.released import sample

BUTTONS = "ee8eb41736"  # the finding that the sample's baseline accepts


@pytest.fixture(params=sorted(sample.RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def stored(project, release):
    """The sample project, as the release left it."""
    shutil.copytree(release / "committed", project.root, dirs_exist_ok=True)
    sample.commit(project)
    shutil.copytree(release / "state", project.root / ".gates")
    project.write(".gates/.gitignore", "*\n")
    return project


def document(project, *args, expect=0):
    return json.loads(project.gates(*args, "--json", expect=expect).stdout)


def test_the_history_of_runs_is_kept_and_grows(stored):
    before = document(stored, "history")["runs"]
    assert {(run["name"], run["verdict"]) for run in before} == {("lint", "passed"), ("test", "passed")}
    stored.gates("run", "lint")
    assert document(stored, "history")["runs"][1:] == before


def test_the_history_of_findings_is_kept(stored):
    [finding] = document(stored, "qa", "findings")["findings"]
    assert (finding["id"], finding["status"], finding["runs_seen_in"]) == (BUTTONS, "known", 2)


def test_the_last_qa_run_is_reported_as_it_was_stored(stored):
    last = json.loads(stored.read(".gates/qa/last.json"))
    reported = document(stored, "qa", "report")
    assert (reported["results"], reported["trend"]) == (last["results"], last["context"]["trend"])
    stored.gates("qa", "report")
    assert "Buttons must have discernible text" in stored.read(".gates/qa/report.html")


def test_the_last_qa_run_gives_the_same_baseline(stored):
    baseline = stored.read("qa/baseline.json")
    (stored.root / "qa/baseline.json").unlink()
    stored.gates("qa", "accept", "--reason", "The buttons get names soon")
    assert stored.read("qa/baseline.json") == baseline


def test_shards_merge_and_the_baseline_excuses_their_finding(stored):
    last = json.loads(stored.read(".gates/qa/last.json"))["results"][1]
    merged = stored.results("merge")
    assert list(merged) == ["home", "list"]
    assert merged["list"]["context"].keys() == last["context"].keys()
    [finding], [earlier] = merged["list"]["findings"], last["findings"]
    changing = dict.fromkeys(("screenshot", "spots", "last_seen"))
    added = {"runs_seen_in": 3, "surroundings": {}}
    assert finding["context"] | changing == earlier["context"] | changing | added
    assert finding | {"context": None} == earlier | {"context": None}


@pytest.mark.browser
def test_the_baseline_excuses_what_a_browser_finds_today(stored):
    [finding] = stored.results("qa", "run", "list")["list"]["findings"]
    assert (finding["id"], finding["context"]["status"]) == (BUTTONS, "known")


def test_a_pin_holds_and_can_be_amended(stored):
    assert stored.results("pins", "check")["flows"]["note"] == "2 files"
    stored.write("qa/flows/list.yaml", "route: /\n")
    stored.gates("pins", "check", expect=1)
    stored.gates("pins", "amend", "flows", "--reason", "Simpler")
    amendments = map(json.loads, stored.read("pins/flows.amendments").splitlines())
    assert [amendment["reason"] for amendment in amendments] == ["No coffee is sold", "Simpler"]


def test_proof_yaml_is_read(release):
    path = release / "committed/proof.yaml"
    assert declarations.parse(path.read_bytes(), path)["*::test_zero"].kills == "mutants/minus.patch"


def test_a_workflow_goes_on_from_the_middle(stored, release):
    shutil.copytree(release / "uncommitted", stored.root, dirs_exist_ok=True)
    status = document(stored, "work", "status", "--journal")
    assert (status["step"], status["journal"][0]["detail"]) == ("green", "Keep the sign")
    assert "test_sign does not pass" in stored.gates("work", "next", expect=1).stdout
    red_test = stored.read("checks/test_sign.py")
    stored.write("checks/test_sign.py", "def test_sign():\n    pass\n")
    assert "pin:changed" in stored.gates("work", "next", expect=1).stdout
    stored.write("checks/test_sign.py", red_test)
    stored.write("app.py", sample.FIXED_APP)
    stored.gates("work", "next")
    stored.gates("work", "next")
    assert document(stored, "work", "next", "--answer", "fix: keep the sign")["status"] == "done"
    assert stored.git("show", "--name-only", "--format=").split() == ["app.py", "checks/test_sign.py"]


def test_compiled_specs_run_and_are_current(shop, release):
    shutil.rmtree(shop.root / "specs")
    shutil.copytree(release / "specs", shop.root / "specs")
    shop.gates("effects", "verify")
    assert " passed" in shop.run("pytest", "-q", "specs", expect=0).stdout


@pytest.mark.ssh
def test_a_folder_on_the_box_stays_warm(stored, release, tmp_path):
    workdir = tmp_path / "workdir"
    with Box(tmp_path / "box") as box:
        sample.add_remote_job(stored, box, workdir)
        folder = workdir / Checkout.of(loading.load(stored.root)).name
        shutil.copytree(release / "box/folder", folder)
        shutil.copy(release / "box/last-attempt.json", workdir)
        last = stored.results("remote", "status")["box"]["context"]["last_attempt"]
        assert (last["by"], last["verdict"]) == ("user@laptop", "passed")
        stored.gates("remote", "run", "e2e")
    assert (folder / "tree/local/builds").read_text() == "built\nbuilt\n"
    # Git ignores both files. Only the manifest tells that this one was sent, and so must go.
    assert not (folder / "tree/local/sent.txt").exists()
