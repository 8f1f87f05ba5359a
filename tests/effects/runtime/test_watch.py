"""Work that outlasts a response is waited for, once for the whole run where that hides nothing."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gates.catalog import loading
from gates.effects import verbs
from gates.effects.runtime import lanes, reach
from gates.engine import platforms
from gates.findings import Result
from tests.effects.lending import verdicts
from tests.project import eventually

pytestmark = pytest.mark.slow
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")

PASSED, UNPREDICTED = ("passed",), ("failed", "effect:unpredicted")
CATALOG = """
commands:
  web: {run: "python worker.py {port} {tmp} FLAGS", ready: {port: "{port}"}}
effects:
  app: web
  SETTINGS
  commands: {Work: {path: /}}
  services: {db: {sqlite: "{web.tmp}/app.db"}, log: {jsonl: "{web.tmp}/log", LOG}}
"""


@pytest.fixture
def write(project):
    project.write("worker.py", Path(__file__).with_name("worker.py").read_bytes())

    def written(*scenarios, flags="", settings="", log=""):
        """Each scenario is a payload, and the lines that it predicts in the log."""
        project.catalog(CATALOG.replace("FLAGS", flags).replace("SETTINGS", settings).replace("LOG", log))
        text = 'spec S "s"\n'
        for number, (payload, lines) in enumerate(scenarios):
            text += f'scenario "{number}":\nwhen: Work {{ {payload} }}\npredict success:\nlog has [{lines}]\n'
            text += f"db has [{'INSERT' * ('stores' in payload)}]\n"
        project.write("specs/a.feat", text)

    return written


@pytest.fixture
def play(project, write):
    def played(*scenarios, expect=1, **how):
        write(*scenarios, **how)
        return verdicts(project.results("effects", "run", expect=expect).values())

    return played


@on_linux
@pytest.mark.parametrize(("how", "flags"), [("timer", ""), ("pool", "warm"), ("daemon", "")])
def test_a_late_effect_fails_the_scenario_that_started_it(play, how, flags):
    late = (f'how: "{how}", after: 0.7, logs: "Mailed"', "")
    assert play(late, ("", ""), flags=flags) == [UNPREDICTED, PASSED]


def test_an_app_with_an_event_loop_is_watched_for_longer(play):
    assert play(('how: "loop", after: 0.5, logs: "Mailed"', ""), flags="loop") == [UNPREDICTED]


@on_linux
def test_a_predicted_effect_is_waited_for_and_an_idle_pool_is_not(play):
    assert play(('how: "pool", after: 0.4, logs: "Mailed"', "Mailed"), ("", ""), expect=0) == [PASSED] * 2


def test_work_that_does_not_end_is_inconclusive(play):
    endless = ('how: "timer", after: 60', ""), ("", "")
    assert play(*endless, settings="patience: 300ms", expect=3) == [
        ("inconclusive", "effect:not-judged"),
        PASSED,
    ]
    assert play(*endless, settings="pending: ignore\n  linger: 1ms", expect=0) == [PASSED] * 2


def test_a_duplicate_inside_the_window_fails(play):
    twice = ('now: "Charged", how: "loop", after: 0.6, logs: "Charged"', "Charged")
    assert play(twice, flags="loop", settings="linger: 1ms", log="eventual: true, window: 1s") == [
        UNPREDICTED
    ]


def test_timers_and_windows_overlap(play):
    scenarios = [('now: "Charged", how: "timer", after: 1', "Charged")] * 15 + [
        ('how: "timer", after: 1', "")
    ] * 15
    began = time.monotonic()
    assert play(*scenarios, log="eventual: true, window: 1s, quiet: 20ms", expect=0) == [PASSED] * 30
    assert time.monotonic() - began < 15  # in turn, they would take 30 s


@pytest.mark.parametrize(("how", "log"), [("timer", ""), ("loop", "eventual: true, window: 700ms")])
def test_no_reset_takes_a_row_from_under_the_work_that_reads_it(play, how, log):
    reads = (f'stores: true, how: "{how}", after: 0.4, logs: "Mailed"', "")
    assert play(reads, ("", ""), flags=how, settings="linger: 1ms", log=log) == [UNPREDICTED, PASSED]


def test_one_scenarios_stray_record_cannot_pass_for_the_next_ones(play):
    stray, silent = ('how: "timer", after: 0.3, logs: "Mailed"', ""), ("", "Mailed")
    assert play(stray, silent, log="eventual: true, window: 500ms") == [
        UNPREDICTED,
        ("failed", "effect:missing"),
    ]


@pytest.fixture
def split(project, monkeypatch):
    """Runs as if a second instance always saved time. Gives the verdicts, and each start's log."""
    monkeypatch.setattr(lanes, "_OUR_START", -1000)
    monkeypatch.setattr(lanes, "best_count", lambda waits, start, most: min(most, 2))

    def run():
        report = verbs.report(verbs.run(loading.load(project.root)))
        logs = [log.read_text() for log in project.root.glob(".gates/runs/*/web.log")]
        return [result.verdict for result in report.results], logs

    return run


