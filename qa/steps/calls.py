"""The steps that go around the page: stubs, requests and catalog entries."""

from __future__ import annotations

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from playwright.async_api import Error, Route

from gates.formats import textfile, yamlfile
from gates.reports.secrets import spellings

from ..browser.allowlists import url_matches
from ..browser.sessions import Session
from ..flows import shapes, values
from ..results.problems import StepFailed, Unjudged
from ..run.apps import trouble
from ..run.cell import CellRun


async def stub(run: CellRun, step: shapes.Stub) -> None:
    async def install(session: Session) -> None:
        async def answer(route: Route) -> None:
            with contextlib.suppress(Error):  # the page may have closed
                if (step.method or route.request.method).upper() != route.request.method:
                    return await route.fallback()
                session.traffic.stubbed.add((route.request.method, route.request.url))
                if step.abort:
                    return await route.abort()
                body = {"body": step.body} if step.json is None else {"json": yamlfile.typed(step.json)}
                return await route.fulfill(status=step.status, headers=step.headers or None, **body)

        await session.context.route(lambda address: url_matches(step.url, address), answer)

    await run.users.add_stub(install)


async def request(run: CellRun, step: shapes.Call) -> None:
    await run.session.traffic.answered(run.users.timeout)
    for secret in values.secrets_in([step.json, step.form, step.headers]):
        run.evidence.keep_secret(secret)
    headers, body = dict(step.headers), None
    if step.json is not None:
        headers, body = {"content-type": "application/json", **headers}, json.dumps(yamlfile.typed(step.json))
    form: Any = step.form or None
    # A redirect to the login page ends in a 200, so none is followed.
    answer = await run.session.context.request.fetch(
        run.env.app.address(step.url),
        method=step.method.upper(),
        headers=headers,
        data=body,
        form=form,
        max_redirects=0,
    )
    text = (await answer.body()).decode(errors="replace")
    excerpt = run.excerpt(text)
    if answer.status not in (step.status or range(200, 300)):
        wanted = " or ".join(map(str, step.status)) or "2xx"
        raise StepFailed(
            f"it answered {answer.status}, not {wanted}: {excerpt}",
            expected=f"status {wanted}",
            found=f"status {answer.status}: {excerpt}",
        )
    for words in step.see:
        if not re.search(_with_whole_numbers(words), text):
            raise StepFailed(f'the answer lacks "{words}": {excerpt}')
    for words in step.not_see:
        if re.search(spellings(words), text):
            raise StepFailed(f'the answer holds "{words}": {excerpt}')


def _with_whole_numbers(words: str) -> str:
    """`"count": 1` is not in `"count": 12`. In an answer, a comma parts two numbers."""
    after_escape = r"(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
    before = rf"(?:(?<![0-9])(?<![0-9]\.)(?<!\W-)|{after_escape})" if words[:1].isdigit() else ""
    after = r"(?!\.?[0-9])" if words[-1:].isdigit() else ""
    return before + spellings(words) + after


async def run_entry(run: CellRun, step: shapes.RunEntry) -> None:
    report = await run.env.app.entry(step.entry, step.params)
    if report.verdict == "failed":
        raise StepFailed(trouble(report))
    if report.verdict != "passed":
        raise Unjudged("step:not-run", f"run {step.entry} was inconclusive", trouble(report))
    if step.variable:
        logs = [Path(result.log) for result in report.results if result.name == step.entry and result.log]
        output = "".join(map(textfile.load_if_any, logs))
        run.remember(step.variable, output, step.pattern, secret=step.secret)
