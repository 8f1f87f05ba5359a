"""A proof and `--pr` beside one run of their suite; `pins check` beside `sha256sum -c`."""

import random
import statistics
from dataclasses import dataclass
from pathlib import Path

from benchmarks import measure

SUITE_SECONDS, FILES, TESTS_EACH = 10, 20, 25
VITEST = "vitest@4.1.12"
CATALOG = """\
commands:
  test: {{run: "{}"}}
prove:
  suites:
    unit: {{command: test, tests: ["tests/**"]}}
"""


@dataclass(frozen=True)
class Sample:
    """The texts of a project in one language. Its suite computes, so the sides compete for the processors."""

    once: str
    report: str  # the arguments that make it write JUnit XML
    module: str
    source: str  # with `work`, whose size fills `%d`, `add` and a wrong `double`
    feature: str
    test_file: str
    head: str
    test: str  # a name and a condition fill it


PYTHON = Sample(
    once="pytest -q",
    report="--junitxml={report}",
    module="calc.py",
    source="def work():\n    return sum(n * n for n in range(%d))\ndef double(a):\n    return a * a\n"
    "def add(a, b):\n    return a + b\n",
    feature="def clamp(a):\n    if a > 9:\n        return 9\n    return a\n",
    test_file="tests/test_%d.py",
    head="import calc\n",
    test="def test_%s():\n    assert %s\n",
)
TYPESCRIPT = Sample(
    once="node_modules/.bin/vitest run",
    report="--reporter=junit --outputFile.junit={report}",
    module="calc.ts",
    source="export function work() {\n  let sum = 0;\n  for (let n = 0; n < %d; n++) sum += Math.sqrt(n);\n"
    "  return sum;\n}\nexport const double = (a: number) => a * a;\n"
    "export const add = (a: number, b: number) => a + b;\n",
    feature="export function clamp(a: number) {\n  if (a > 9) {\n    return 9;\n  }\n  return a;\n}\n",
    test_file="tests/%d.test.ts",
    head='import { expect, test } from "vitest";\nimport * as calc from "../calc";\n',
    test='test("%s", () => expect(%s).toBe(true));\n',
)


def main(scratch: Path) -> None:
    for count in (5_000, 50_000):
        pins(scratch / str(count), count, 1.5 if count == 5_000 else 1.0)
    with_pytest(scratch / "pytest")
    with_vitest(scratch / "vitest")


def with_pytest(root: Path) -> None:
    root.mkdir()
    (root / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    compare("pytest", PYTHON, root)


def with_vitest(root: Path) -> None:
    root.mkdir()
    (root / "node_modules").symlink_to(measure.node_modules(VITEST, VITEST))
    compare("vitest", TYPESCRIPT, root)


def compare(runner: str, sample: Sample, root: Path) -> None:
    source = project(sample, root)
    once = measure.timed(sample.once, root)
    doubles = sample.test % ("double", "calc.double(3) == 6")
    clamps = sample.test % ("high", "calc.clamp(12) == 9") + sample.test % ("low", "calc.clamp(3) == 3")
    changes = {
        "a fix": (source.replace("a * a", "a * 2"), doubles),
        "a feature": (source + sample.feature, clamps),
        "a refactor": (source.replace("a + b", "b + a"), ""),
    }
    first_file = root / (sample.test_file % 0)
    old_tests, times = first_file.read_text(), []
    for name, (new_source, new_tests) in changes.items():
        (root / sample.module).write_text(new_source)
        first_file.write_text(old_tests + new_tests)
        if name == "a fix":
            measure.within(f"{runner}: a proof of {name}", measure.timed("gates prove", root), once, 1.3)
        times.append(measure.timed("gates prove --pr", root))
        measure.within(f"{runner}: --pr of {name}", times[-1], once)
    measure.within(f"{runner}: the median --pr", statistics.median(times), once, 2)


def project(sample: Sample, root: Path) -> str:
    """Commit a project whose suite takes about SUITE_SECONDS, and return its module's text."""
    (root / "tests").mkdir()
    (root / "catalog.yaml").write_text(CATALOG.format(f"{sample.once} {sample.report}"))
    (root / ".gitignore").write_text("__pycache__/\nnode_modules\n")
    for file in range(FILES):
        tests = "".join(sample.test % (n, f"calc.work() > {n}") for n in range(TESTS_EACH))
        tests += sample.test % ("add", "calc.add(2, 3) == 5") if file == 1 else ""
        (root / (sample.test_file % file)).write_text(sample.head + tests)
    # Two short runs give the runner's own time, and that of a unit of work.
    small, large = 100, 60_000 if sample is PYTHON else 2_000_000
    times = []
    for size in (small, large):
        (root / sample.module).write_text(sample.source % size)
        times.append(measure.timed(sample.once, root))
    source = sample.source % (large * (SUITE_SECONDS - times[0]) / (times[1] - times[0]))
    (root / sample.module).write_text(source)
    measure.commit_all(root)
    return source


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
