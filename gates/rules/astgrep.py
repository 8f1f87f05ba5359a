"""ast-grep itself: its Python binding, or its command on a Python for which that has no wheel."""

from __future__ import annotations

import functools
import importlib.util
import json
import shutil
import signal
import subprocess
import sysconfig
from typing import Any

from gates.errors import MissingExtra


class Rejected(Exception):
    """The rule is not one that ast-grep takes for this language."""


@functools.cache
def has_binding() -> bool:
    return importlib.util.find_spec("ast_grep_py") is not None


@functools.cache
def _command() -> str:
    return shutil.which("ast-grep", path=sysconfig.get_path("scripts")) or shutil.which("ast-grep") or ""


def require() -> None:
    if not has_binding() and not _command():
        raise MissingExtra(
            "an `ast` check needs ast-grep, from the `rules` extra: pip install 'nox-gates[rules]'"
        )


def matches(configuration: Any, language: str, text: str) -> list[int]:
    """The line on which each match starts."""
    require()
    if not has_binding():
        return _by_command(configuration, language, text)
    root = _parsed(text, language)
    try:
        return [node.range().start.line + 1 for node in root.find_all(configuration)]
    except Exception as error:  # the binding has no error class of its own
        raise Rejected(str(error).partition("Stack backtrace")[0]) from None


@functools.lru_cache(maxsize=1)
def _parsed(text: str, language: str) -> Any:
    return importlib.import_module("ast_grep_py").SgRoot(text, language).root()


def _by_command(configuration: Any, language: str, text: str) -> list[int]:
    """The command runs on what is left of this process's timer, and its end by that timer is ours."""
    left = signal.getitimer(signal.ITIMER_VIRTUAL)[0]
    rule = json.dumps({"id": "check", "language": language, **configuration}, ensure_ascii=False)
    done = subprocess.run(
        [_command(), "scan", "--stdin", "--json=stream", "--inline-rules", rule],
        input=text.replace("ast-grep-ignore", "ast_grep_ignore").encode(),  # it would hide a match
        cwd="/",  # away from a project's sgconfig.yml
        preexec_fn=functools.partial(signal.setitimer, signal.ITIMER_VIRTUAL, left) if left else None,
        capture_output=True,
        check=False,
    )
    if done.returncode == -signal.SIGVTALRM:
        signal.raise_signal(signal.SIGVTALRM)
    if done.returncode:
        causes = done.stderr.decode(errors="replace").rpartition("Caused by")[2]
        raise Rejected(causes.replace("\u2570\u25bb", ""))
    return [json.loads(line)["range"]["start"]["line"] + 1 for line in done.stdout.splitlines()]