@pytest.mark.parametrize("flags", ["", "alone"], ids=["on two instances", "where a second one cannot start"])
def test_scenarios_that_wait_before_a_reset_are_shared_out(write, split, flags):
    honest = ('stores: true, how: "timer", after: 0.1, logs: "Mailed"', "Mailed")
    write(*[honest] * 3, (honest[0], ""), honest, honest, flags=flags, settings="instances: 2")
    found, logs = split()
    assert found == ["passed"] * 3 + ["failed", "passed", "passed"]
    assert sorted(log.count("POST") for log in logs if "POST" in log) == [2, 4]
    assert any("the second start" in log for log in logs) == bool(flags)


def test_an_app_is_started_twice_only_if_the_catalog_allows_it(write, split, capsys):
    """No look at the app shows a file that only a later scenario opens. A second start would empty this one."""
    quiet, stray = ("", ""), ('stores: true, how: "spool", after: 1, logs: "Mailed"', "")
    write(quiet, quiet, stray, quiet, flags="spool")
    found, logs = split()
    assert (found, len(logs)) == (["passed", "passed", "failed", "passed"], 1)
    assert "set `effects.instances: 8`" in capsys.readouterr().err


@pytest.mark.parametrize("shared", ["a fixed port", "a socket at the first look"])
def test_an_app_that_is_seen_to_share_runs_once(write, split, project, monkeypatch, capsys, shared):
    write(*[("", "")] * 5, settings="instances: 2")
    if shared == "a fixed port":
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        project.write("catalog.yaml", project.read("catalog.yaml").replace("{port}", port))
    else:
        looks = iter([False])
        monkeypatch.setattr(reach, "keeps_to", lambda *held: next(looks, True))
    found, logs = split()
    assert (found, [log.count("POST") for log in logs]) == (["passed"] * 5, [5])
    assert capsys.readouterr().err.count("`effects.instances` is not used") == 1


def test_a_lane_whose_app_stopped_starting_keeps_its_failures():
    played = [
        Result("a", "failed"),
        Result("b", "passed"),
        Result("b", "inconclusive"),
        Result("c", "passed"),
    ]
    assert lanes.judged(played) == [played[0], played[3]]


def test_more_instances_start_only_where_they_save_time():
    assert lanes.best_count(waits=30, start=0.5, most=4) == 4
    assert lanes.best_count(waits=30, start=40, most=8) == lanes.best_count(1, 0.1, 8) == 1


def test_an_app_with_a_socket_or_a_file_of_others_is_not_started_twice(tmp_path, project):
    script = (
        "import socket, sys; s = socket.create_connection(('127.0.0.1', sys.argv[1])); f = open('out', 'w'); "
    )
    with socket.create_server(("127.0.0.1", 0)) as queue:
        port = queue.getsockname()[1]
        with project.start(
            sys.executable, "-uc", script + "print(); input()", port, stdin=subprocess.PIPE
        ) as app:
            app.stdout.readline()
            assert reach.keeps_to([app.pid], [port], [project.root])
            assert not reach.keeps_to([app.pid], [], [project.root])
            assert not reach.keeps_to([app.pid], [port], [tmp_path / "elsewhere"])


@pytest.fixture
def play_on_macos(project, write, macos):
    def played(*scenarios, patience="1s", settings="", **how):
        write(*scenarios, settings=f"patience: {patience}\n  linger: 1ms\n  {settings}", **how)
        report = verbs.report(verbs.run(loading.load(project.root)))
        return [(each.verdict, *(finding.rule for finding in each.findings)) for each in report.results]

    return played


@on_linux
def test_on_macos_new_threads_and_processes_are_waited_for(play_on_macos):
    timer, daemon = (f'stores: true, how: "{how}", after: 0.2, logs: "Mailed"' for how in ("timer", "daemon"))
    assert play_on_macos((timer, ""), (daemon, ""), (timer, "Mailed")) == [UNPREDICTED, UNPREDICTED, PASSED]


def test_on_macos_work_that_may_not_have_ended_is_never_passed(play_on_macos):
    endless = ('how: "timer", after: 60', "")
    assert play_on_macos(endless, patience="300ms") == [("inconclusive", "effect:not-judged")]
    assert play_on_macos(endless, patience="300ms", settings="pending: linux") == [PASSED]


def test_on_macos_a_stray_record_cannot_pass_for_the_next_scenarios(play_on_macos):
    stray, silent = ('how: "timer", after: 0.3, logs: "Mailed"', ""), ("", "Mailed")
    assert play_on_macos(stray, silent) == [UNPREDICTED, ("failed", "effect:missing")]


def test_on_macos_a_thread_that_was_there_from_the_start_is_given_time(play_on_macos):
    reads = 'stores: true, how: "pool", after: 0.3, logs: "Mailed"'
    assert play_on_macos((reads, ""), (reads, "Mailed"), flags="warm") == [UNPREDICTED, PASSED]


@pytest.mark.parametrize(
    ("flags", "is_noted"), [("; true", False), ("warm", True)], ids=["a shell", "a pool"]
)
def test_on_macos_only_an_app_with_workers_waits_after_each_command(project, write, macos, flags, is_noted):
    write(("", ""), flags=flags, settings="patience: 1ms\n  linger: 1ms")
    (result,) = verbs.report(verbs.run(loading.load(project.root))).results
    assert (result.verdict, "waited out" in result.note) == ("passed", is_noted)


def test_on_macos_a_process_is_seen_to_run(project, macos):
    with project.start(sys.executable, "-c", "while True: pass") as app:
        try:
            before = platforms.activity([app.pid])
            assert eventually(lambda: platforms.activity([app.pid]) != before)
        finally:
            app.kill()
