"""An HTTP server on loopback that records each request, and answers it with a canned reply."""

from __future__ import annotations

import dataclasses
import fnmatch
import sys
import threading
import urllib.parse
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn
from typing import Any

from gates.effects.adapters import Adapter, Inconclusive, Record, Unsupported
from gates.effects.adapters.records import decoded, encoded
from gates.effects.settings import CannedReply

_KEYS = [field.name for field in dataclasses.fields(CannedReply)]


class Recorder(Adapter):
    _server: _Server | None = None

    def listen(self) -> int:
        self._received: list[Record] = []
        self._seeded: list[CannedReply] = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer, self._server.faults = self._answer, []
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True)
        self._thread.start()
        return self._server.server_address[1]

    def drain(self) -> list[Record]:
        if not (self._server and self._thread.is_alive()):
            raise Inconclusive("the HTTP recorder has stopped")
        if self._server.faults:
            raise Inconclusive(
                f"a request could not be read; is it plain http://? ({self._server.faults.pop()})"
            )
        return [self._received.pop(0) for _ in range(len(self._received))]

    def reset(self) -> bool:
        self._seeded = []
        return True

    def close(self) -> None:
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()

    def seed(self, type: str | None, values: Mapping[str, Any]) -> None:
        """A reply for this scenario alone."""
        if unknown := values.keys() - set(_KEYS):
            raise Unsupported(f"a seeded reply has no `{min(unknown)}`; it takes {', '.join(_KEYS)}")
        kinds = {"method": str, "path": str, "status": int, "headers": dict}
        for name, kind in kinds.items():
            if name in values and not isinstance(values[name], kind):
                fix = 'write it as in { method: "POST", path: "/a/*", status: 503, headers: {} }'
                raise Unsupported(f"the `{name}` of a seeded reply is of the wrong kind; {fix}")
        self._seeded.append(CannedReply(**{**values, "body": str(encoded(values.get("body", "{}")))}))

    def _answer(self, request: Record) -> CannedReply:
        self._received.append(request)
        replies = self.service.http.replies if self.service.http else ()
        for reply in (*self._seeded, *replies):
            fits = fnmatch.fnmatchcase(request.about["path"], reply.path or "*")
            if fits and (reply.method or request.type).upper() == request.type:
                return reply
        return CannedReply(status=404 if replies else 200)


class _Server(ThreadingMixIn, HTTPServer):
    daemon_threads = True
    request_queue_size = 128
    answer: Callable[[Record], CannedReply]
    faults: list[str]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An app may hang up without reading its reply."""
        if not isinstance(error := sys.exception(), ConnectionError):
            self.faults.append(repr(error))

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        # Without this name, it would pass for work of an app in this process.
        threading.current_thread().name = "gates-recorder"
        super().process_request_thread(request, client_address)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own looks up the host's name, which can take seconds


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def __getattr__(self, name: str) -> Callable[[], None]:
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self._serve

    def _serve(self) -> None:
        try:
            reply = self.server.answer(self._record(self._body()))
        except ValueError as error:
            self.send_error(400, type(error).__name__)
            return
        body = b"" if reply.status in (204, 304) else reply.body.encode()
        own = {name.lower(): value for name, value in reply.headers.items()}
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **own, "content-length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def _record(self, content: bytes) -> Record:
        (path, _, query), body = self.path.partition("?"), decoded(content)
        is_form = self.headers.get_content_type() == "application/x-www-form-urlencoded"
        if is_form and not isinstance(body, dict):  # curl and urllib label JSON as a form
            body = _form(content.decode(errors="replace"))
        fields = body if isinstance(body, dict) else {"body": body} if content else {}
        about = {"path": path, **({"query": _form(query)} if query else {})}
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Record(self.command, fields, about, {"method": self.command, "headers": headers, "body": body})

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self.server.faults.append(ascii(message)[:60])
        super().send_error(code)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _form(text: str) -> dict[str, Any]:
    pairs = urllib.parse.parse_qs(text, keep_blank_values=True)
    return {name: values[0] if len(values) == 1 else values for name, values in pairs.items()}
