"""The GitHub and GitLab pipelines that `gates init --ci` writes."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from gates import plugins
from gates.catalog.discover import own_files
from gates.catalog.discover.model import Proposal
from gates.catalog.model import Catalog
from gates.repo import git

TO_INCLUDE = ".gitlab/gates.yml"
ADVICE = "set the CI variable NOX_GATES to the address from which pip gets nox-gates, such as git+https://..."


def place(host: str, root: Path) -> str:
    """From the catalog's folder. GitLab has one file, so a project that has it gets one to include."""
    top = git.toplevel(root)
    name = ".github/workflows/gates.yml"
    if host == "gitlab":
        own = top / ".gitlab-ci.yml"
        name = TO_INCLUDE if own.exists() and b"NOX_GATES" not in own.read_bytes() else own.name
    return os.path.relpath(top / name, root)


def text(host: str, catalog: Catalog, proposal: Proposal) -> str:
    import jinja2  # `gates --help` loads this module

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        variable_start_string="<<",  # GitHub has the usual braces
        variable_end_string=">>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(yaml=own_files.scalar, shell=shlex.quote)
    used = {*catalog.sections, *(entry.uses for entry in catalog.entries.values() if entry.uses)}
    extras = {"cache", *(plugins.load(gate).extra for gate in used)}
    return templates.get_template(f"{host}.j2").render(
        directives=own_files.yaml_directives(proposal.tools),
        unpinned=" # zizmor: ignore[unpinned-uses]" if "zizmor" in proposal.tools else "",
        folder=catalog.root.relative_to(git.toplevel(catalog.root)).as_posix(),
        branch=_default_branch(catalog.root),
        extras=",".join(sorted(filter(None, extras))),
        setup=proposal.setup,
        has_proof="prove" in catalog.sections,
        has_journeys="qa" in catalog.sections,
    )


def _default_branch(root: Path) -> str:
    for ref in ("refs/remotes/origin/HEAD", "HEAD"):
        try:
            return git.text(root, "symbolic-ref", "--short", ref).removeprefix("origin/")
        except git.GitError:
            continue
    return "main"
