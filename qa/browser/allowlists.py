"""Match addresses and messages against what a flow or the catalog writes."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable

from ..settings import Allowed


def wildcards(pattern: str) -> str:
    """As a regular expression, where `*` is any text."""
    return ".*".join(map(re.escape, re.split(r"\*+", pattern)))


def url_matches(pattern: str, url: str) -> bool:
    return re.search(wildcards(pattern), url) is not None


def is_allowed(allowlist: Iterable[Allowed], method: str, url: str, status: int | None) -> bool:
    return any(
        url_matches(allowed.url, url)
        and (not allowed.status or (status or "failed") in allowed.status)
        and (allowed.method or method).upper() == method
        for allowed in allowlist
    )


def text_is_allowed(allowlist: Iterable[str], text: str) -> bool:
    for pattern in allowlist:
        with contextlib.suppress(re.error):
            # A pattern such as `a|` matches anything, and is then taken only as text.
            if pattern in text or (not re.search(pattern, "") and re.search(pattern, text)):
                return True
    return False
