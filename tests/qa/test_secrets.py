import html
import json
import zipfile
from urllib.parse import quote, quote_plus

import pytest

from gates.qa.browser import traces
from gates.reports.secrets import Secrets

SECRET = "z~q 'é\"<&/\\😀"


@pytest.mark.parametrize(
    "escape",
    [
        str,
        html.escape,
        quote,
        lambda text: quote_plus(text).replace("~", "%7e"),
        lambda text: quote(quote(text)),
        lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
        lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
        lambda text: repr(text.encode())[2:-1],
        lambda text: "".join(c if c.isalnum() else f"&#{ord(c)};" for c in text),
    ],
)
def test_a_secret_is_hidden_however_it_is_escaped(escape):
    secrets = Secrets()
    secrets.add(SECRET)
    assert secrets.hide(f"a={escape(SECRET)};") == "a=***;"


def test_a_kept_trace_holds_nothing_that_logs_anyone_in(tmp_path):
    cookie, token, of_tab = "c" * 32, "t" * 32, "s" * 32
    stored = [{"name": "auth", "value": json.dumps({"accessToken": token})}]
    origin = {"localStorage": stored, "sessionStorage": [{"name": "jwt", "value": of_tab}]}
    state = {"cookies": [{"value": cookie}], "origins": [origin]}
    request = {
        "url": "/a",
        "headers": [{"name": "Set-Cookie", "value": "s=old"}],
        "cookies": [{"value": "old"}],
    }
    with zipfile.ZipFile(tmp_path / "recorded.zip", "w") as recorded:
        recorded.writestr("trace.network", json.dumps(request))
        recorded.writestr("resources/page", b"\xff" + f"{cookie} {token} {of_tab}".encode())
    traces.keep(tmp_path / "recorded.zip", tmp_path / "kept.zip", Secrets(), [state])
    with zipfile.ZipFile(tmp_path / "kept.zip") as kept:
        assert kept.read("resources/page") == b"\xff*** *** ***"
        assert json.loads(kept.read("trace.network")) == {
            "url": "/a",
            "headers": [{"name": "Set-Cookie", "value": "***"}],
            "cookies": [],
        }


def test_a_short_password_spares_other_words_and_paths_that_were_known_without_it():
    secrets = Secrets()
    secrets.add("admin")
    secrets.spare("/admin/login/")
    shown = "administration at http://a/admin/users/"
    assert secrets.hide(f"{shown} word=admin /in?p=admin /in/admin") == f"{shown} word=*** /in?p=*** /in/***"


@pytest.mark.browser
def test_a_password_of_admin_garbles_no_path(site):
    site.write(
        "admin.html",
        "<!-- page /admin.html --><p>Site administration for admin</p><!-- page /door -->"
        '<label>Password <input type=password></label><a href="/admin.html">Sign in</a>',
    )
    site.flows(
        a="route: /door\ntimeout: 300ms\nsteps: [fill: {label: Password, value: admin}, click: Sign in, see: Hi]"
    )
    (finding,) = site.qa(expect=1)["a"]["findings"]
    assert "/admin.html" in finding["message"] and "Site administration for ***" in finding["message"]
