"""A proof beside one run of its suite and beside both sides by hand; `pins check` beside `sha256sum -c`."""

import random
import time
from pathlib import Path

from benchmarks import measure

SUITE_SECONDS, FILES, TESTS_EACH = 10, 20, 25
COMMAND = "pytest -q --junitxml={report}"
CATALOG = f"""\
commands:
  test: {{run: "{COMMAND}"}}
prove:
  suites:
    unit: {{command: test, tests: ["tests/**"]}}
"""
WORK = "sum(n * n for n in range({}))"
BY_HAND = """\
git worktree add -q --detach ../base && cp -r tests ../base/ && (cd ../base && ! {0})
git worktree remove --force ../base && {0}
"""
NODE = "node --test tests/*.js"
NODE_COMMAND = "node --test --test-reporter=junit --test-reporter-destination={report} tests/*.js"
NODE_WORK = "() => {{ let sum = 0; for (let n = 0; n < {}; n++) sum += Math.sqrt(n); return sum; }}"
NODE_HEAD = "const { test } = require('node:test'), assert = require('assert'), calc = require('../calc');\n"


def main(scratch: Path) -> None:
    for count in (5_000, 50_000):
        pins(scratch / str(count), count, 1.5 if count == 5_000 else 1.0)
    with_pytest(scratch / "pytest")
    with_node(scratch / "node")


def with_pytest(root: Path) -> None:
    """The suite computes, so the two sides compete for the processors."""
    began = time.perf_counter()
    eval(WORK.format(3_000_000))
    size = int(3_000_000 * (SUITE_SECONDS - 1) / (time.perf_counter() - began) / FILES / TESTS_EACH)
    (root / "tests").mkdir(parents=True)
    (root / "catalog.yaml").write_text(CATALOG)
    (root / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    (root / ".gitignore").write_text("__pycache__/\n")
    source = f"def work():\n    return {WORK.format(size)}\n\ndef double(a):\n    return a * a\n"
    (root / "calc.py").write_text(source)
    for file in range(FILES):
        tests = "".join(f"def test_{n}():\n    assert calc.work() > {n}\n" for n in range(TESTS_EACH))
        (root / f"tests/test_{file}.py").write_text(f"import calc\n{tests}")
    measure.commit_all(root)
    (root / "calc.py").write_text(source.replace("a * a", "a * 2"))
    with (root / "tests/test_0.py").open("a") as file:
        file.write("def test_double():\n    assert calc.double(3) == 6\n")
    measure.run("pytest -q --collect-only", root)
    compare("pytest", "pytest -q", root)


def with_node(root: Path) -> None:
    """The same suite for Node's own runner, which starts a process for each file."""
    (root / "tests").mkdir(parents=True)
    timed = f"const t = Date.now(); ({NODE_WORK.format(10**8)})(); console.log((Date.now() - t) / 1000)"
    size = int(
        10**8 * (SUITE_SECONDS - 1) / float(measure.run(["node", "-e", timed], root)) / FILES / TESTS_EACH
    )
    (root / "catalog.yaml").write_text(CATALOG.replace(COMMAND, NODE_COMMAND))
    source = f"exports.work = {NODE_WORK.format(size)};\nexports.double = (a) => a * a;\n"
    (root / "calc.js").write_text(source)
    for file in range(FILES):
        tests = (f"test('{file}.{n}', () => assert.ok(calc.work() > {n}));\n" for n in range(TESTS_EACH))
        (root / f"tests/{file}.test.js").write_text(NODE_HEAD + "".join(tests))
    measure.commit_all(root)
    (root / "calc.js").write_text(source.replace("a * a", "a * 2"))
    with (root / "tests/0.test.js").open("a") as file:
        file.write("test('doubles', () => assert.strictEqual(calc.double(3), 6));\n")
    compare("Node", NODE, root)


def compare(runner: str, once: str, root: Path) -> None:
    commands = {"prove": "gates prove", "once": once, "by hand": ["bash", "-ec", BY_HAND.format(once)]}
    times = measure.medians(commands, root, rounds=1, warm_up=0)
    measure.within(f"{runner} proof, against one run of the suite", times["prove"], times["once"], 1.3)
    measure.faster(f"{runner} proof, against both sides by hand", times["prove"], times["by hand"], 1.5)


def pins(root: Path, count: int, limit: float) -> None:
    """Sizes are log-normal, as source files' are: a median of 3 KB and a mean of 6 KB."""
    seeded = random.Random(count)
    for number in range(count):
        folder = root / "tests" / f"part{number // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"test_{number}.py").write_text(
            seeded.randbytes(int(seeded.lognormvariate(7.3, 1.2))).hex()
        )
    (root / "catalog.yaml").write_text("commands: {pinned: {uses: pins}}\n")
    measure.run(
        "git init -q && git -c core.compression=0 add -A && gates list && gates pins create all 'tests/**'",
        root,
    )
    commands = {"ours": ["gates", "pins", "check"], "peer": ["sha256sum", "--quiet", "-c", "pins/all.sha256"]}
    times = measure.medians(commands, root, rounds=25 if count == 5_000 else 3)
    measure.within(f"pins check, {count:,} files, against sha256sum -c", times["ours"], times["peer"], limit)
