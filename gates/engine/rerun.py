"""The command that runs one entry again as this run did."""

from __future__ import annotations

import shlex

from gates.catalog.model import Catalog
from gates.engine.plan import Step, parameters_of, takes_args
from gates.engine.request import Request


def command(catalog: Catalog, step: Step, request: Request) -> str:
    """With only the parameters and arguments that reached it, since `gates run` refuses any other."""
    declared = parameters_of(catalog, [step.name])
    words = ["gates", "run", step.name]
    for param, value in request.params.items():
        if param in declared:
            words += ["--set", f"{param}={value}"]
    if request.args and step.named and takes_args(step.entry):
        words += ["--", *request.args]
    return shlex.join(words)
