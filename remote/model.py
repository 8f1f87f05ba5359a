"""The catalog's `remote` section, and what a caller asks of an attempt."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from gates.catalog.model import Catalog
from gates.errors import GatesError, Inconclusive, suggestion
from gates.schema import Duration, Prose, Shape, Texts, key

STEPS = ("lock", "probe", "sync", "device", "install", "build", "run", "fetch", "unlock")
ABOUT_THE_BOX = STEPS[:4]  # a failure of these says nothing about the code
ON_THE_DEVICE = ("install", "build", "run")  # a job names an entry for each
CUT_SHORT = 126  # from here up, an exit status means a missing program or a signal


class BoxError(Inconclusive):
    """A problem with the box, which says nothing about the code."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule


@dataclass(frozen=True)
class Device(Shape):
    ready: str | None = key("An entry that exits with 0 when the device can run tests.", None)
    boot: str | None = key("An entry that starts the device. It may keep running.", None)
    kill: str | None = key("An entry that ends the device.", None)
    android: str | None = key("The name of an Android virtual device, in place of the three entries.", None)
    port: int = key("The Android emulator's console port, which gives its serial.", 5554)
    args: Texts = key("More arguments for the Android emulator.", ())
    ios: str | None = key("The UDID of an iOS simulator, in place of the three entries.", None)
    probe_timeout: Duration = key("The deadline of each `ready` and `kill`.", 30.0)
    boot_timeout: Duration = key("How long a boot may take.", 300.0)


@dataclass(frozen=True)
class Container(Shape):
    engine: Literal["docker", "podman"] = key("What runs a CI job's image.", "docker")
    args: Texts = key("More arguments for its `run`, such as `--device=/dev/kvm` or `--network=host`.", ())


@dataclass(frozen=True)
class Runner(Shape):
    host: str = key("`user@host:port`, or an alias from the ssh config.")
    workdir: str = key("The folder on the box that holds a folder for each checkout.")
    ssh_config: str | None = key("An ssh config file to use in place of your own.", None)
    lock: str | None = key(
        "A flock file that the box's CI jobs can share. The default is WORKDIR/lock.", None
    )
    wait: Duration = key("How long to wait for the lock.", 1800.0)
    heartbeat: Duration = key("Either end gives the attempt up when the other is silent this long.", 60.0)
    probe: str | None = key("An entry that exits with 0 when the box is healthy.", None)
    device: Device | None = key("The device that is kept warm.", None)
    path: Texts = key("Folders on the box to put first on PATH.", ())
    env: dict[str, str] = key("Variables for every command on the box.", {})
    container: Container = key("How to run a CI job's image.", Container())


@dataclass(frozen=True)
class Ci(Shape):
    file: str = key("A .gitlab-ci.yml, or a GitHub workflow.")
    job: str = key("The job in it.")
    matrix: dict[str, str] = key("The values that choose one cell of its matrix.", {})
    env: dict[str, str] = key("Variables that CI would supply.", {})
    pass_env: Texts = key("Variables and secrets to take from this machine. `*` is a wildcard.", ())
    ignore: Texts = key("What the job can do without: refused names, steps and script lines.", ())
    timeout: Duration | None = key(
        "End it and fail after this long. The default is the job's own limit.", None
    )


@dataclass(frozen=True)
class Job(Shape):
    runner: Texts = key("A runner, or a list of which the first free and healthy one is taken.")
    description: Prose = key("One line, shown in lists.", "")
    install: str | None = key("The entry that installs dependencies.", None)
    build: str | None = key("The entry that builds.", None)
    run: str | None = key("The entry that runs the tests.", None)
    ci: Ci | None = key("A CI job to run in place of `run`.", None)
    include: Texts = key("Globs of ignored files to send too.", ())
    git: bool | None = key("Give the job a git repository. The default is only with `ci`.", None)
    report: Texts = key("Globs of the JUnit XML that it writes, if it does not use `{report}`.", ())
    fetch: Texts = key("Globs of the files to bring back.", ())

    @property
    def wants_git(self) -> bool:
        return bool(self.ci) if self.git is None else self.git


@dataclass(frozen=True)
class Settings(Shape):
    runners: dict[str, Runner] = key("The boxes, by name.", {})
    jobs: dict[str, Job] = key("What runs on them, by name.", {})


@dataclass(frozen=True)
class Options(Shape):
    job: str = key("A job of the `remote` section.")
    expect_red: Texts = key("Tests that must fail.", ())
    expect_green: Texts = key("Tests that must pass.", ())


@dataclass(frozen=True)
class AttemptRequest:
    job: str
    only: tuple[str, ...] = ()  # steps; none means all
    runner: str | None = None
    args: tuple[str, ...] = ()
    params: Mapping[str, str] = field(default_factory=dict)
    expect_red: tuple[str, ...] = ()
    expect_green: tuple[str, ...] = ()
    cache: bool = True
    confirmed: bool = False

    @property
    def steps(self) -> list[str]:
        """Every step needs the lock, and none may judge a tree that is out of date."""
        wanted = {"lock", "unlock", *(self.only or STEPS)}
        wanted |= {"sync"} if wanted & {"device", *ON_THE_DEVICE} else set()
        return [step for step in STEPS if step in wanted]


def settings_of(catalog: Catalog) -> Settings:
    settings: Settings | None = catalog.settings("remote")
    if not settings or not settings.runners:
        raise GatesError(
            f"{catalog.path.name} names no runner; add a `remote` section with `runners` and `jobs`"
        )
    return settings


def require(kind: str, name: str, known: Mapping[str, object]) -> str:
    if name not in known:
        raise GatesError(f"there is no remote {kind} `{name}`; {suggestion(name, known)}")
    return name
