"""Tell when a flow has landed on the login page, where any check would pass for the wrong page."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from ..browser.sessions import PageState
from ..run.cell import CellRun
from ..settings import ANONYMOUS

_LOGIN_PATH = re.compile(r"\b(log[-_]?in|sign[-_]?in|sso|authorize)\b", re.IGNORECASE)


def is_login_page(run: CellRun, address: str, state: PageState) -> bool:
    """The flow asked for `address`, and got the login page in its place."""
    asked, landed = _host_and_path(address), _host_and_path(run.page.url)
    login = run.session.login
    asked_for_login = _LOGIN_PATH.search(asked.partition("/")[2]) or urlsplit(address).path == login.path
    if asked_for_login:
        return False
    has_password_field = bool(state.login)
    if asked == landed:  # with no redirect, only the known login form tells
        return has_password_field and state.login == login.form
    return bool(_LOGIN_PATH.search(landed)) or (has_password_field and login.form in (None, state.login))


def asks_to_log_in(run: CellRun, state: PageState) -> bool:
    """A user from a saved state or an entry has no known login form, so the address must tell."""
    if form := run.session.login.form:
        return state.login == form
    return run.session.name != ANONYMOUS and bool(state.login and _LOGIN_PATH.search(run.page.url))


def has_logged_out(run: CellRun) -> bool:
    """On purpose: the flow has named logging out, or the login page."""
    done = " ".join(step.text for step in run.record.steps)
    return bool(_LOGIN_PATH.search(done) or names_logging_out(done))


def names_logging_out(steps: str) -> bool:
    return bool(re.search("(log|sign).?(out|off)", steps, re.IGNORECASE))


def _host_and_path(url: str) -> str:
    return unquote(url.partition("://")[2]).partition("?")[0].rstrip("/")
