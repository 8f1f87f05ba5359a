"""A mail server on loopback that keeps what it is sent. Only the envelope shows a Bcc."""

from __future__ import annotations

import asyncio
import email
import email.policy
import functools
import logging
import threading
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult, Envelope

from gates.effects.adapters import Adapter, Inconclusive, Place, Record

# The library parses a header again each time that it looks at it.
_POLICY = email.policy.default.clone(header_factory=functools.lru_cache(email.policy.default.header_factory))


class Mailbox(Adapter):
    _thread: threading.Thread | None = None

    def listen(self) -> int:
        # It warns of its own deprecations at each login.
        logging.getLogger("mail.log").setLevel(logging.ERROR)
        self.is_watching = self.gave_up = False
        self._received: list[tuple[str | None, list[str], bytes]] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        starting = self._loop.create_server(self._session, "127.0.0.1", 0)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        return int(self._server.sockets[0].getsockname()[1])

    def open(self, place: Place) -> None:
        self.is_watching = True

    def _session(self) -> SMTP:
        return _Session(
            self,
            hostname="localhost",
            enable_SMTPUTF8=True,
            data_size_limit=0,
            auth_require_tls=False,
            authenticator=lambda *credentials: AuthResult(success=True),
            loop=self._loop,
        )

    async def handle_DATA(self, server: _Session, session: Any, envelope: Envelope) -> str:
        server.owes_mail = False
        self._received.append((envelope.mail_from, envelope.rcpt_tos, envelope.original_content or b""))
        return "250 OK"

    def drain(self) -> list[Record]:
        if not (self._thread and self._thread.is_alive() and self._server.is_serving()):
            raise Inconclusive("the mail server has stopped")
        gave_up, self.gave_up = self.gave_up, False
        if gave_up and not self._received:
            raise Inconclusive(
                "the app connected and left without a message; turn off TLS, which is not spoken here"
            )
        return [_record(*self._received.pop(0)) for _ in range(len(self._received))]

    def close(self) -> None:
        if self._thread:
            asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._thread = None

    async def _stop(self) -> None:
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for task in sessions:
            task.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)


class _Session(SMTP):
    line_length_limit = 1 << 24  # a message that was refused for a long line would go unrecorded
    owes_mail = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.owes_mail = self.event_handler.is_watching
        super().connection_made(transport)

    def connection_lost(self, error: Exception | None) -> None:
        self.event_handler.gave_up |= self.owes_mail
        super().connection_lost(error)


def _record(sender: str | None, recipients: list[str], content: bytes) -> Record:
    message = email.message_from_bytes(content, policy=_POLICY)
    headers = {name.lower(): str(value) for name, value in message.items()}
    own = {name[2:]: value for name, value in headers.items() if name.startswith("x-")}
    fields: dict[str, Any] = {**own, "from": sender, "to": recipients, "subject": headers.get("subject", "")}
    for name, subtype in (("text", "plain"), ("html", "html")):
        if (body := message.get_body((subtype,))) is not None:
            fields[name] = body.get_content().replace("\r\n", "\n")
    if attachments := [part.get_filename() for part in message.iter_attachments()]:
        fields["attachments"] = attachments
    return Record("EMAIL", fields, details={"headers": headers})
