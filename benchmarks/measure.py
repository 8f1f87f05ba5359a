"""Time commands in turn, so that a slow moment of the machine falls on all of them."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gates.repo.git import without_hook_variables

REPOSITORY = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
# Peers and sample projects come from their registries, once, and are kept outside the repository.
DOWNLOADS = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "nox-gates-benchmarks"
IDENTITY = {
    f"GIT_{who}_{what}": "bench@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}
ENV = {**without_hook_variables(os.environ), **IDENTITY, "PATH": f"{BIN}:{os.environ['PATH']}"}

Command = str | Sequence[str | Path] | Callable[[], object]


def run(command: Command, cwd: Path, env: Mapping[str, str] | None = None, expect: int = 0) -> str:
    """A text is a shell line. A command that ends with another status stops the benchmark."""
    if callable(command):
        return str(command())
    how = {"cwd": cwd, "env": {**ENV, **(env or {})}, "shell": isinstance(command, str), "text": True}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False, **how)
    if done.returncode != expect:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def timed(command: Command, cwd: Path, env: Mapping[str, str] | None = None, expect: int = 0) -> float:
    """The seconds of one run."""
    began = time.perf_counter()
    run(command, cwd, env, expect)
    return time.perf_counter() - began


def medians(
    commands: Mapping[str, Command],
    cwd: Path,
    rounds: int = 5,
    before: Callable[[str], object] = lambda name: None,
    env: Mapping[str, str] | None = None,
    expect: int = 0,
    warm_up: int = 1,
) -> dict[str, float]:
    """The median seconds of each command. `before(name)` is called, untimed, before each run."""
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(warm_up + rounds):
        for name, command in commands.items():
            before(name)
            seconds[name].append(timed(command, cwd, env, expect))
    return {name: statistics.median(times[warm_up:]) for name, times in seconds.items()}


def faster(label: str, ours: float, peer: float, target: float | None = None) -> None:
    met = "" if target is None else f"; target {target:g}x: {'met' if peer / ours >= target else 'MISSED'}"
    print(
        f"{label}: {ours * 1000:.0f} ms against {peer * 1000:.0f} ms, {peer / ours:.2f}x faster{met}",
        flush=True,
    )


def within(label: str, ours: float, peer: float, limit: float | None = None) -> None:
    met = "" if limit is None else f"; limit {limit:g}x: {'met' if ours / peer <= limit else 'MISSED'}"
    print(
        f"{label}: {ours * 1000:.0f} ms against {peer * 1000:.0f} ms, {ours / peer:.2f}x its time{met}",
        flush=True,
    )


def tools(name: str, *requirements: str, python: str = sys.executable) -> Path:
    """The bin folder of a kept virtual environment that holds these pinned requirements."""
    venv = DOWNLOADS / name
    done = venv / "requirements"
    if not done.exists() or done.read_text() != " ".join(requirements):
        run([python, "-m", "venv", "--clear", venv], REPOSITORY)
        run([venv / "bin" / "python", "-m", "pip", "install", "-q", *requirements], REPOSITORY)
        done.write_text(" ".join(requirements))
    return venv / "bin"


def node_modules(name: str, *packages: str) -> Path:
    """A kept folder that holds these pinned packages."""
    kept = DOWNLOADS / name
    done = kept / "requirements"
    if not done.exists() or done.read_text() != " ".join(packages):
        kept.mkdir(parents=True, exist_ok=True)
        run(["npm", "install", "--silent", "--no-package-lock", "--prefix", ".", *packages], kept)
        done.write_text(" ".join(packages))
    return kept / "node_modules"


def copy_shop(root: Path, *without: str) -> None:
    left_out = shutil.ignore_patterns(".gates", ".nox", ".*_cache", "__pycache__", *without)
    shutil.copytree(REPOSITORY / "examples" / "shop", root, ignore=left_out)


def source_release(name: str, version: str, into: Path) -> Path:
    """Unpack a project's source release below `into`, and return its folder."""
    kept = DOWNLOADS / f"{name}-{version}"
    if not any(kept.glob("*.tar.gz")):
        download = ["download", "-q", "--no-deps", "--no-binary", name, "-d", kept, f"{name}=={version}"]
        run([sys.executable, "-m", "pip", *download], REPOSITORY)
    archive = next(kept.glob("*.tar.gz"))
    shutil.unpack_archive(archive, into, filter="data")
    return into / archive.name.removesuffix(".tar.gz")


def checkout(repository: str, commit: str, into: Path) -> Path:
    """A GitHub project with its history, at that commit."""
    kept = DOWNLOADS / repository.replace("/", "+")
    if not kept.exists():
        run(["git", "clone", "-q", "--bare", f"https://github.com/{repository}", kept], REPOSITORY)
    run(["git", "clone", "-q", kept, into], REPOSITORY)
    run(["git", "checkout", "-q", commit], into)
    return into


def commit_all(root: Path) -> None:
    run(
        "git init -q -b main && git add -A && git -c gc.auto=0 commit -q --no-verify -m 'chore: sample'", root
    )
