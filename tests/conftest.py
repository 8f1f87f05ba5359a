import compileall
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from gates.repo.git import HOOK_VARIABLES
from tests.project import BIN, REPOSITORY, Project

# Loading these would take half of each of the sample projects' runs of pytest. A test that needs one names it.
UNUSED_BY_SAMPLES = (
    *("hypothesispytest", "django", "anyio", "platformdirs", "timeout"),
    *("asyncio", "xdist", "xdist.looponfail", "pytest_cov"),
)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A job started with `&` or nohup ignores these, and so would every process that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, each of thousands of calls would compile the package again."""
    for package in () if hasattr(config, "workerinput") else ("gates", "qa", "remote"):
        compileall.compile_dir(REPOSITORY / package, quiet=1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that asks for a server gets that server's mark."""
    marks = {"box": "ssh", "postgres_server": "database", "redis_url": "database"}
    for item in items:
        for fixture in marks.keys() & set(item.fixturenames):
            item.add_marker(marks[fixture])


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test sees the developer's git configuration, or the CI job, hook or gate that is running the tests."""
    home = tmp_path_factory.mktemp("environment")
    (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            ours = name.startswith(("GITHUB_", "GITLAB_", "PRE_COMMIT", "NOX", "GATES_CACHE_", "FORCE_COLOR"))
            if ours or name in (*HOOK_VARIABLES, "GATES_OBSERVE", "GIT_TRACE2_EVENT"):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("PRE_COMMIT_HOME", str(home / "pre-commit"))
        patch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{plugin}" for plugin in UNUSED_BY_SAMPLES))
        patch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def shop(project):
    project.copy_shop()
    return project
