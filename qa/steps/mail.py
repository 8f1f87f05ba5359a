"""The `mail` step: wait for a message from the app, and keep its link or its code."""

from __future__ import annotations

import re
from html.parser import HTMLParser
from typing import TYPE_CHECKING

from ..flows import shapes
from ..results.problems import StepFailed, Unjudged
from ..run.cell import CellRun
from .messages import is_in

if TYPE_CHECKING:
    from gates.mail import Mail

_ADDRESS = re.compile(r"""https?://[^\s<>"']*[^\s<>"'.,;:!?)\]]""")


class _Body(HTMLParser):
    """What a person reads of a message, and each link's address with its words."""

    def __init__(self, mail: Mail) -> None:
        super().__init__()
        self.text = f"{mail.text or ''}\n"
        self.links = dict.fromkeys(_ADDRESS.findall(mail.text or ""), "")
        self._link: str | None = None
        self._is_unread = False
        self.feed(mail.html or "")
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_unread = tag in ("style", "script", "title")
        self.text += "\n" if tag in ("br", "p", "div", "td", "th", "li", "h1", "h2", "h3") else ""
        if tag == "a" and (address := dict(attrs).get("href") or "").startswith("http"):
            self._link = address
            self.links.setdefault(address, "")

    def handle_endtag(self, tag: str) -> None:
        self.handle_starttag("br" if tag in ("p", "div", "h1", "h2", "h3") else "", [])
        self._link = None if tag == "a" else self._link

    def handle_data(self, data: str) -> None:
        if not self._is_unread:
            self.text += data
            if self._link:
                self.links[self._link] += data


async def mail(run: CellRun, step: shapes.ExpectedMail) -> None:
    if not (mailbox := run.env.app.mailbox):
        raise Unjudged("step:not-run", "mail is received only from the app in `qa.app`, not from an address")

    async def arrived() -> Mail | None:
        for number, message in mailbox.untaken(run.first_mail).items():
            if await _is_wanted(run, message, step) and mailbox.take(number):
                return message
        return None

    if not (message := await run.finder.until(arrived)):
        from gates.mail import NO_MESSAGE

        others = mailbox.received()[run.first_mail :]
        if mailbox.server.gave_up and not others:
            raise Unjudged("step:not-run", "no mail could be received", NO_MESSAGE)
        lines = [
            f'to {", ".join(m.recipients)}: "{m.subject}": {run.excerpt(_Body(m).text)}' for m in others[-3:]
        ]
        came = "\n".join(["these came:", *lines]) if lines else "none came at all"
        raise StepFailed(f"no such mail came within {run.users.timeout:g}s; {came}")
    if step.link_as:
        run.values.remembered[step.link_as] = _link(run, _Body(message).links, step.link)
    if step.variable:
        run.remember(step.variable, _Body(message).text, step.pattern)


async def _is_wanted(run: CellRun, message: Mail, step: shapes.ExpectedMail) -> bool:
    if step.to and step.to.lower() not in (recipient.lower() for recipient in message.recipients):
        return False
    if step.subject and not await is_in(run, message.subject, step.subject):
        return False
    return all([await is_in(run, _Body(message).text, words) for words in step.see])


def _link(run: CellRun, links: dict[str, str], part: str | None) -> str:
    found = [
        address for address, words in links.items() if (part or "").lower() in f"{address} {words}".lower()
    ]
    to_the_app = [address for address in found if run.env.app.route(address) != address]
    found = to_the_app or found
    if not found:
        raise StepFailed("the mail has no link" + (f' with "{part}"' if part else ""))
    if len(found) > 1:
        title = f"{run.record.steps[-1].text}: the mail has more than one link"
        raise Unjudged("step:ambiguous", title, "\n".join(["choose one with `link`", *found]))
    return found[0]
