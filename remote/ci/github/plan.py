"""Decide what becomes of each step, before any box is touched. Every expression that may run is tried."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from gates.formats import yamlfile

from ..model import BASH_OR_SH, SCRIPT_FILE, Image, is_variable, left_out
from . import tools
from .expressions import LATER, as_text
from .scope import ON_THE_BOX, Scope, variable_for

EMULATOR = "reactivecircus/android-emulator-runner"
EMULATOR_SCRIPTS = ("pre-emulator-launch-script", "script")
EMULATOR_INPUTS = (*EMULATOR_SCRIPTS, "working-directory", "api-level", "disable-animations")
UPLOAD_INPUTS = ("path", "if-no-files-found")
_COMMON = ("name", "id", "if", "env", "continue-on-error", "timeout-minutes")
_RUN = ("run", "shell", "working-directory")
# Sync and the warm folder do the work of these.
_REPLACED = ("actions/checkout", "actions/cache", "actions/cache/restore", "actions/cache/save")
_SHELLS = {
    "bash": "bash --noprofile --norc -eo pipefail {0}",
    "sh": "sh -e {0}",
    "python": "python {0}",
}
_DEFAULT_VARIABLE = re.compile(r"\$\{?((?:GITHUB|RUNNER)_[A-Z_]+)\b(?!:?[-=+])")
_MAX_DEPTH = 10  # of composite actions, as on GitHub

Kind = Literal["run", "emulator", "setup", "upload", "composite", "passed over", "skipped"]


@dataclass(frozen=True)
class Step:
    kind: Kind
    written: Any  # with the job's defaults
    title: str
    action: str = ""
    inputs: tuple[str, ...] = ()  # those of its `with` that are used
    composite: Composite | None = None

    @property
    def and_unused_inputs(self) -> str:
        """Ends the sentence that says that its action was left out."""
        names = ", ".join(f"`{key}`" for key in self.written.get("with") or () if key not in self.inputs)
        return f"; and with it {names}" if names else ""


@dataclass(frozen=True)
class Composite:
    path: Path
    written: Any
    steps: Sequence[Step]
    not_run: set[str]


def steps_of(scope: Scope, owner: Any, defaults: Mapping[str, Any], depth: int = 0) -> list[Step]:
    written = owner.get("steps")
    if not isinstance(written, list) or not all(isinstance(step, dict) for step in written):
        raise scope.source.error(owner, next(iter(owner), ""), "`steps` takes a list of mappings", scope.path)
    return [_step(scope, _with_defaults(step, defaults), depth) for step in written]


def everything(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield from everything(step.composite.steps) if step.composite else [step]


def shell_words(shell: str, is_contained: bool) -> str:
    """Raises ValueError for a shell that cannot be started."""
    if not shell:
        return f"{'sh' if is_contained else BASH_OR_SH} -e {SCRIPT_FILE}"
    template = _SHELLS.get(shell, shell)
    if "{0}" not in template:
        raise ValueError(f"`shell: {shell}` cannot be honoured; use bash, sh, python or a command with {{0}}")
    return " ".join(SCRIPT_FILE.join(map(shlex.quote, word.split("{0}"))) for word in shlex.split(template))


def image_of(scope: Scope, container: Any) -> Image | None:
    """An image that comes out empty means no container, as on GitHub."""
    try:
        options = shlex.split(scope.text(container, "options"))
    except ValueError as error:
        scope.reject(container, "options", f"`options` cannot be split: {error}")
        options = []
    volumes = container.get("volumes") or []
    for volume in volumes if isinstance(volumes, list) else [volumes]:
        options.append(f"--volume={scope.text({'volumes': volume}, 'volumes')}")
    name = container["image"] if scope.value(container, "image") is LATER else scope.text(container, "image")
    return Image(name, options=tuple(options), is_kept=True) if name else None


def lines_of(script: str) -> list[str]:
    """The emulator's action gives each line of its script a shell of its own."""
    return [line for line in map(str.strip, script.splitlines()) if line and not line.startswith("#")]


def check_variables(scope: Scope, owner: Any) -> None:
    for name in scope.variables(owner):
        if not is_variable(name):
            scope.reject(owner["env"], name, f"a shell cannot hold the variable `{name}`; rename it")


def _with_defaults(step: Any, defaults: Mapping[str, Any]) -> Any:
    merged = yamlfile.Map({**defaults, **step} if "run" in step else step)
    merged.marks = step.marks
    return merged


def _step(scope: Scope, written: Any, depth: int) -> Step:
    source = scope.source
    action = str(written.get("uses") or "").partition("@")[0]
    title = str(written.get("name") or action or written.get("run") or "").strip().partition("\n")[0]
    step = Step("passed over", written, title, action if action.startswith(".") else action.lower())
    # Release 0.1.0 advised ignoring the emulator's action, which holds the tests.
    names = (written.get("name"), written.get("id"), None if step.action == EMULATOR else action)
    is_ignored = any(source.ignores(name) for name in names if isinstance(name, str))
    if not is_ignored and not _may_run(scope, written):
        source.omitted[title] = left_out(f"`{title}`, because `{written['if']}` is false")
        return replace(step, kind="skipped")
    if not is_ignored:
        for key in written:
            if key not in (*_COMMON, *(("uses", "with") if action else _RUN)):
                scope.refuse(key, written, key, "only GitHub can act on it")
        step = _action(scope, step, depth) if action else _script(scope, step)
    if step.kind != "passed over":
        check_variables(scope, written)
        scope.value(written, "continue-on-error")
        scope.time_limit(written)
    if step.kind in ("passed over", "setup", "upload") and written.get("id"):
        scope.not_run.add(str(written["id"]).lower())
    return step


