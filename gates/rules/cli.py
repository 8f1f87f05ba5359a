"""`gates rules`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import click

from gates import flags
from gates.baseline import terms
from gates.catalog import loading
from gates.errors import GatesError, shown_path
from gates.repo import git, listing
from gates.reports.output import Output, output_options
from gates.rules.model import Project

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def rules() -> None:
    """Check the source against Markdown rules."""


@rules.command("check")
@click.argument("ids", nargs=-1)
@flags.since
@output_options
def check_verb(ids: tuple[str, ...], since: str | None, output: Output) -> None:
    """Run every rule's check, or those of the named rules."""
    from gates.rules.checks import check

    project = _project()
    changed = None if since is None else listing.to_judge_since(project.root, since)
    output.finish(check.run(project, changed, ids))


@rules.command("accept")
@click.argument("ids", nargs=-1)
@terms.options
def accept_verb(ids: tuple[str, ...], reason: str | None, expires: str | None) -> None:
    """Write today's breaches, or those of the named rules, to the baseline, and drop what is fixed."""
    from gates.rules.baseline import accept

    for line in accept.run(_project(), terms.Terms(terms.today(), ids, reason, expires)):
        click.echo(line)


@rules.command("trace")
@output_options
def trace_verb(output: Output) -> None:
    """Show what enforces each rule, and find broken references."""
    from gates.rules import trace

    output.finish(trace.run(_project()))


@rules.command("contract")
@click.argument("domain")
@click.option("--check", "written", type=_FILE, help="Verify this sheet, and derive none.")
@click.option(
    "-o", "--output", "target", type=_FILE, help="Write the sheet here. The default is standard output."
)
@output_options
def contract_verb(domain: str, written: Path | None, target: Path | None, output: Output) -> None:
    """Derive a domain's contract sheet from its rules and the disk."""
    from gates.rules.contracts import contract, sheet, verification

    if written and target:
        raise GatesError("--check verifies a sheet and --output writes one; use one of them")
    project = _project()
    derived = contract.derive(project, domain)
    if written:
        output.finish(verification.verify(derived, project.root, written))
    text, report = sheet.render(derived), contract.report(derived)
    if target:
        sheet.write(text, target)
        print(f"Wrote {shown_path(target)}", file=output.stream)
    elif not output.json:
        print(text, end="")
        if not output.files and report.verdict == "passed":
            return
    output.finish(dataclasses.replace(report, context={"sheet": text}))


@rules.command("review")
@click.argument("file", type=_FILE)
@click.option(
    "--base", default="HEAD", metavar="REF", help="Compare the rules with REF. The default is HEAD."
)
@click.option("--require-clean", is_flag=True, help="Also fail while a FIX or RISK is open.")
@output_options
def review_verb(file: Path, base: str, require_clean: bool, output: Output) -> None:
    """Validate a review's JSON block."""
    from gates.rules import review

    output.finish(review.run(_project(), file, base, require_clean))


def _project() -> Project:
    if catalog := loading.load_if_any():
        return Project.of(catalog)
    here = Path.cwd()
    return Project(here if (here / "rules").is_dir() else git.toplevel(here))
