"""A file that comes and goes is an effect."""

import sys

import pytest

from gates.catalog import loading
from gates.effects import verbs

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
  services: {out: {files: "{effects.tmp}/out"}}
"""
# The payload, the prediction and the verdict
CASES = [
    ("", "", "passed"),
    ('keeps: "old"', "FILE_WRITTEN", "passed"),
    ('keeps: "a"', "", "failed"),
    ('keeps: "a"', "FILE_DELETED", "failed"),
    ('drops: "b"', "", "failed"),
    ('keeps: "a"', "FILE_WRITTEN", "passed"),
]
ON_LINUX_ALONE = [
    ('keeps: "a", drops: "b"', "FILE_WRITTEN", "failed"),
    ('drops: "b"', "FILE_WRITTEN, FILE_DELETED", "passed"),
]


def write(project, cases):
    project.write("filer.py", APP)
    project.catalog(CATALOG)
    scenarios = [
        f'scenario "{number}":\nwhen: Act {{ {payload} }}\npredict success:\nout has [{predicted}]\n'
        for number, (payload, predicted, *_) in enumerate(cases)
    ]
    project.write("specs/a.feat", 'spec S "s"\n' + "".join(scenarios))


def played(project, cases):
    write(project, cases)
    return [result.verdict for result in verbs.report(verbs.run(loading.load(project.root))).results]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs inotify")
def test_on_linux_each_is_judged(project):
    cases = [*CASES, *ON_LINUX_ALONE]
    assert played(project, cases) == [verdict for _, _, verdict in cases]


def test_on_macos_it_shows_as_a_change_of_its_folder(project, macos):
    assert played(project, CASES) == [verdict for _, _, verdict in CASES]