def _may_run(scope: Scope, written: Any) -> bool:
    """A box runs Linux or macOS, so a step for Windows need not be understood."""
    systems = [{**scope.known["runner"], "os": system} for system in ("Linux", "macOS")]
    scopes = [replace(scope, known={**scope.known, "runner": runner}) for runner in systems]
    return any([each.holds(written) is not False for each in scopes])  # noqa: C419 (each may hold a refusal)


def _script(scope: Scope, step: Step) -> Step:
    written = step.written
    if not isinstance(written.get("run"), str):
        scope.reject(written, next(iter(written), ""), "a step needs `run` or `uses`")
        return step
    for key in _RUN:
        scope.value(written, key)
    try:
        shell_words(scope.text(written, "shell"), is_contained=False)
    except ValueError as error:
        scope.reject(written, "shell", str(error))
    _require_default_variables(scope, written, "run")
    return replace(step, kind="run")


def _require_default_variables(scope: Scope, owner: Any, key: str) -> None:
    """One of GitHub's that we lack would silently be empty. The workflow may set it, and GITHUB_TOKEN is none."""
    source = scope.source
    known = {variable_for(context, name) for context in ON_THE_BOX for name in scope.known[context]}
    known |= {*source.given, "GITHUB_ACTIONS", "GITHUB_TOKEN"}
    for name in _DEFAULT_VARIABLE.findall(str(owner.get(key) or "")):
        is_set = re.search(rf"(?<![\w${{]){name}[=:]", "\n".join(source.document.lines()))
        if name not in known and not is_set:
            scope.refuse(name, owner, key, "only GitHub knows it, unless you give it in `env` or `pass_env`")


def _action(scope: Scope, step: Step, depth: int) -> Step:
    action, inputs = step.action, scope.mapping(step.written, "with")
    if action in _REPLACED and not (action == "actions/checkout" and _is_elsewhere(inputs)):
        scope.source.passed_over.append(action)
        return step
    if action == EMULATOR:
        step = replace(step, kind="emulator", inputs=EMULATOR_INPUTS)
        if not inputs.get("script"):
            scope.reject(step.written, "uses", f"`{action}` needs a `script` under `with`")
        _require_default_variables(scope, inputs, "script")
    elif action == "actions/upload-artifact":
        step = replace(step, kind="upload", inputs=UPLOAD_INPUTS)
    elif tool := tools.tool_of(action):
        step = replace(step, kind="setup", inputs=tools.used_inputs(tool))
    elif composite := _composite(scope, step, depth):
        return replace(step, kind="composite", inputs=tuple(inputs), composite=composite)
    else:
        held = next((f"its `{key}`" for key in ("script", "run", "command") if key in inputs), "it")
        written = str(step.written["uses"]).partition("@")[0]
        scope.refuse(written, step.written, "uses", "actions are not run", only_if=f"{held} runs no test")
    for key in step.inputs:
        scope.value(inputs, key)
    return step


def _is_elsewhere(inputs: Mapping[str, Any]) -> bool:
    """A `ref` that is computed names the commit under test, which here is the working tree."""
    is_fixed_ref = "ref" in inputs and "${{" not in str(inputs["ref"])
    return is_fixed_ref or "repository" in inputs or inputs.get("path") not in (None, ".", "./")


def _composite(scope: Scope, step: Step, depth: int) -> Composite | None:
    """A local action that is made of steps."""
    if not step.action.startswith("./") or ".." in step.action.split("/") or depth >= _MAX_DEPTH:
        return None
    files = [scope.source.top / step.action / name for name in ("action.yml", "action.yaml")]
    path = next(filter(Path.is_file, files), None)
    if not path:
        return None
    written = yamlfile.load(path).data
    if not isinstance(written, dict) or scope.mapping(written, "runs").get("using") != "composite":
        return None
    inner = scope_within(scope, step.written, path, written)
    steps = steps_of(inner, written["runs"], {}, depth + 1)
    outputs_of(inner, written)
    return Composite(path, written, steps, inner.not_run)


def scope_within(scope: Scope, step: Any, path: Path, action: Any) -> Scope:
    """An action's inputs are always text."""
    inner = replace(scope, path=path, not_run=set())
    given, declared = scope.mapping(step, "with"), inner.mapping(action, "inputs")
    inputs = {}
    for name in (*declared, *given):
        found = scope.value(given, name) if name in given else inner.value(declared[name] or {}, "default")
        inputs[name] = LATER if found is LATER else as_text(found)
    inner.known = {**scope.known, "inputs": inputs}
    return inner


def outputs_of(inner: Scope, action: Any) -> dict[str, str]:
    outputs = inner.mapping(action, "outputs")
    return {name: inner.text(inner.mapping(outputs, name), "value") for name in outputs}
