"""What an agent waits for: the stop hook, `tdd` against its suite, two lanes, and `status` and `next`."""

import json
import shutil
import sys
from pathlib import Path

from benchmarks import measure
from gates.agents.tools import TOOLS
from gates.work.run import journal

ROWS, ROUNDS = 10_000, 25
CATALOG = """\
commands:
  lint: {run: "true", cache: true}
work:
  workflows:
    long:
      steps:
        - name: each
          for_each: [%s]
          steps:
            - {name: clean, prompt: Remove the lint findings., gate: lint}
"""


SUITE_SECONDS, TEST_FILES, AGENT_SECONDS = 10, 40, 5
TEST = "import time\nimport calc\n\n\ndef test_add():\n    time.sleep(%s)\n    assert calc.add(1, 2) == 3\n"
TDD_CATALOG = """\
default: [test]
commands:
  test: {run: "python -m pytest -q --junitxml={report}"}
prove:
  suites:
    unit: {command: test, tests: [tests]}
"""


def main(scratch: Path) -> None:
    hook(scratch / "hook")
    tdd(scratch / "tdd")
    lanes(scratch / "lanes")
    verbs(scratch)


def hook(folder: Path) -> None:
    """The command that `gates agents install` writes, with its shell, when it has nothing new to judge."""
    for files in (100, 10_000):
        root = folder / str(files)
        write_files(root, files)
        (root / "catalog.yaml").write_text("{default: [lint], commands: {lint: {run: 'true', cache: true}}}")
        measure.commit_all(root)
        measure.run("gates agents install claude && git add -A && git commit -q -m 'chore: agents'", root)
        start, stop = (
            f"""echo '{{"session_id": "s"}}' | {TOOLS["claude"].command(verb, ".")}"""
            for verb in ("start", "stop")
        )
        measure.run(start, root)
        for case in ("nothing changed", "content judged already"):
            commands = {"run": ["gates", "run", "lint"], "stop": stop}
            seconds = measure.medians(commands, root, rounds=ROUNDS, warm_up=2)
            assert measure.run(stop, root) == "{}\n"
            measure.within(f"stop hook, {files} files, {case}", seconds["stop"], seconds["run"])
            (root / "src" / "0" / "0.py").write_text("NUMBER = -1\n")


def tdd(root: Path) -> None:
    """Every `gates work` command of one small change, from `start` to the commit."""
    (root / "tests").mkdir(parents=True)
    for number in range(TEST_FILES):
        (root / "tests" / f"test_{number}.py").write_text(TEST % (SUITE_SECONDS / TEST_FILES))
    (root / "calc.py").write_text("def add(a, b):\n    return abs(a) + b\n")
    (root / ".gitignore").write_text("__pycache__\n.pytest_cache\n")
    (root / "catalog.yaml").write_text(TDD_CATALOG)
    measure.commit_all(root)
    suite = measure.timed("python -m pytest -q", root)

    spent = measure.timed("gates work start tdd --goal 'Keep the sign'", root)
    for answer in ("plan: [Test, Fix]", "It drops the sign.", "questions: []", "user_visible: false"):
        spent += measure.timed(["gates", "work", "next", "--answer", answer], root)
    with (root / "tests" / "test_0.py").open("a") as file:
        file.write("\n\ndef test_sign():\n    assert calc.add(-1, 1) == 0\n")
    spent += measure.timed("gates work next", root)
    (root / "calc.py").write_text("def add(a, b):\n    return a + b\n")
    spent += measure.timed(
        "gates work next && gates work next && gates work next --answer 'Keep the sign'", root
    )
    assert "(done)" in measure.run("gates work status", root)
    measure.within(f"tdd, with a suite of {SUITE_SECONDS} s", spent, suite, 2.5)


def lanes(folder: Path) -> None:
    """Each lane has two steps with a commit. Its agent waits, as one does for its model."""
    agent = (
        f"import sys, time; time.sleep({AGENT_SECONDS}); lane = open(sys.argv[1]).read().split('[')[1][:3]"
    )
    agent += "; open(lane + '/work.txt', 'a').write('x')"
    step = {"prompt": "Work.", "gate": "check", "commit": "feat: {item.name}"}
    group = {"name": "fan", "lanes": "{parts}", "steps": [{"name": name, **step} for name in ("one", "two")]}
    seconds = {}
    for names in (["api"], ["web"], ["api", "web"]):
        root = folder / "-".join(names)
        write_files(root, 100)
        for name in names:
            (root / name).mkdir()
            shutil.copy(root / "src" / "0" / "0.py", root / name)
        workflow = {"with": {"parts": [{"name": name, "paths": name} for name in names]}, "steps": [group]}
        catalog = {
            "commands": {
                "agent": {"run": [sys.executable, "-c", agent, "{prompt_file}"]},
                "check": {"run": "true"},
            },
            "work": {"agents": {"default": {"command": "agent"}}, "workflows": {"fan": workflow}},
        }
        (root / "catalog.yaml").write_text(json.dumps(catalog))
        measure.commit_all(root)
        seconds[root.name] = measure.timed(f"XDG_STATE_HOME={folder / 'state'} gates work run fan", root)
    measure.within("two lanes against each alone", seconds["api-web"], seconds["api"] + seconds["web"], 0.6)


def verbs(scratch: Path) -> None:
    """Against a cached `gates run`, with a long journal."""
    for files in (100, 10_000):
        root = _project(scratch / str(files), files)
        commands = {"run": ["gates", "run", "lint"], **{v: ["gates", "work", v] for v in ("status", "next")}}
        seconds = measure.medians(commands, root, rounds=ROUNDS, warm_up=2)
        assert "cached" in measure.run("gates work next --verbose", root)
        for verb in ("status", "next"):
            measure.within(
                f"work {verb}, {files} files, {ROWS} journal rows", seconds[verb], seconds["run"], 1
            )


def write_files(root: Path, files: int) -> None:
    for number in range(files):
        file = root / "src" / str(number // 100) / f"{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"NUMBER = {number}\n")


def _project(root: Path, files: int) -> Path:
    write_files(root, files)
    (root / "catalog.yaml").write_text(CATALOG % ", ".join(map(str, range(ROUNDS * 2))))
    measure.commit_all(root)
    (root / "src" / "0" / "0.py").write_text("NUMBER = -1\n")
    measure.run("gates run lint && gates work start long", root)
    with journal.opened(root) as opened:
        run = opened.latest()
        assert run
        for number in range(ROWS):
            opened.record(
                run, f"earlier[{number // 4}]", ("opened", "ordered", "worked", "passed")[number % 4]
            )
    return root
