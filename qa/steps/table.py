"""Every step, by its key in a flow.

A new one needs a key in `flows.shapes.FlowStep`, a function, and a line here.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..browser.targets import Purpose
from ..pictures.step import looks
from ..run.cell import CellRun
from . import absence, actions, assertions, calls, mail, messages, navigation, python


@dataclass(frozen=True)
class StepKind:
    perform: Callable[[CellRun, Any], Awaitable[None]]
    # leaves: it may replace the page, which is first checked if it is new or has changed.
    # types: the page is first checked only if it is new. reads: it changes nothing.
    effect: Literal["leaves", "types", "reads"]
    aims_to: Purpose | None = None  # what it does to its target, if it acts on one


STEPS: Mapping[str, StepKind] = {
    "goto": StepKind(navigation.goto, "leaves"),
    "reload": StepKind(navigation.reload, "leaves"),
    "back": StepKind(navigation.back, "leaves"),
    "as": StepKind(navigation.become, "leaves"),
    "click": StepKind(actions.click, "leaves", "click"),
    "double_click": StepKind(actions.double_click, "leaves", "click"),
    "right_click": StepKind(actions.right_click, "leaves", "click"),
    "drag": StepKind(actions.drag, "leaves", "click"),
    "download": StepKind(messages.download, "leaves", "click"),
    "python": StepKind(python.call, "leaves"),
    "press": StepKind(actions.press, "leaves", "click"),
    "fill": StepKind(actions.fill, "types", "fill"),
    "select": StepKind(actions.select, "types", "select"),
    "check": StepKind(actions.check, "types", "check"),
    "uncheck": StepKind(actions.uncheck, "types", "check"),
    "upload": StepKind(actions.upload, "types", "file"),
    "hover": StepKind(actions.hover, "types", "click"),
    "inert": StepKind(actions.inert, "types", "fill"),
    "see": StepKind(assertions.see, "reads"),
    "not_see": StepKind(absence.not_see, "reads"),
    "url": StepKind(assertions.url, "reads"),
    "remember": StepKind(assertions.remember, "reads"),
    "persists": StepKind(assertions.persists, "reads"),
    "screenshot": StepKind(assertions.screenshot, "reads"),
    "looks": StepKind(looks, "reads"),
    "dialog": StepKind(messages.dialog, "reads"),
    "mail": StepKind(mail.mail, "reads"),
    "run": StepKind(calls.run_entry, "leaves"),
    "request": StepKind(calls.request, "leaves"),
    "stub": StepKind(calls.stub, "reads"),
}
