"""On the shop: how soon a red run ends, and how long `gates qa watch` takes from a save to its verdict."""

import signal
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks import measure
from gates.qa.results import records

BUGS = "lost-write,phone-overflow,missing-label,server-error,exception,date-off-by-one"
FLOW, SAVES = "add-product", 5


def laid_out(root: Path) -> Path:
    measure.copy_shop(root)
    measure.commit_all(root)
    return root


def red_run(root: Path) -> None:
    commands = {
        "green": lambda: measure.run("gates qa run --no-cache", root),
        "red": lambda: measure.run("gates qa run --no-cache", root, {"SHOP_BUGS": BUGS}, expect=1),
    }
    seconds = measure.medians(commands, root, rounds=3, warm_up=0)
    measure.within("The shop with six faults, beside its green run", seconds["red"], seconds["green"])


def save_to_verdict(root: Path) -> None:
    """The flow's own steps are those of its slowest cell, since the cells run side by side."""
    file, command = root / "qa" / "flows" / f"{FLOW}.yaml", [measure.BIN / "gates", "qa", "watch", FLOW]
    waits, steps = [], []
    with subprocess.Popen(command, cwd=root, env=measure.ENV, stdout=subprocess.PIPE, text=True) as watch:

        def line_with(start: str | tuple[str, ...]) -> str:
            return next(line for line in watch.stdout or () if line.startswith(start))

        try:
            for _ in range(SAVES):
                line_with("watching")
                saved = time.perf_counter()
                file.write_text(file.read_text() + "# saved\n")
                verdict = line_with(("passed", "failed", "inconclusive"))
                waits.append(time.perf_counter() - saved)
                assert verdict.startswith("passed"), verdict
                folder = (root / line_with("report: ").removeprefix("report: ").strip()).parent
                cells = records.read(folder / records.FILE)
                steps.append(max(sum(step.seconds for step in cell.steps) for cell in cells))
        finally:
            watch.send_signal(signal.SIGINT)
    label = "From a save to its verdict, beside the flow's own steps"
    measure.within(label, statistics.median(waits), statistics.median(steps), 1.2)
