"""A file that comes and goes gets Linux's verdict on macOS too, or else none."""

import sys

import pytest

from gates.catalog import loading
from gates.effects import verbs
from gates.effects.runtime import fixture
from gates.errors import Inconclusive

APP = """
import os, pathlib

def act(payload):
    out = pathlib.Path(os.environ["OUT"])
    if "keeps" in payload:
        (out / payload["keeps"]).write_text("new")
    if "drops" in payload:
        (out / payload["drops"]).touch()
        (out / payload["drops"]).unlink()
"""
CATALOG = """
commands:
  first: {run: "mkdir {effects.tmp}/out && touch {effects.tmp}/out/old && touch -t 200001010000 {effects.tmp}/out"}
effects:
  seed: [first]
  isolation: restart
  linger: 1ms
  patience: 1ms
  env: {OUT: "{effects.tmp}/out"}
  commands: {Act: {call: "filer:act"}}
  services: {out: {files: "{effects.tmp}/out", KEYS}}
"""
# The payload, the prediction, and the verdicts on Linux and on macOS
CASES = [
    ("", "", "passed", "passed"),
    ('keeps: "old"', "FILE_WRITTEN", "passed", "passed"),
    ('keeps: "a"', "", "failed", "failed"),
    ('keeps: "a"', "FILE_DELETED", "failed", "failed"),
    ('drops: "b"', "", "failed", "failed"),
    ('keeps: "a"', "FILE_WRITTEN", "passed", "inconclusive"),
    ('keeps: "a", drops: "b"', "FILE_WRITTEN", "failed", "inconclusive"),
    ('drops: "b"', "FILE_WRITTEN, FILE_DELETED", "passed", "inconclusive"),
]


def write(project, cases, keys=""):
    project.write("filer.py", APP)
    project.catalog(CATALOG.replace("KEYS", keys))
    scenarios = [
        f'scenario "{number}":\nwhen: Act {{ {payload} }}\npredict success:\nout has [{predicted}]\n'
        for number, (payload, predicted, *_) in enumerate(cases)
    ]
    project.write("specs/a.feat", 'spec S "s"\n' + "".join(scenarios))


def played(project, cases, keys=""):
    write(project, cases, keys)
    return [result.verdict for result in verbs.report(verbs.run(loading.load(project.root))).results]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs inotify")
def test_on_linux_each_is_judged(project):
    assert played(project, CASES) == [on_linux for _, _, on_linux, _ in CASES]


def test_on_macos_a_verdict_that_such_a_file_could_change_is_not_given(project, macos):
    assert played(project, CASES) == [on_macos for _, _, _, on_macos in CASES]


def test_the_catalog_can_leave_such_files_to_linux(project, macos):
    assert played(project, [('keeps: "a"', "FILE_WRITTEN")], "short_lived: linux") == ["passed"]


@pytest.mark.parametrize("block", [lambda it: it.capture(), lambda it: it.expect(out=[{"path": "a"}])])
def test_on_macos_a_block_of_the_fixture_is_in_the_same_doubt(project, macos, block):
    write(project, [])
    effects = fixture.prepared(project.write("test_it.py", ""), {})
    try:
        with pytest.raises(Inconclusive, match="short_lived: linux"), block(effects):
            effects.call("Act", {"keeps": "a", "drops": "b"})
    finally:
        effects.close(interrupted=False)
