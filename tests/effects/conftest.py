import contextlib
import itertools
import textwrap
from pathlib import Path

import psycopg
import pytest
import redis

from gates.effects.adapters import Place
from gates.effects.settings import Service
from gates.engine import platforms
from gates.engine.services.ports import free_port
from tests.effects.lending import CATALOG
from tests.effects.servers import postgres, serving

_numbers = itertools.count()


@pytest.fixture
def watch(tmp_path):
    """Open an adapter as the gate would."""
    shared = {}
    with contextlib.ExitStack() as stack:

        def opened(kind, temporary=False, disposable=True, **keys):
            adapter = kind(service := Service(**keys))
            stack.callback(adapter.close)
            adapter.port = adapter.listen()
            adapter.open(Place("it", tmp_path, service.address, temporary, disposable, {}, shared))
            return adapter

        def close_all():
            stack.close()
            shared.clear()

        opened.close = close_all
        yield opened


@pytest.fixture
def macos(monkeypatch):
    """Stands in for a system with neither /proc nor inotify."""
    monkeypatch.setattr(platforms, "IS_LINUX", False)


@pytest.fixture
def library(project):
    project.write("library.py", Path(__file__).with_name("library.py").read_bytes())
    project.catalog(CATALOG)
    project.spec = lambda text: project.write("specs/a.feat", 'spec S-1 "Lend"\n' + textwrap.dedent(text))
    project.played = lambda *args, **how: list(project.results("effects", "run", *args, **how).values())
    return project


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    name = f"db{next(_numbers)}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture
def redis_url(tmp_path):
    port = free_port()
    url = f"redis://127.0.0.1:{port}/2"
    argv = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", tmp_path]
    with serving(argv, lambda: redis.Redis.from_url(url, retry=None).ping()):
        yield url
