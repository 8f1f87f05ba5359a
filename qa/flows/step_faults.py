"""What can be wrong with one step by itself, and that its schema cannot tell."""

from __future__ import annotations

import functools
import re
import typing
from collections.abc import Iterator
from typing import Any

from gates.errors import suggestion

from . import values
from .shapes import Call, Download, Drag, ExpectedDialog, ExpectedMail, Looks, Seen, Target


def faults_in(verb: str, argument: Any) -> Iterator[str]:
    if isinstance(argument, Target):
        yield from _target_faults(argument, optional=verb in ("press", "remember", "looks"))
    if verb == "looks":
        yield from _looks_faults(argument)
    if verb == "drag":
        yield from _target_faults(argument.source)
        yield from _target_faults(argument.to)
    if verb == "dialog" and argument.answer == "dismiss" and argument.value is not None:
        yield "a dismissed prompt takes no `value`; remove one of them"
    if verb == "see" and argument.count is not None and argument.nth is not None:
        yield "`nth` takes one match, so there is nothing to `count`; remove one of them"
    if not all(map(str.strip, _sought_off_the_page(argument))):
        yield "an empty text matches everything; say what to look for"
    if verb in ("run", "mail") and argument.pattern and not argument.variable:
        yield "`pattern` says what `as` keeps; add `as`"
    if argument is False or (verb in ("goto", "url") and not argument.strip()):
        yield f"this `{verb}` does nothing; give it a value, or remove it"
    if verb == "goto" and re.match(r"(?!https?://)[A-Za-z][\w+.-]*:", argument):
        yield f"`{argument}` is no page of an app; give a path, or an address with http:// or https://"
    if verb in ("remember", "run", "mail") and argument.pattern:
        try:
            re.compile(argument.pattern)
        except re.error as error:
            yield f"`pattern` is not a regular expression: {error}"


def emptied(written: Any, filled: Any) -> str | None:
    """A text that the step looks for, as it is written, of which nothing is left once its values are filled in."""
    for before, after in zip(_sought(written), _sought(filled), strict=True):
        if before and not after.strip():
            return before
    return None


def _sought(argument: Any) -> Iterator[str]:
    """Each text that the step looks for, in any of its targets too."""
    yield from _sought_off_the_page(argument)
    if isinstance(argument, Target):
        ways = argument.ways
        is_a_field = "label" in ways or "placeholder" in ways  # so it may rightly hold nothing
        yield from (value for way, value in ways.items() if not (way == "text" and is_a_field))
    if isinstance(argument, Target | Drag):
        masks = argument.mask if isinstance(argument, Looks) else ()
        for inner in (*vars(argument).values(), *masks):
            if isinstance(inner, Target):
                yield from _sought(inner)


def _sought_off_the_page(argument: Any) -> list[str]:
    """In a dialog, a file, a message or an answer."""
    texts: list[str | None]
    match argument:
        case ExpectedDialog():
            texts = [*argument.see]
        case Download():
            texts = [argument.filename, *argument.see, *argument.not_see]
        case ExpectedMail():
            texts = [argument.to, argument.subject, *argument.see]
        case Call():
            texts = [*argument.see, *argument.not_see]
        case _:
            texts = []
    return [text for text in texts if text is not None]


def _target_faults(target: Target, *, optional: bool = False) -> Iterator[str]:
    if not target.ways and not optional:
        yield "this step does not say what it is aimed at; add `label`, `role`, `text`, `test_id` or `css`"
    for way, value in target.ways.items():
        asks_if_empty = way == "text" and not value and isinstance(target, Seen) and len(target.ways) > 1
        if not value.strip() and not asks_if_empty:
            yield (
                "an empty text matches everything; say what to look for"
                if way == "reads"
                else f"`{way}` is empty"
            )
    if target.role and not values.references(target.role) and target.role not in (roles := _roles()):
        yield f"unknown role `{target.role}`; {suggestion(target.role, roles)}"
    for inner in vars(target).values():
        if isinstance(inner, Target):
            yield from _target_faults(inner)


def _looks_faults(step: Looks) -> Iterator[str]:
    if not step.name:
        yield "the picture has no name; add `name`"
    if values.references(step.picture):
        yield "a picture's name must be the same in every run; give its value under `with`, or remove it"
    if step.target and step.subject != step.target:
        yield "this step has two targets; move the keys of the other under `target`"
    for target in filter(None, (step.subject, *step.mask)):
        yield from _target_faults(target)


@functools.cache
def _roles() -> tuple[str, ...]:
    """Playwright finds nothing for a mistyped role, which `not_see` would take for a pass."""
    from playwright.async_api import Page

    return (*typing.get_args(Page.get_by_role.__annotations__["role"]), "image", "mark")
