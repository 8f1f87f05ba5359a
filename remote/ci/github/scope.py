"""What a job's expressions and scripts can know: GitHub's contexts and default variables.

A name that only GitHub knows is never silently empty. The catalog gives it as a variable, or it is refused.
"""

from __future__ import annotations

import getpass
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gates.formats import yamlfile

from ..source import Source
from . import expressions
from .expressions import LATER, ExpressionError, as_text, dig

STEP_FILES = ("env", "path", "output", "step_summary")
# These have a value once we are on the box.
ON_THE_BOX = {
    "github": ("workspace", "event_path", *STEP_FILES, "action", "action_path"),
    "runner": ("os", "arch", "name", "temp", "tool_cache", "environment", "debug"),
}
_OF_PULL_REQUESTS = ("head_ref", "base_ref")
# A condition that is made of status functions alone holds even when `if` is ignored.
_STATUS_ONLY = re.compile(rf"(?:[\s${{}}!|&()]|{'|'.join(expressions.STATUS_FUNCTIONS)})*")


@dataclass
class Scope:
    """Of a job, or of one use of a composite action."""

    source: Source
    path: Path  # the file that its steps are written in
    known: dict[str, Any]  # by context: github, runner, matrix, strategy and inputs
    env: Any = LATER  # the variables that the workflow has set
    steps: Any = LATER  # the outcome and outputs of each step so far, by its id
    has_failed: Any = LATER
    not_run: set[str] = field(default_factory=set)  # the ids of actions, whose outputs nobody sets
    hash_files: Callable[[Sequence[str]], Any] = lambda patterns: LATER
    _at: tuple[Any, str] = (None, "")

    def value(self, owner: Any, key: str) -> Any:
        return self._evaluated(expressions.value, owner, key)

    def text(self, owner: Any, key: str) -> str:
        """Empty while it is not known."""
        found = self.value(owner, key)
        return "" if found is LATER else as_text(found)

    def time_limit(self, owner: Any) -> float | None:
        """Its `timeout-minutes`, in seconds. As on GitHub, 0 sets none."""
        minutes = self.text(owner, "timeout-minutes") or "0"
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", minutes):
            self.reject(owner, "timeout-minutes", "`timeout-minutes` takes a number")
            return None
        return float(minutes) * 60 or None

    def holds(self, step: Any) -> Any:
        """Its `if`: True, False or LATER."""
        is_ignored = not _STATUS_ONLY.fullmatch(str(step.get("if") or "")) and self.source.ignores("if")
        if is_ignored or not step.get("if"):
            return self.call("success", ())
        return self._evaluated(expressions.condition, step, "if")

    def variables(self, owner: Any) -> dict[str, str]:
        """Its `env`. What the catalog gives comes first."""
        given, written = self.source.given, self.mapping(owner, "env")
        return {name: given[name] if name in given else self.text(written, name) for name in written}

    def mapping(self, owner: Any, key: str) -> Any:
        if isinstance(found := owner.get(key) or {}, dict):
            return found
        self.reject(owner, key, f"`{key}` takes a mapping of `key: value`")
        return {}

    def reject(self, owner: Any, key: str, message: str) -> None:
        self.source.reject(owner, key, message, self.path)

    def refuse(self, name: str, owner: Any, key: str, why: str, only_if: str = "") -> None:
        self.source.refuse(name, owner, key, why, self.path, only_if=only_if)

    def call(self, name: str, arguments: Sequence[Any]) -> Any:
        if name == "hashfiles":
            return self.hash_files([as_text(argument) for argument in arguments])
        if name in ("always", "cancelled"):
            return name == "always"
        return LATER if self.has_failed is LATER else self.has_failed == (name == "failure")

    def lookup(self, name: str, keys: Sequence[Any]) -> Any:
        if any(key is LATER for key in keys):
            return LATER
        names = [str(key).lower() for key in keys]
        if name == "env":
            return dig(self.env, keys)
        if name == "secrets" or (name, names) == ("github", ["token"]):
            return self._secret(str(keys[0]) if name == "secrets" and keys else "GITHUB_TOKEN")
        if name == "vars":
            return self._given(name, keys, ".".join(map(str, keys)))
        if name == "job" and names == ["status"]:
            return LATER if self.has_failed is LATER else "failure" if self.has_failed else "success"
        if name == "steps" and not self._is_unset_output(names):
            return dig(self.steps, keys)
        if name in self.known and self._knows(name, names):
            return dig(self.known[name], keys)
        found = self._given(name, keys, variable_for(name, *names))
        return yamlfile.typed(yamlfile.Plain(found)) if name == "github" and isinstance(found, str) else found

    def _knows(self, name: str, names: Sequence[str]) -> bool:
        context = self.known[name]
        if name == "matrix" or not names or context is LATER:
            return True
        if names[:2] == ["event", "pull_request"]:  # which other events do not have
            return not str(context.get("event_name", "pull_request")).startswith("pull_request")
        return names[0] in map(str.lower, context)

    def _is_unset_output(self, names: Sequence[str]) -> bool:
        """A cache is never hit, and the version of a tool is looked up. Other outputs of actions are unknown."""
        if len(names) < 3 or names[0] not in self.not_run or names[1] != "outputs":
            return False
        return names[2] != "cache-hit" and not names[2].endswith("-version")

    def _secret(self, name: str) -> Any:
        found = self._given("secrets", [name], name)
        if isinstance(found, str):
            self.source.secrets.add(found)
        return found

    def _given(self, name: str, keys: Sequence[Any], variable: str) -> Any:
        if (found := dig(dict(self.source.given), [variable])) is not None:
            return found
        written = ".".join([name, *(key if isinstance(key, str) else "*" for key in keys)])
        self.refuse(written, *self._at, f"it has no value, unless `env` or `pass_env` gives {variable}")
        return None if written in self.source.ignore else LATER

    def _evaluated(self, evaluate: Callable[[str, Scope], Any], owner: Any, key: str) -> Any:
        self._at = owner, key
        if not isinstance(text := owner.get(key) or "", str):
            self.reject(owner, key, f"`{key}` takes text")
            return LATER
        try:
            return evaluate(text, self)
        except ExpressionError as error:
            self.reject(owner, key, f"{error}; correct the expression")
            return LATER


