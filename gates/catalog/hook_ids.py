"""The ids under which pre-commit's config lists a catalog's hooks."""

from __future__ import annotations

import re

from gates.catalog.model import Stage


def hook_id(stage: Stage, folder: str) -> str:
    """`folder` is the catalog's, from the top of the repository."""
    suffix = "" if folder == "." else "-" + re.sub(r"\W+", "-", folder)
    return f"gates-{stage}{suffix}"
