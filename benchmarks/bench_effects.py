"""200 scenarios beside plain pytest tests of the same requests, and capture on a small and a large database."""

import contextlib
import shutil
import sqlite3
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.measure import REPOSITORY, commit_all, copy_shop, faster, medians, run, within
from gates.effects.adapters import Place
from gates.effects.adapters.postgres import PostgresTables
from gates.effects.adapters.sqlite import SqliteTables
from gates.effects.settings import Service
from tests.effects import servers

SCENARIOS = 200
REFUNDED = """
scenario "refunds {n}":
  when: RefundPayment {{ orderId: 1, amount: {amount}, idempotencyKey: "key-{n}" }}
  predict success:
    response 201 Refund {{ amount: {amount} }}
    paymentGateway has [ POST {{ path: "/refunds", amount: {amount} }} ]
    database has [ INSERT with RefundRow {{ amount: {amount} }}, INSERT {{ table: "audit_log" }} ]
    email has [ {{ to: ["a@shop.example"], template: "refund_confirmation" }} ]
"""
REFUSED = """
scenario "refuses {n}":
  when: RefundPayment {{ orderId: 1, amount: {amount}, idempotencyKey: "key-{n}" }}
  predict rejection AMOUNT_TOO_LARGE:
    response 422 Refusal {{ error: "AMOUNT_TOO_LARGE" }}
    paymentGateway has []
    database has []
    email has []
"""
SET_UP = '  given: execute RefundPayment {{ orderId: 2, amount: 1, idempotencyKey: "earlier-{n}" }}\n  when:'
# The plain tests get the same shop, but it sends no mail and calls no gateway, and nothing is reset.
PLAIN = """import http.client, json, os

def refund(amount, key, order=1):
    connection = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]))
    body = json.dumps({"orderId": order, "amount": amount, "idempotencyKey": key}).encode()
    connection.request("POST", "/refunds", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, json.loads(response.read())
"""
PLAIN_TEST = """
def test_{n}():{set_up}
    status, body = refund({amount}, "key-{n}")
    assert (status, body[{field!r}]) == {expected!r}
"""
PLAIN_ENTRY = """
commands:
  plain: {run: pytest -q --disable-plugin-autoload plain, env: {PORT: "{web.port}"}, needs: [fixtures]}
"""
WAITING_APP = """
commands:
  web: {run: "python worker.py {port} {tmp}", ready: {port: "{port}"}}
effects:
  app: web
  instances: INSTANCES
  commands: {Work: {path: /}}
  services: {db: {sqlite: "{web.tmp}/app.db"}, log: {jsonl: "{web.tmp}/log"}}
"""
WAITING = """
scenario "{n}":
  when: Work {{ stores: true, how: "timer", after: 1, logs: "Mailed" }}
  predict success:
    db has [ INSERT ]
    log has [ Mailed ]
"""
FILL = """CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT UNIQUE, n INTEGER);
WITH RECURSIVE i(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM i WHERE n < {rows})
INSERT INTO t SELECT n, 'row ' || n, n FROM i; ANALYZE"""


def main(scratch: Path) -> None:
    scenarios(scratch / "shop")
    scenarios(scratch / "set-ups", set_ups=True)
    waits(scratch / "waits")
    capture(scratch)


def waits(root: Path) -> None:
    """Each scenario writes a row, which a timer reads a second later."""
    (root / "specs").mkdir(parents=True)
    shutil.copy(REPOSITORY / "tests/effects/runtime/worker.py", root)
    (root / "specs/a.feat").write_text('spec S "s"\n' + "".join(WAITING.format(n=n) for n in range(30)))
    for name, instances in (("several", 8), ("one", 1)):
        (root / f"{name}.yaml").write_text(WAITING_APP.replace("INSTANCES", str(instances)))
    commands = dict.fromkeys(("several", "one"), "gates effects run")
    took = medians(
        commands, root, 1, lambda name: shutil.copy(root / f"{name}.yaml", root / "catalog.yaml"), warm_up=0
    )
    faster("30 scenarios that each wait 1 s, against one instance of the app", took["several"], took["one"])


def scenarios(shop: Path, set_ups: bool = False) -> None:
    copy_shop(shop, "test_*")
    (shop / "specs" / "get-balance.feat").unlink()
    spec, plain = shop / "specs" / "refund-payment.feat", shop / "plain" / "test_plain.py"
    predicted, tests = [spec.read_text().partition("\nscenario")[0]], [PLAIN]
    for n in range(SCENARIOS):
        amount = 3000 + n if n % 2 else 1 + n % 20
        field, expected = ("error", (422, "AMOUNT_TOO_LARGE")) if n % 2 else ("amount", (201, amount))
        scenario = (REFUSED if n % 2 else REFUNDED).replace("  when:", SET_UP if set_ups else "  when:")
        predicted.append(scenario.format(n=n, amount=amount))
        set_up = f'\n    assert refund(1, "earlier-{n}", order=2)[0] == 201' * set_ups
        tests.append(PLAIN_TEST.format(n=n, amount=amount, field=field, expected=expected, set_up=set_up))
    spec.write_text("".join(predicted))
    plain.parent.mkdir()
    plain.write_text("".join(tests))
    catalog = shop / "catalog.yaml"
    catalog.write_text(catalog.read_text().replace("\ncommands:\n", PLAIN_ENTRY, 1))
    commit_all(shop)
    run("gates effects compile", shop)
    commands = {
        "plain": "gates run plain",
        "run": "gates effects run",
        "compiled": "pytest -q --disable-plugin-autoload -p gates.effects.pytest_plugin specs",
    }
    times = medians(commands, shop)
    label = f"{SCENARIOS} scenarios" + ", each with a set-up of its own" * set_ups
    within(f"{label}, gates effects run", times["run"], times["plain"], 2)
    within(f"{label}, compiled, under pytest", times["compiled"], times["plain"], 2)


def capture(scratch: Path) -> None:
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(servers.postgres())
        admin = stack.enter_context(psycopg.connect(f"{server}/postgres", autocommit=True))
        cycles = {}
        for rows in (1_000, 1_000_000):
            path, url = str(scratch / f"{rows}.db"), f"{server}/rows{rows}"
            lite = stack.enter_context(contextlib.closing(sqlite3.connect(path, isolation_level=None)))
            lite.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {FILL.format(rows=rows)}"
            )
            admin.execute(f"CREATE DATABASE rows{rows}")
            full = stack.enter_context(psycopg.connect(url, autocommit=True))
            full.execute(FILL.format(rows=rows))
            cycles[f"SQLite {rows}"] = partial(cycle, SqliteTables, Service(sqlite=path), lite, rows)
            cycles[f"PostgreSQL {rows}"] = partial(cycle, PostgresTables, Service(postgres=url), full, rows)
        times = medians(cycles, scratch)
    for kind in ("SQLite", "PostgreSQL"):
        label = f"{kind}: attach, then capture and undo 3 writes 200 times, 1,000,000 rows against 1,000"
        within(label, times[f"{kind} 1000000"], times[f"{kind} 1000"])


def cycle(kind, service: Service, app, rows: int) -> None:
    adapter = kind(service)
    adapter.open(Place("database", Path(), service.address, True, True, {}, {}))
    for n in range(1, 201):
        app.execute("INSERT INTO t VALUES (0, 'new', 0)")
        app.execute(f"UPDATE t SET n = 0 WHERE id = {n * rows // 200}")
        app.execute(f"DELETE FROM t WHERE id = {n}")
        assert len(adapter.drain()) == 3
        assert adapter.reset()
    adapter.close()
