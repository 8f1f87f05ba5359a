"""Gather one cell's record as its journey goes."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from gates.findings import Verdict
from gates.reports.secrets import Secrets

from ..flows.library import Action, Flow
from ..flows.values import map_texts
from ..results import occurrences, surroundings
from ..results.problems import Unjudged
from ..results.records import Cell, CellRecord, Look, Observation, StepRecord, file_name


class RecordBuilder:
    def __init__(
        self, flow: Flow, cell: Cell, run_folder: Path, secrets: Secrets, rerun: bool = False
    ) -> None:
        self._record = CellRecord(
            flow.name, cell, flow.path, rerun=rerun, started=time.time(), requires=flow.written.requires
        )
        self._run_folder, self._hide = run_folder, secrets.hide
        self._folder = Path(file_name(flow.name), file_name(str(cell)) + ("-again" if rerun else ""))
        self._findings: dict[object, Observation] = {}
        self._unjudged: dict[object, Observation] = {}
        self._notices: dict[object, Observation] = {}
        self._clock = self._step_clock = time.monotonic()
        self._pictures = 0
        self._withdrawn: set[str] = set()
        self.steps: list[StepRecord] = []
        self.unpictured: list[int] = []  # the steps that are done, with no action since
        self.acting_step = 0  # the last step that acted, which what the page shows is put down to
        self.audits = self.reused_audits = 0
        self.pages: set[str] = set()
        self.looks: list[Look] = []

    def file(self, name: str) -> tuple[str, Path]:
        """A file of this cell: its name in the record, and its path."""
        path = self._run_folder / self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return str(self._folder / name), path

    def picture_file(self, name: str = "") -> tuple[str, Path]:
        self._pictures += 1
        return self.file(f"{self._pictures:02}{'-' + file_name(self._hide(name)) if name else ''}.png")

    def show(self, picture: str) -> None:
        """It is the picture of each step that waits for one."""
        for step in self.unpictured:
            self.steps[step] = replace(self.steps[step], screenshot=picture)
        self.unpictured.clear()

    def withdraw(self, picture: str) -> None:
        self._withdrawn.add(picture)
        (self._run_folder / picture).unlink(missing_ok=True)

    @property
    def current_step(self) -> int:
        """The index of the last step that began."""
        return len(self.steps) - 1

    def begin(self, action: Action) -> None:
        self._end_step()
        self.steps.append(StepRecord(str(action), action.path, action.line))

    def add_finding(self, seen: Observation, step: int | None, *, recount: bool = False) -> None:
        """`recount`: it was counted on the whole page, so an earlier count is replaced and not added to."""
        self._add(self._findings, seen, step, recount)

    def add_notice(self, seen: Observation, step: int) -> None:
        self._add(self._notices, seen, step, recount=True)

    def add_unjudged(self, seen: Observation, step: int | None) -> None:
        self._add(self._unjudged, seen, step, recount=False)

    def note_left_out(self, rules: tuple[str, ...], selectors: tuple[str, ...]) -> None:
        self._record = replace(self._record, a11y_disable=rules, a11y_exclude=selectors)

    def note_expected(self, expected: str) -> None:
        """What the current step looks for, with its variables filled in."""
        self.steps[-1] = replace(self.steps[-1], expected=expected)

    def end_step_as(self, step: int, verdict: Verdict, expected: str = "", found: str = "") -> None:
        ended = self.steps[step]
        self.steps[step] = replace(ended, verdict=verdict, expected=expected or ended.expected, found=found)

    def not_run(self, reason: Unjudged) -> CellRecord:
        self.add_unjudged(Observation(reason.rule, "high", reason.title, reason.detail), None)
        return self.build()

    def forget_findings(self, *rules: str) -> None:
        self._findings = {
            key: seen for key, seen in self._findings.items() if not seen.rule.startswith(rules)
        }

    def build(self, trace: str | None = None, attachments: tuple[str, ...] = ()) -> CellRecord:
        self._end_step()
        return replace(
            self._record,
            steps=tuple(map(self._hidden_step, self.steps)),
            findings=tuple(map(self._hidden, self._findings.values())),
            unjudged=tuple(map(self._hidden, self._unjudged.values())),
            notices=tuple(map(self._hidden, self._notices.values())),
            audits=self.audits,
            pages=tuple(sorted(self.pages)),
            reused_audits=self.reused_audits,
            looks=tuple(self.looks),
            trace=trace,
            attachments=attachments,
            seconds=time.monotonic() - self._clock,
        )

    def _add(
        self, known: dict[object, Observation], seen: Observation, step: int | None, recount: bool
    ) -> None:
        if step is not None:
            place = seen if seen.path else self.steps[step]
            seen = replace(seen, step=step, path=place.path, line=place.line)
        if earlier := known.get(seen.key):
            if recount:
                count = max(earlier.occurrences, seen.occurrences)
                elements = Counter(earlier.elements) | Counter(seen.elements)
            else:
                count = earlier.occurrences + seen.occurrences
                elements = Counter(earlier.elements) + Counter(seen.elements)
            rows = occurrences.joined(earlier.rows, seen.rows)
            around = surroundings.joined(earlier.surroundings, seen.surroundings)
            seen = replace(
                earlier,
                occurrences=count,
                elements=dict(elements),
                rows=rows,
                surroundings=around,
                details={**seen.details, **earlier.details},
            )
        known[seen.key] = seen

    def _hidden_step(self, step: StepRecord) -> StepRecord:
        return replace(
            step,
            text=self._hide(step.text),
            expected=self._hide(step.expected),
            found=self._hide(step.found),
            screenshot=self._kept(step.screenshot),
        )

    def _hidden(self, seen: Observation) -> Observation:
        own = seen.screenshot or (self.steps[seen.step].screenshot if self.steps else None)
        return replace(
            seen,
            title=self._hide(seen.title),
            detail=self._hide(seen.detail),
            elements={self._hide(mark): count for mark, count in seen.elements.items()},
            boxes={self._hide(mark): box for mark, box in seen.boxes.items()},
            details={self._hide(mark): self._hide(text) for mark, text in seen.details.items()},
            rows={self._hide(mark): map_texts(rows, self._hide) for mark, rows in seen.rows.items()},
            surroundings={
                self._hide(mark): map_texts(around, self._hide) for mark, around in seen.surroundings.items()
            },
            screenshot=self._kept(own),
        )

    def _kept(self, picture: str | None) -> str | None:
        return None if picture in self._withdrawn else picture

    def _end_step(self) -> None:
        now = time.monotonic()
        if self.steps:
            self.steps[-1] = replace(self.steps[-1], seconds=round(now - self._step_clock, 3))
        self._step_clock = now
