"""Each gate through each door, on the shop and on ten times as much of what the gate reads.

DOORS_ROWS chooses rows by name, with commas between them.
"""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.measure import commit_all, copy_shop, medians, run
from examples.demo.runner_box import Box

DOORS = {
    "gates run": ["gates", "run", "it"],
    "nox": ["nox", "-s", "it"],
    "invoke": ["invoke", "it"],
    "pre-commit": ["pre-commit", "run", "--all-files"],
}
ONE_CELL = {"viewports": "mobile", "timezones": "Europe/London"}
TEST_OF_FIVE = (
    "from shop.pricing import order_total\n\n\ndef test_five():\n    assert order_total(100, 5) == 450\n"
)
Prepare = Callable[[Path, int], object]


@dataclass(frozen=True)
class Row:
    entry: dict[str, object]
    grow: Prepare  # makes the input so many times as large
    rounds: int = 3
    once_committed: Callable[[Path], object] = lambda root: None
    before_each_run: Callable[[Path], object] = lambda root: None


def sources(root: Path, times: int) -> None:
    for number in range(times - 1):
        shutil.copytree(root / "src/shop", root / f"src/shop{number}")


def copies(pattern: str) -> Prepare:
    def prepare(root: Path, times: int) -> None:
        for file in sorted(root.glob(pattern)):
            for number in range(times - 1):
                text = file.read_text().replace("spec SPEC-", f"spec SPEC-{number}-")
                stem, _, suffixes = file.name.partition(".")
                file.with_name(f"{stem}_{number}.{suffixes}").write_text(text)

    return prepare


def rules(root: Path, times: int) -> None:
    for number in range(15 * (times - 1)):
        shutil.copy(root / "src/shop/pricing.py", root / f"src/shop/pricing{number}.py")


def breaches(root: Path, times: int) -> None:
    for number in range(15 * times):
        functions = (f"def price{number}_{each}(text):\n    return float(text)\n" for each in range(10))
        (root / f"src/shop/legacy{number}.py").write_text("\n\n".join(functions))


def accept_breaches(root: Path) -> None:
    run("gates rules accept && git add -A", root)


def pictured_flows(root: Path, times: int) -> None:
    (root / "qa/flows/pictured.yaml").write_text("route: /login\ngroup: pictured\nsteps:\n  - looks: page\n")
    copies("qa/flows/pictured.yaml")(root, times)


def approve_pictures(root: Path) -> None:
    run(DOORS["gates run"], root, expect=3)
    run("gates qa accept && git add -A", root)


def edit_one_function(root: Path) -> None:
    """To a text that no run has seen."""
    file = root / "src/shop/pricing.py"
    file.write_text(file.read_text().replace("price * quantity", "price * quantity * 1"))
    run("git add -A", root)


def locales(root: Path, times: int) -> None:
    (root / "locales").mkdir()
    for language in ("en", "de", "fr", "ja", "pl"):
        texts = {f"key{number}": f"{language} {number} {{name}}" for number in range(500 * times)}
        (root / f"locales/{language}.json").write_text(json.dumps(texts, indent=1))


def pins(root: Path, times: int) -> None:
    copies("tests/test_*.py")(root, times)
    run("git init -q -b main && gates pins create tests 'tests/**'", root)


def commits(root: Path, times: int) -> None:
    run("git init -q -b main && git commit -q --allow-empty -m start && git tag start", root)
    run(f"for n in $(seq {10 * times}); do git commit -q --allow-empty -m 'fix: one more'; done", root)


def fix(root: Path) -> None:
    with (root / "src/shop/pricing.py").open("a") as file:
        file.write("\n\nBULK_QUANTITY = 5\n")
    (root / "tests/test_five.py").write_text(TEST_OF_FIVE)


def fix_for_a_pull_request(root: Path) -> None:
    """One changed line of logic, which `--pr` breaks."""
    file = root / "src/shop/pricing.py"
    file.write_text(file.read_text().replace("quantity >= BULK_QUANTITY", "quantity * 2 >= BULK_QUANTITY"))
    (root / "tests/test_five.py").write_text(TEST_OF_FIVE)
    run("git add -A", root)


more_tests = copies("tests/test_*.py")
REUSED_TESTS = {"run": "pytest -q --junitxml={report}", "cache": "tests"}
ROWS = {
    "a cached command": Row({"run": "ruff check -e {files}", "files": "**/*.py", "cache": True}, sources, 5),
    "cache: tests": Row(REUSED_TESTS, more_tests, before_each_run=edit_one_function),
    "rules": Row({"uses": "rules"}, rules),
    "rules baseline": Row({"uses": "rules"}, breaches, once_committed=accept_breaches),
    "locales": Row({"uses": "locales"}, locales),
    "pins": Row({"uses": "pins"}, pins),
    "commits": Row({"uses": "commits", "with": {"since": "start"}}, commits),
    "effects": Row({"uses": "effects"}, copies("specs/*-*.*"), 1),
    "remote": Row({"uses": "remote", "with": {"job": "job"}}, sources),
    "prove": Row({"uses": "prove", "with": {"suites": "unit"}}, more_tests, 1, fix),
    "prove --pr": Row(
        {"uses": "prove", "with": {"suites": "unit", "pr": True}}, more_tests, 1, fix_for_a_pull_request
    ),
    "qa": Row(
        {"uses": "qa", "with": {"groups": "catalog", **ONE_CELL}}, copies("qa/flows/add-product.yaml"), 1
    ),
    "looks": Row(
        {"uses": "qa", "with": {"groups": "pictured", **ONE_CELL}}, pictured_flows, 1, approve_pictures
    ),
}


def main(scratch: Path) -> None:
    print(f"| Milliseconds, 1x / 10x | {' | '.join(DOORS)} |\n|{'---|' * (len(DOORS) + 1)}")
    with Box(scratch / "box") as box:
        runner = {"host": "box", "ssh_config": str(box.config), "workdir": str(box.folder / "work")}
        remote = {"runners": {"box": runner}, "jobs": {"job": {"runner": "box", "run": "nothing"}}}
        for number, name in enumerate(os.getenv("DOORS_ROWS", ",".join(ROWS)).split(",")):
            row, sizes = ROWS[name], []
            for times in (1, 10):
                root = shop(scratch / f"shop-{number}-{times}", row.entry, remote)
                row.grow(root, times)
                sizes.append(timed(row, root, {"PRE_COMMIT_HOME": str(scratch / "pc")}))
            cells = (" / ".join(f"{took[door] * 1000:,.0f}" for took in sizes) for door in DOORS)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def timed(row: Row, root: Path, env: dict[str, str]) -> dict[str, float]:
    commit_all(root)
    run("gates hooks install && git add -A && git commit -q --no-verify -m 'ci: gate'", root)
    row.once_committed(root)
    run(DOORS["gates run"] if row.rounds > 1 else "gates validate", root, env)
    return medians(DOORS, root, row.rounds, lambda door: row.before_each_run(root), env, warm_up=0)


def shop(root: Path, entry: dict[str, object], remote: dict[str, object]) -> Path:
    copy_shop(root)
    catalog = yaml.safe_load((root / "catalog.yaml").read_text())
    for other in catalog["commands"].values():
        other.pop("hooks", None)
    catalog["commands"].update(it={**entry, "hooks": "pre-commit"}, nothing={"run": "true"})
    (root / "catalog.yaml").write_text(json.dumps({**catalog, "remote": remote}))
    return root
