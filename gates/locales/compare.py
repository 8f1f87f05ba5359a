"""Compare one language's messages with the reference's."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from gates.locales import placeholders, plurals
from gates.locales.reading import CATEGORIES, Message

Fault = tuple[str, str, str]  # rule id, key, what is wrong


def faults(
    reference: Mapping[str, Message],
    messages: Mapping[str, Message],
    language: str,
    inherited: Collection[str] = (),
) -> Iterator[Fault]:
    """`inherited` are the keys whose text can come from a wider language."""
    for key in reference:
        if key not in messages and key not in inherited:
            yield "locale:missing-key", key, "is missing"
    for key, message in messages.items():
        if key not in reference:
            yield "locale:extra-key", key, "is not in the reference language"
        elif key in inherited and message.source and (message.is_fuzzy or not any(message.forms.values())):
            continue  # to gettext it is not there, so it falls back too
        elif message.is_fuzzy:
            yield "locale:empty", key, "is marked fuzzy, so gettext will not use it"
        elif not message.is_translated:
            yield "locale:empty", key, "is empty"
        else:
            for what in dict.fromkeys(plurals.faults(key, reference[key], message, language)):
                yield "locale:plural", key, what
            yield from _placeholders(key, reference[key], message)


def as_in_reference(reference: Mapping[str, Message], messages: Mapping[str, Message]) -> dict[str, Message]:
    """i18next takes a plain `item` where it finds no `item_one` and `item_other`."""
    renamed = {}
    for key, message in messages.items():
        plural = f"{key}_*"
        stands_in = plural in reference and key not in reference and plural not in messages
        renamed[plural if stands_in else key] = message
    return renamed


def own_faults(reference: Mapping[str, Message], language: str) -> Iterator[Fault]:
    """In gettext the reference language's text is the id, so it needs no translation."""
    written = {
        key: m for key, m in reference.items() if not m.source or (any(m.forms.values()) and not m.is_fuzzy)
    }
    return faults(written, written, language)


def _placeholders(key: str, reference: Message, message: Message) -> Iterator[Fault]:
    written = reference.texts
    wanted, given = _names_in(written.values()), _names_in(message.forms.values())
    # Turkish writes `{n}%` as `%{n}`.
    has_percent_sign = any("%" in text for text in written.values())
    moved = {name for name in wanted if has_percent_sign and f"%{name}" in given}
    wanted = (wanted - moved) | {f"%{name}" for name in moved}

    # An argument that only chooses a word prints nothing, so a language with one word needs no argument.
    printed = {name for text in written.values() for name in placeholders.printed(text)}
    choosing = _names_in(written.values()) - printed

    lost = wanted - given
    # A form such as "one item" may leave out the count, and nothing else.
    needed_by_each_form = wanted - _counts(wanted, list(written.values()))
    # "Nothing was changed" needs no placeholder at all. In gettext, zero is the first of six forms.
    zero = "0" if len(message.forms) == len(CATEGORIES) and message.source else "zero"
    for form, text in message.forms.items():
        if form != zero:
            lost |= needed_by_each_form - placeholders.of(text)
    if not message.is_plural and not reference.is_plural:
        dropped = _always(written[""]) - _always(message.forms[""]) - moved
        lost |= {name for name in dropped if not placeholders.may_be_count(name)}

    lost -= choosing
    if lost:
        yield "locale:placeholder", key, f"lacks {', '.join(sorted(lost))}"
    if given - wanted:
        yield "locale:placeholder", key, f"has {', '.join(sorted(given - wanted))}, which the reference lacks"


def _names_in(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in placeholders.of(text)}


def _counts(names: set[str], forms: list[str]) -> set[str]:
    """Those that a form of the reference leaves out, or else those that look like a count."""
    left_out = {name for text in forms for name in names - placeholders.of(text)}
    return left_out or {name for name in names if placeholders.may_be_count(name) or len(names) == 1}


def _always(text: str) -> set[str]:
    """The placeholders that show whichever branch of an ICU plural is taken, the one for zero aside."""
    names = set(placeholders.of(text))
    for choice in placeholders.choices(text):
        shown = [placeholders.of(t) for form, t in choice.branches.items() if form not in ("=0", "zero")]
        sometimes = {name for each in shown for name in each if any(name not in other for other in shown)}
        names -= sometimes - {f"{{{choice.name}}}"}
    return names
