"""What is done on the box in place of a `setup-*` action."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Mapping

from gates.findings import Finding

from ..model import PLAIN_SH, Script, left_out
from ..stage import Stage
from . import tools
from .environment import Environment
from .plan import Step
from .scope import Scope


class Setups:
    def __init__(self, stage: Stage, environment: Environment) -> None:
        self._stage, self._environment = stage, environment
        self.lacking: list[Finding] = []

    def check(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> dict[str, str]:
        """Returns the action's outputs."""
        own_tool, top = tools.tool_of(step.action) or "", scope.source.top
        ask = functools.partial(self._ask, scope)
        versions = {}
        for tool, given in tools.wants(own_tool, inputs, top).items():
            try:
                found = tools.find(tool, given, top, ask)
            except tools.Lacking as error:
                self._lack(step, str(error))
                continue
            if found:
                versions[tool] = found.version
            if found and tool == "python":
                self._alias_python(ask(f"command -v {found.program}")[1])
        if self.lacking:
            return {}
        if own_tool == "uv":
            self._set_up_uv(step, scope, inputs)
        has = " and ".join(f"{tool} {version}" for tool, version in versions.items())
        because = f"the box has {has}" if has else "it installs no tool"
        self._stage.findings.append(left_out(f"`{step.action}`, because {because}{step.and_unused_inputs}"))
        return {f"{tool}-version": version for tool, version in versions.items()}

    def _set_up_uv(self, step: Step, scope: Scope, inputs: Mapping[str, str]) -> None:
        if python := inputs["python-version"]:
            self._environment.variables["UV_PYTHON"] = scope.env["UV_PYTHON"] = python
        if inputs["activate-environment"].lower() == "true":
            folder = f"{self._stage.link.tree}/.venv"
            # In CI it is always new. Every version of uv knows this variable or replaces the folder anyway.
            status, said = self._ask(scope, f"UV_VENV_CLEAR=1 uv venv {shlex.quote(folder)}")
            if status:
                self._lack(step, f"uv made no environment with the job's Python: {' '.join(said.split())}")
            self._environment.variables["VIRTUAL_ENV"] = folder
            self._environment.path.insert(0, f"{folder}/bin")

    def _ask(self, scope: Scope, script: str) -> tuple[int, str]:
        return self._stage.output_of(Script(script, PLAIN_SH, self._environment.words_for(scope)))

    def _lack(self, step: Step, fault: str) -> None:
        name = step.written["uses"].partition("@")[0]
        fix = f"install it and add its folder to the runner's `path`, or add `{name}` to `ignore` under `ci`"
        self.lacking.append(Finding("ci:lacking", f"{fault}; {fix}"))

    def _alias_python(self, interpreter: str) -> None:
        """The action makes `python` and `pip` mean the version that was asked for."""
        link, folder = self._stage.link, f"{self._stage.folder}/python-{len(self._environment.path)}"
        link.tell("mkdir", folder)
        for name in ("python", "python3", "pip", "pip3"):
            command = shlex.join([interpreter, *(("-m", "pip") if name.startswith("pip") else ())])
            link.tell("land", f"{folder}/{name}", str(0o755), f'#!/bin/sh\nexec {command} "$@"\n')
        self._environment.path.insert(0, folder)
