"""A site with a page for each thing that can go right or wrong: `python server.py PORT`."""

import base64
import hashlib
import json
import os
import smtplib
import sys
import time
import traceback
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PAGES = "".join(file.read_text() for file in Path(__file__).parent.glob("*.html")).split("<!-- page ")[1:]
BODIES = dict(page.split(" -->", 1) for page in PAGES)
FRAME = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Site</title>
<meta name="viewport" content="width=device-width"><style>button, input, select, a {{
display: inline-block; min-height: 24px; min-width: 24px; margin: 4px }}</style>
<main><h1>Site</h1>{}</main></html>"""
POLICIES = {"/strict": "default-src 'none'", "/sandboxed": "sandbox"}
ENDED = set()  # the cookies of those who have logged out
ITEMS = []
FILES = {
    "/stock.csv": (
        "name,count,price\ntea,3,4.50\n",
        {"Content-Disposition": "attachment; filename=stock.csv"},
    ),
    "/cut.csv": ("a,b", {"Content-Disposition": "attachment", "Content-Length": "999"}),
    "/worker.js": (
        "onfetch = (e) => e.respondWith(fetch(e.request)); onactivate = () => clients.claim();",
        {"Content-Type": "text/javascript"},
    ),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        if path == "/die":
            os._exit(1)
        elif path == "/api/held":
            self.answer(200, "", {"Content-Length": "100"})
            time.sleep(100)
        elif path == "/api/late":
            time.sleep(0.4)
            self.answer(int(urlsplit(self.path).query), "{}")
        elif path == "/api/slow":
            time.sleep(2.5)
            self.answer(200, "{}")
        elif path == "/api/dropped":
            self.close_connection = True
        elif path == "/api/items":
            self.answer(200, json.dumps(ITEMS))
        elif path == "/api/me":
            self.answer(200 if self.user else 401, json.dumps({"user": self.user}))
        elif path == "/private":
            self.page(f"<p>Hello {self.user}</p>") if self.user else self.answer(
                302, "", {"Location": "/enter"}
            )
        elif path == "/sign-out":
            ENDED.add(self.headers["Cookie"])
            self.page("<p>Goodbye</p>")
        elif path in FILES:
            self.answer(200, *FILES[path])
        elif path in ("/socket", "/pushing"):
            self.socket(listens=path == "/socket")
        elif path == "/api/events":
            self.answer(200, "data: Working\n\n", {"Content-Type": "text/event-stream"})
            time.sleep(3)
            self.wfile.write(b"data: Payment failed\n\n")
        elif path == "/api/raise":
            status, kind = urlsplit(self.path).query.split("&")
            try:
                {"divide": lambda: 1 / 0, "look-up": lambda: {}["price"], "convert": lambda: int("x")}[kind]()
            except Exception:
                print(traceback.format_exc())  # buffered, unless the runner says otherwise
            self.answer(int(status), "{}")
        elif path == "/api/mail":
            self.mail(urlsplit(self.path).query)
        elif path == "/zone":
            self.page(f"<p>Server in {os.getenv('TZ')}</p>")
        elif path == "/file.csv":
            self.answer(200, "a,b", {"Content-Disposition": "attachment"})
        elif (page := "/app" if path.startswith("/app/") else path) in BODIES:
            self.page(BODIES[page].replace("PORT", sys.argv[1]), POLICIES.get(path))
        else:
            self.answer(500 if path == "/broken" else 404, "<p>Sorry</p>", {"Content-Type": "text/html"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/enter":
            print("posted", body, flush=True)
            user = parse_qs(body)["user"][0]
            with open("logins.txt", "a") as logins:
                print(user, file=logins)
            cookie = f"user={user}.c00k1e{time.time_ns()}"
            self.answer(302, "", {"Location": "/private", "Set-Cookie": cookie})
        elif self.path == "/api/items":
            time.sleep(0.2)
            ITEMS.append(json.loads(body))
            self.answer(201, body)
        else:
            self.page(f"<p>{parse_qs(body)['note'][0]}</p>")

    def socket(self, listens):
        """A websocket that speaks at once, or after its first message if it `listens`, and again after a while."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.protocol_version = "HTTP/1.1"
        self.answer(
            101, "", {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
        )
        self.rfile.read(1 if listens else 0)
        for words, pause in ((b"Working", 2.5), (b"Payment failed", 60)):
            self.wfile.write(bytes([0x81, len(words)]) + words)
            time.sleep(pause)

    def mail(self, recipient):
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = (
            "site@x.example",
            recipient,
            "Reset your password",
        )
        link = f"http://127.0.0.1:{sys.argv[1]}/?a=1&amp;b=2"
        message.set_content(
            f'<p>Code 4711</p><a href="{link}">Reset</a> <a href="https://x.example/">Us</a>', "html"
        )
        with smtplib.SMTP("127.0.0.1", int(os.environ["SMTP_PORT"]), "localhost") as server:
            server.send_message(message)
        self.answer(200, "{}")

    @property
    def user(self):
        cookie = self.headers.get("Cookie", "")
        return "" if cookie in ENDED else cookie.partition("=")[2].partition(".")[0]

    def page(self, body, policy=None):
        frame = FRAME.replace("<style>", "<template>").replace("</style>", "</template>") if policy else FRAME
        headers = {"Content-Type": "text/html", **({"Content-Security-Policy": policy} if policy else {})}
        self.answer(200, frame.format(body), headers)

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *message):
        pass


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
