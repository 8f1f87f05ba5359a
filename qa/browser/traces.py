"""Keep a Playwright trace that is safe to pass on: with no secret, and nothing that logs anyone in."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gates.reports.secrets import Secrets

from ..flows.values import secrets_in

SHORTEST_TOKEN = 16  # a shorter stored value is a preference, such as `dark`, and may be a word of the page
_HEADERS = ("cookie", "set-cookie", "authorization", "proxy-authorization")


def keep(recorded: Path, path: Path, secrets: Secrets, states: list[Any]) -> None:
    """Copy the trace without the values in these storage states, unless it holds one of `secrets`."""
    session = Secrets()
    for token in (token for state in states for token in _tokens(state)):
        if len(token) >= SHORTEST_TOKEN:
            session.add(token)
    with zipfile.ZipFile(recorded) as archive:
        parts = {name: archive.read(name).decode(errors="surrogateescape") for name in archive.namelist()}
    if any(secrets.hide(text) != text for text in parts.values()):
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as kept:
        for name, text in parts.items():
            if name.endswith((".trace", ".network")):
                events = (json.loads(line, object_hook=_blanked) for line in text.split("\n") if line)
                text = "".join(json.dumps(event) + "\n" for event in events)
            kept.writestr(name, session.hide(text).encode(errors="surrogateescape"))


def _tokens(state: Any) -> Iterator[str]:
    yield from (cookie["value"] for cookie in state.get("cookies", ()))
    for origin in state.get("origins", ()):
        for item in (*origin.get("localStorage", ()), *origin.get("sessionStorage", ())):
            try:
                yield from secrets_in(json.loads(item["value"]), item["name"])
            except ValueError:
                yield item["value"]


def _blanked(event: dict[str, Any]) -> dict[str, Any]:
    """A cookie that the app has since replaced is in no storage state, so these go by their place."""
    event.pop("storageState", None)
    if isinstance(event.get("cookies"), list):
        event["cookies"] = []
    if "value" in event and str(event.get("name")).lower() in _HEADERS:
        event["value"] = "***"
    return event
