"""Whether `looks` raises a false alarm on three apps, and whether it catches one digit and one colour.

QA_APPS chooses among shop, admin and todomvc, and QA_RUNS sets the runs.
"""

import os
import shutil
from pathlib import Path

from benchmarks import measure, qa_apps
from benchmarks.qa_apps import Fault

FLOWS = Path(__file__).with_name("qa_looks")
FAULTS = (
    Fault(
        "a digit",
        "shop",
        "shop",
        "src/shop/templates/new_product.html",
        '06" required></label>',
        '00" required></label>',
    ),
    Fault("a colour", "shop", "shop", "src/shop/static/shop.css", "h1 { color: #333 }"),
    qa_apps.in_admin_styles("a colour", "admin", ":root, html[data-theme] { --error-fg: #b42121 }"),
    Fault(
        "a digit", "todomvc", "todomvc", "app/js/footer.jsx", "{this.props.count + 5}<", "{this.props.count}<"
    ),
    Fault("a colour", "todomvc", "todomvc", qa_apps.TODO_STYLES, "#todo-list li label { color: #505050 }"),
)


def main(scratch: Path) -> None:
    rounds = int(os.getenv("QA_RUNS", "50"))
    for app in os.getenv("QA_APPS", "shop,admin,todomvc").split(","):
        root = scratch / app
        env = _prepared(app, root)
        _run(root, env, app)
        measure.run([measure.BIN / "gates", "qa", "accept"], root, env)
        alarms = [problems for _ in range(rounds) if (problems := _run(root, env, app))]
        for problems in alarms:
            print(f"{app}: {problems}")
        print(f"{app}: {rounds - len(alarms)} of {rounds} runs passed", flush=True)
        for fault in FAULTS:
            if fault.app == app:
                with qa_apps.planted(fault, root):
                    is_caught = any(problem.startswith("[looks:changed]") for problem in _run(root, env, app))
                print(f"{app}, {fault.name}: {'caught' if is_caught else 'MISSED'}", flush=True)


def _prepared(app: str, root: Path) -> dict[str, str]:
    if app == "shop":
        measure.copy_shop(root)
    env = {} if app == "shop" else qa_apps.prepared(app, root)
    shutil.copyfile(FLOWS / f"{app}.yaml", root / f"qa/flows/{app}.yaml")
    return env


def _run(root: Path, env: dict[str, str], flow: str) -> list[str]:
    return qa_apps.run(root, env, flow, "--zone", "Europe/London")[flow]
