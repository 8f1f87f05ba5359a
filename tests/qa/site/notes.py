"""An older site with no landmarks, whose notes are kept between runs: `python notes.py PORT`.

`faults.txt` names the further faults that it has.
"""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

NOTES = Path("notes.txt")
FAULTS = Path("faults.txt").read_text().split()
NAMELESS = "<button></button>"
LAYOUT = f"""<!doctype html><title>Notes</title><style>button, input {{ padding: 12px; margin: 8px }}</style>
<div class="top">{NAMELESS} Notes Inc.</div><div class="body"><h1>{{title}}</h1>{{body}}</div>"""


def notes():
    first = NAMELESS if "spread" in FAULTS else "<button>Keep</button>"
    rows = "".join(f"<li>{note} {NAMELESS}</li>" for note in NOTES.read_text().splitlines())
    form = "<form method=post><label>Note <input name=note></label><button>Add</button></form>"
    return f"{form}<ul><li>Welcome {first}</li>{rows}</ul>"


def about():
    places = ["Mail", "Chat", *(["Feed"] if "hand-written" in FAULTS else [])]
    search = "<form><label>Find <input name=q></label><button>Go</button></form>"
    return f"{search}<ol>" + "".join(f"<li>{place} {NAMELESS}</li>" for place in places) + "</ol>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = {"/": notes, "/about": about}.get(self.path.partition("?")[0], str)()
        page = LAYOUT.replace("{title}", self.path).replace("{body}", body)
        if self.path == "/bare":
            page = f"<!doctype html><title>Bare</title><div>{NAMELESS} Sign in</div>"
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(page.encode())

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        with NOTES.open("a") as file:
            print(*form["note"], file=file)
        self.send_response(303)
        self.send_header("Location", "/")
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