def variable_for(*names: str) -> str:
    """`github.run_id` is GITHUB_RUN_ID."""
    return re.sub(r"\W", "_", "_".join(names)).upper()


def triggers(workflow: Mapping[str, Any]) -> list[str]:
    written = workflow.get("on") or ["push"]
    return [written] if isinstance(written, str) else list(map(str, written))


def github_context(source: Source) -> dict[str, Any]:
    """An attempt stands for a run on the branch that is checked out."""
    workflow, (sha, branch) = source.document.data, source.commit
    host, repository = source.origin or ("github.com", f"{getpass.getuser()}/{source.top.name}")
    api = "https://api.github.com" if host == "github.com" else f"https://{host}/api/v3"
    context = {
        "sha": sha,
        "ref": f"refs/heads/{branch}",
        "ref_name": branch,
        "ref_type": "branch",
        "job": source.job,
        "workflow": str(workflow.get("name") or source.document.path.name),
        "repository": repository,
        "repository_owner": repository.partition("/")[0],
        "server_url": f"https://{host}",
        "api_url": api,
        "graphql_url": api.removesuffix("/v3") + "/graphql",
        "actor": getpass.getuser(),
        "triggering_actor": getpass.getuser(),
        "run_id": str(int(time.time())),
        "run_number": "1",
        "run_attempt": "1",
    }
    events = triggers(workflow)
    # With several events, which one the attempt stands for is the user's choice.
    if event := source.given.get("GITHUB_EVENT_NAME") or (events[0] if len(events) == 1 else None):
        context["event_name"] = event
        is_pull_request = event.startswith("pull_request")
        context |= {"head_ref": branch} if is_pull_request else dict.fromkeys(_OF_PULL_REQUESTS, "")
    context = {name: source.given.get(variable_for("github", name), found) for name, found in context.items()}
    return context | dict.fromkeys(ON_THE_BOX["github"], LATER)


def inputs_context(source: Source) -> dict[str, Any]:
    """Those of a workflow that is called or started by hand. One that is required has no value until given."""
    inputs = {}
    for event in ("workflow_dispatch", "workflow_call"):
        declared = dig(source.document.data, ["on", event, "inputs"])
        for name, details in declared.items() if isinstance(declared, dict) else ():
            text = source.given.get(variable_for("inputs", name), dig(details, ["default"]))
            is_typed = dig(details, ["type"]) in ("boolean", "number")
            if text is not None or dig(details, ["required"]) != "true":
                inputs[name] = yamlfile.typed(yamlfile.Plain(text)) if is_typed and text else text
    return inputs
