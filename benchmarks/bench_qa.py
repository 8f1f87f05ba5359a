"""Six journeys through Django's admin beside Playwright Test, the shop, and the memory that 200 flows take.

QA_PARTS chooses among speed, red, watch and memory. QA_ROUNDS sets the rounds of the first.
QA_PARTS=apps runs the journeys of qa_apps/ instead. QA_APPS chooses among the apps, and QA_RUNS sets the runs.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import measure, qa_apps, qa_shop
from gates.engine.processes import Supervisor
from gates.engine.services.ports import free_port
from gates.qa.browser import launcher
from gates.qa.results import records
from gates.qa.settings import Settings

SAMPLE = Path(__file__).with_name("qa_admin")
PEER = ("@playwright/test@1.66.1", "@axe-core/playwright@4.12.1", "axe-core@4.12.1")


def main(scratch: Path) -> None:
    parts = os.getenv("QA_PARTS", "speed,red,watch,memory")
    if "speed" in parts:
        speed(scratch / "admin")
    if "red" in parts:
        qa_shop.red_run(qa_shop.laid_out(scratch / "red"))
    if "watch" in parts:
        qa_shop.save_to_verdict(qa_shop.laid_out(scratch / "watched"))
    if "memory" in parts:
        memory(scratch / "many")
    if "apps" in parts:
        qa_apps.main(scratch)


def speed(root: Path) -> None:
    shutil.copytree(SAMPLE, root)
    (root / "peer" / "node_modules").symlink_to(measure.node_modules("qa-peer", *PEER))
    program = next(filter(None, launcher.programs(Settings(), root, headed=False)), "")
    audits = root / "peer" / "audits.jsonl"

    def reset(name: str) -> None:
        shutil.copyfile(root / "fresh.db", root / "admin.db")
        audits.write_text("")
        if name == "first":
            shutil.rmtree(root / ".gates")

    def ours() -> None:
        # The admin has real violations, so this run fails. Its records are compared with the peer's below.
        printed = measure.run(["gates", "qa", "run", "--base-url", url, "--json"], root, env, expect=1)
        runs.append(records.read(Path(json.loads(printed)["artifacts"], "cells.json")))

    def peer(**tuning: str) -> None:
        measure.run("node_modules/.bin/playwright test", root / "peer", {**env, **tuning})
        scans = [json.loads(line) for line in audits.read_text().splitlines()]
        theirs = {(flow, cell, rule) for flow, cell, rules in scans for rule in rules}
        for cells in runs:
            mine = {
                (r.flow, str(r.cell), seen.rule)
                for r in cells
                for seen in (*r.findings, *r.notices, *r.unjudged)
            }
            if mine != theirs or sum(record.audits for record in cells) < len(scans):
                sys.exit(f"the two did not do the same work: {sorted(mine ^ theirs)}")
        counts[:] = len(scans), len(theirs)

    runs, counts = list[list[records.CellRecord]](), list[int]()
    with admin(root) as url:
        env = {"BASE_URL": url, "GATES_BROWSER": program}
        # Django compiles each template at its first use, which must not fall on whoever goes first.
        one_cell = ["--viewport", "mobile", "--zone", "UTC"]
        measure.run(["gates", "qa", "run", "--base-url", url, *one_cell], root, env, expect=1)
        commands = {"first": ours, "repeat": ours, "idiomatic": peer, "tuned": lambda: peer(TUNED="1")}
        seconds = measure.medians(commands, root, int(os.getenv("QA_ROUNDS", "1")), reset, warm_up=0)
    reused = [sum(record.reused_audits for record in cells) for cells in runs[-2:]]
    print("24 cells and {} audits, with the same {} violations".format(*counts))
    print("gates reused {} audits in its first run, and {} in a repeat".format(*reused))
    measure.faster("A first run, beside Playwright Test", seconds["first"], seconds["idiomatic"], 3)
    measure.faster("A repeat, beside Playwright Test", seconds["repeat"], seconds["idiomatic"], 4)
    measure.faster("A first run, beside the hand-tuned peer", seconds["first"], seconds["tuned"], 2)


@contextlib.contextmanager
def admin(root: Path) -> Iterator[str]:
    qa_apps.make_admin_database(root)
    shutil.copyfile(root / "fresh.db", root / "admin.db")
    manage = [str(measure.tools("django", qa_apps.DJANGO) / "python"), "site_admin.py"]
    env = {"ADMIN_DB": str(root / "admin.db")}
    with serving([*manage, "runserver", "--noreload"], root, env, "/admin/login/") as url:
        yield url


@contextlib.contextmanager
def serving(command: list[str], root: Path, env: dict[str, str], path: str) -> Iterator[str]:
    """The command takes its port last."""
    port = free_port()
    with Supervisor() as supervisor:
        supervisor.start([*command, str(port)], {**measure.ENV, **env}, root / "server.log", cwd=root)
        for _ in range(300):
            with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}{path}"):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"


def memory(root: Path) -> None:
    (root / "qa" / "flows").mkdir(parents=True)
    (root / "index.html").write_text("<!doctype html><html lang=en><title>Hi</title><main><h1>Hi</h1></main>")
    with serving([sys.executable, "-m", "http.server", "--bind", "127.0.0.1"], root, {}, "/") as url:
        for count in (20, 200):
            for number in range(count):
                (root / "qa" / "flows" / f"{number}.yaml").write_text("route: /\nsteps: [see: Hi]\n")
            one_cell = ["--viewport", "mobile", "--zone", "UTC"]
            began, peak = time.perf_counter(), 0
            command = [measure.BIN / "gates", "qa", "run", "--base-url", url, *one_cell]
            with psutil.Popen(command, cwd=root, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    with contextlib.suppress(psutil.Error):
                        # Not the programs' own files, whose share moves with whoever else runs them.
                        sizes = [each.memory_info() for each in (process, *process.children(True))]
                        peak = max(peak, sum(size.rss - getattr(size, "shared", 0) for size in sizes))
                    time.sleep(0.25)
            if process.returncode:
                sys.exit(f"{count} flows exited with {process.returncode}")
            print(
                f"{count} flows: {time.perf_counter() - began:.1f} s, at most {peak >> 20} MiB in all",
                flush=True,
            )
