"""Each gate through each door, on the shop and on ten times as much of what the gate reads."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import yaml

from benchmarks.measure import REPOSITORY, commit_all, medians, run
from examples.demo.runner_box import Box

DOORS = {
    "gates run": ["gates", "run", "it"],
    "nox": ["nox", "-s", "it"],
    "invoke": ["invoke", "it"],
    "pre-commit": ["pre-commit", "run", "--all-files"],
}
Prepare = Callable[[Path, int], object]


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
    test = (
        "from shop.pricing import order_total\n\n\ndef test_five():\n    assert order_total(100, 5) == 450\n"
    )
    (root / "tests/test_five.py").write_text(test)


# Name: the entry, how the input grows, and the rounds to time.
GATES: dict[str, tuple[dict[str, object], Prepare, int]] = {
    "a cached command": ({"run": "ruff check -e {files}", "files": "**/*.py", "cache": True}, sources, 5),
    "rules": ({"uses": "rules"}, rules, 3),
    "locales": ({"uses": "locales"}, locales, 3),
    "pins": ({"uses": "pins"}, pins, 3),
    "commits": ({"uses": "commits", "with": {"since": "start"}}, commits, 3),
    "effects": ({"uses": "effects"}, copies("specs/*-*.*"), 1),
    "remote": ({"uses": "remote", "with": {"job": "job"}}, sources, 3),
    "prove": ({"uses": "prove", "with": {"suites": "unit"}}, copies("tests/test_*.py"), 1),
    "qa": (
        {"uses": "qa", "with": {"groups": "catalog", "viewports": "mobile", "timezones": "Europe/London"}},
        copies("qa/flows/add-product.yaml"),
        1,
    ),
}


def main(scratch: Path) -> None:
    print(f"| Milliseconds, 1x / 10x | {' | '.join(DOORS)} |\n|{'---|' * (len(DOORS) + 1)}")
    with Box(scratch / "box") as box:
        box.config.write_text(box.host("box", box.port))
        runner = {"host": "box", "ssh_config": str(box.config), "workdir": str(box.folder / "work")}
        remote = {"runners": {"box": runner}, "jobs": {"job": {"runner": "box", "run": "nothing"}}}
        for name, (entry, prepare, rounds) in GATES.items():
            sizes = []
            for times in (1, 10):
                root = shop(scratch / f"{name}-{times}", entry, remote)
                prepare(root, times)
                commit_all(root)
                run("gates hooks install && git add -A && git commit -q --no-verify -m 'ci: gate'", root)
                if name == "prove":
                    fix(root)
                run(DOORS["gates run"] if rounds > 1 else "gates validate", root)
                sizes.append(
                    medians(DOORS, root, rounds, env={"PRE_COMMIT_HOME": str(scratch / "pc")}, warm_up=0)
                )
            cells = (" / ".join(f"{took[door] * 1000:,.0f}" for took in sizes) for door in DOORS)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def shop(root: Path, entry: dict[str, object], remote: dict[str, object]) -> Path:
    shutil.copytree(
        REPOSITORY / "examples/shop", root, ignore=shutil.ignore_patterns(".gates", ".*cache", "__pycache__")
    )
    catalog = yaml.safe_load((root / "catalog.yaml").read_text())
    for other in catalog["commands"].values():
        other.pop("hooks", None)
    catalog["commands"].update(it={**entry, "hooks": "pre-commit"}, nothing={"run": "true"})
    (root / "catalog.yaml").write_text(json.dumps({**catalog, "remote": remote}))
    return root
