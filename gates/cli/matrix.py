from __future__ import annotations

import click

from gates import flags
from gates.catalog import loading
from gates.cli import selection
from gates.engine import plan
from gates.engine.request import Request
from gates.hosts import ci_matrix


@click.command()
@selection.names
@selection.tags
@flags.params
@flags.since
@click.option(
    "--format", "host", type=click.Choice(["github", "gitlab"]), default="github", show_default=True
)
@click.option(
    "--shards", type=click.IntRange(1, 256), metavar="N", help="Split each entry that can be split."
)
@click.option("--image", help="GitLab: the jobs' image.")
@click.option("--setup", multiple=True, metavar="COMMAND", help="GitLab: a line to run first in each job.")
def matrix(
    names: tuple[str, ...],
    tags: tuple[str, ...],
    params: dict[str, str],
    since: str | None,
    host: str,
    shards: int | None,
    image: str | None,
    setup: tuple[str, ...],
) -> None:
    """Print a GitHub Actions matrix, or GitLab jobs, with one job for each entry."""
    catalog = loading.load()
    request = Request(params=params, changed=selection.changed_since(catalog, since))
    jobs = ci_matrix.jobs(
        catalog, plan.select(catalog, names, tags), request, shards, one_merge=host == "github"
    )
    click.echo(ci_matrix.for_github(jobs) if host == "github" else ci_matrix.for_gitlab(jobs, image, setup))
