"""Decide which tasks make up `check` and each git hook, so that no check is lost and none runs twice."""

from __future__ import annotations

from gates.catalog.discover.choosing import arranging, hooks, inferring, main_tests, own_checks
from gates.catalog.discover.choosing.choice import Choice
from gates.catalog.discover.reading import Reader
from gates.catalog.discover.survey import Survey


def choose(survey: Survey) -> Choice:
    choice = Choice(survey, Reader(survey.root, survey.tasks), list(survey.tasks))
    own_checks.add(choice)
    inferring.add_configured_tools(choice)
    inferring.add_format_checks(choice)
    main_tests.add(choice)
    arranging.fill_check(choice)
    arranging.order_builds(choice)
    hooks.fill(choice)
    return choice
