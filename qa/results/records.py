"""What a run leaves: plain records, one for each cell, which the sweep and the verdict read."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict

from gates.errors import GatesError
from gates.findings import Severity, Verdict, finding_id
from gates.storage.files import write_atomically

VERSION = 1
FILE = "cells.json"
# What ends a flow. Its screenshot and trace are named in the message.
STEP_RULES = ("step:failed", "step:ambiguous", "persistence:reload", "persistence:navigation")
AGENT = "agent"  # stands for the viewport in the record of a flow's `instructions`
_SERVER_IN = " (server in "


@dataclass(frozen=True)
class Cell:
    viewport: str
    zone: str  # the browser's
    server_zone: str | None = None  # None: an app that we did not start

    def __str__(self) -> str:
        return f"{self.viewport} {self.zones}"

    @property
    def is_crossed(self) -> bool:
        return self.server_zone not in (None, self.zone)

    @property
    def zones(self) -> str:
        return f"{self.zone}{_SERVER_IN}{self.server_zone})" if self.is_crossed else self.zone


def uncrossed(cell: str) -> str:
    """The name of the cell that has the same browser, with the server in the browser's zone."""
    return cell.partition(_SERVER_IN)[0]


def viewport_of(cell: str) -> str:
    """From a cell's name. A zone's name has no space."""
    return uncrossed(cell).rpartition(" ")[0]


@dataclass(frozen=True)
class Box:
    """In the pixels of the screenshot."""

    x: int
    y: int
    width: int
    height: int


class Rows(TypedDict):
    """The rows of the lists in which one mark has a fault."""

    faulty: dict[str, str]  # by place, each one's name: its first text that no other row has
    sound: list[str]  # such texts of the others


class Surroundings(TypedDict):
    """What the page shows around the faulty elements of one mark."""

    peers: int  # the most elements that bore the mark at once, faulty or not
    is_typed: bool  # a faulty row holds what a flow has typed
    numbered_faulty: list[str]  # the names of the faulty rows that only a number tells apart, as `Task 2`
    numbered_sound: list[str]  # and of such rows beside them
    texts: list[str]  # beside the elements. Empty for those that the page declares to be its own content.


@dataclass(frozen=True)
class Observation:
    """A finding in one cell. The title holds nothing that changes from run to run, and the detail does."""

    rule: str
    severity: Severity
    title: str
    detail: str = ""
    occurrences: int = 1
    step: int = 0  # the index in the record's steps
    path: str | None = None
    line: int | None = None
    screenshot: str | None = None  # from the run's folder
    boxes: Mapping[str, Box] = dataclasses.field(default_factory=dict)  # of the first element of each mark
    elements: Mapping[str, int] = dataclasses.field(default_factory=dict)  # how many bear each mark
    rows: Mapping[str, Rows] = dataclasses.field(default_factory=dict)  # by mark
    surroundings: Mapping[str, Surroundings] = dataclasses.field(default_factory=dict)  # by mark
    details: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by mark, of its elements alone

    @property
    def key(self) -> tuple[str, Severity, str]:
        return self.rule, self.severity, self.title


@dataclass(frozen=True)
class StepRecord:
    text: str
    path: str | None
    line: int | None
    verdict: Verdict = "passed"
    seconds: float = 0.0
    screenshot: str | None = None
    expected: str = ""  # what it looked for, with its variables filled in
    found: str = ""  # in place of that, if it failed


@dataclass(frozen=True)
class Look:
    """What a `looks` step came to. Unless it is the same, it has pictures, from the run's folder."""

    name: str
    step: int  # the index in the record's steps
    platform: str
    outcome: Literal["same", "changed", "new", "platform"]  # the last: approved only on other platforms
    detail: str = ""
    approved: str | None = None  # the file that it was compared with, from the project's root
    before: str | None = None
    after: str | None = None
    difference: str | None = None
    box: Box | None = None  # around what differs

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Look:
        return cls(**{**data, "box": data["box"] and Box(**data["box"])})

    @property
    def files(self) -> list[str]:
        return [name for name in (self.before, self.after, self.difference) if name]


@dataclass(frozen=True)
class CellRecord:
    flow: str
    cell: Cell
    file: str | None = None
    steps: tuple[StepRecord, ...] = ()  # those that were reached
    findings: tuple[Observation, ...] = ()
    unjudged: tuple[Observation, ...] = ()  # why some of it could not be judged
    notices: tuple[Observation, ...] = ()  # axe violations below the impact that counts
    rerun: bool = False  # run again for the sweep; it only confirms
    audits: int = 0
    reused_audits: int = 0  # of those, the ones that axe was spared
    pages: tuple[str, ...] = ()  # those that were audited, as titles name them
    trace: str | None = None
    attachments: tuple[str, ...] = ()  # an agent's reports
    started: float | None = None
    seconds: float = 0.0
    requires: tuple[str, ...] = ()
    a11y_disable: tuple[str, ...] = ()  # the rules that axe did not run
    a11y_exclude: tuple[str, ...] = ()  # the selectors of what it left out
    looks: tuple[Look, ...] = ()
    targets: tuple[str, ...] = ()  # with --targets: steps for what the last page shows

    @property
    def completed(self) -> bool:
        """It reached the flow's end and all of it was judged, whatever it found on the way."""
        return not self.unjudged and all(step.verdict == "passed" for step in self.steps)


def write(path: Path, records: Iterable[CellRecord]) -> None:
    cells = [as_data(record) for record in records]
    write_atomically(path, json.dumps({"version": VERSION, "cells": cells}).encode())


def read(path: Path) -> list[CellRecord]:
    document = json.loads(path.read_bytes())
    if document["version"] != VERSION:
        raise GatesError(f"{path} was written by another version of nox-gates; use that version to read it")
    return [record_from(data) for data in document["cells"]]


def _observation_from(data: Mapping[str, Any]) -> Observation:
    return Observation(**{**data, "boxes": {mark: Box(**box) for mark, box in data["boxes"].items()}})


def as_data(record: CellRecord) -> dict[str, Any]:
    """Version 1 of the format, in which `unjudged` is called `doubts`."""
    data = dataclasses.asdict(record)
    data["doubts"] = data.pop("unjudged")
    return data


def record_from(data: Mapping[str, Any]) -> CellRecord:
    """The inverse of `as_data`."""
    values = dict(data)
    values.update(
        cell=Cell(**data["cell"]),
        steps=tuple(StepRecord(**step) for step in data["steps"]),
        findings=tuple(map(_observation_from, data["findings"])),
        unjudged=tuple(map(_observation_from, values.pop("doubts"))),
        notices=tuple(map(_observation_from, data["notices"])),
        attachments=tuple(data["attachments"]),
        requires=tuple(data["requires"]),
        looks=tuple(map(Look.of, data.get("looks", ()))),
        pages=tuple(data.get("pages", ())),
        targets=tuple(data.get("targets", ())),
        a11y_disable=tuple(data.get("a11y_disable", ())),
        a11y_exclude=tuple(data.get("a11y_exclude", ())),
    )
    return CellRecord(**values)


def file_name(text: str) -> str:
    """Readable, safe on every file system, and different for different texts."""
    plain = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60]
    return plain if plain == text else f"{plain}-{finding_id(text)[:4]}".lstrip("-")
