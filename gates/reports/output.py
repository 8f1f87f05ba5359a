"""The report options that every judging verb takes, and the way that each ends."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn, TextIO

import click

from gates.errors import Inconclusive
from gates.findings import Report, unjudged
from gates.reports.terminal import Terminal

# Option, the module in this package whose `render(report)` writes it, and its help.
FORMATS = {
    "junit": ("junit_xml", "Write JUnit XML."),
    "sarif": ("sarif", "Write SARIF."),
    "markdown": ("markdown", "Write Markdown."),
    "html": ("html_page", "Write one HTML file, with its pictures inside."),
}


@dataclass(frozen=True)
class Output:
    json: bool = False
    verbose: bool = False
    files: Mapping[str, Path] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)

    @property
    def stream(self) -> TextIO:
        """Where text for people goes."""
        return sys.stderr if self.json else sys.stdout

    def terminal(self) -> Terminal:
        return Terminal(self.stream, verbose=self.verbose)

    def finish(self, report: Report, *, shown: bool = False) -> NoReturn:
        """Write the report in every format asked for, and exit with its status.

        `shown`: its results have been printed already.
        """
        self.write(report, shown=shown)
        raise SystemExit(report.exit_status)

    def write(self, report: Report, *, shown: bool = False, summary: bool = True) -> None:
        """Without `summary` there is no closing verdict, for work that goes on."""
        report = replace(report, seconds=report.seconds or time.monotonic() - self.began)
        with self.terminal() as terminal:
            for result in () if shown else report.results:
                terminal.finished(result)
            if summary:
                terminal.summary(report)
        self.documents(report, {})

    def documents(self, report: Report, rendered: Mapping[str, str]) -> None:
        """`rendered` holds a gate's own text for some formats."""
        for name, path in self.files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(rendered.get(name) or _render(FORMATS[name][0], report), encoding="utf-8")
        if os.getenv("GITHUB_ACTIONS") == "true":
            from gates.reports import github

            github.announce(report, self.stream, rendered.get("markdown"))
        if self.json:
            sys.stdout.write(_render("json_document", report))


def json_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a verb that lists and does not judge. Its function gets `as_json`."""
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")(command)


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a click command's function. It gets an `Output` as its `output` argument."""

    @functools.wraps(command)
    def with_output(*args: Any, as_json: bool, verbose: bool, **options: Any) -> Any:
        files = {name: path for name in FORMATS if (path := options.pop(name))}
        for path in files.values():
            if path.is_file():
                path.write_bytes(b"")  # a run that is killed must not leave an earlier run's green report
        output = Output(as_json, verbose, files)
        try:
            return command(*args, output=output, **options)
        except Inconclusive as error:  # a program that asked for a document gets one for this verdict too
            verb = click.get_current_context().command_path.partition(" ")[2]
            output.documents(Report(verb, (unjudged(verb, "gate:error", str(error)),)), {})
            raise

    decorated: Callable[..., Any] = with_output
    for name, (_, summary) in reversed(FORMATS.items()):
        file = click.Path(dir_okay=False, path_type=Path)
        decorated = click.option(f"--{name}", type=file, help=summary)(decorated)
    verbose = click.option("-v", "--verbose", is_flag=True, help="Show the output of passes too.")
    return json_option(verbose(decorated))


def _render(module: str, report: Report) -> str:
    return importlib.import_module(f"gates.reports.{module}").render(report)  # type: ignore[no-any-return]
