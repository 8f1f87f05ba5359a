"""The pure decisions, without processes."""

import pytest

from gates.formats.junit import Case
from gates.proof.verdicts.red import ProjectFiles, why_not_red

SOURCES = ProjectFiles(["src/calc.py", "tests/test_calc.py", "tests/helpers.py"], ["tests/**"])


@pytest.mark.parametrize(
    ("cause", "frame", "lenient", "strict"),
    [
        ("exception", "src/calc.py", True, False),
        ("exception", "../src/calc.py", True, False),
        ("exception", "tests/test_calc.py", False, False),
        ("exception", "/elsewhere/calc.py", False, False),
        ("exception", "tests/helpers.py src/calc.py tests/test_calc.py", True, False),
        ("exception", "tests/test_calc.py src/calc.py", False, False),
        ("invariant", "src/calc.py", True, False),
        ("invariant", "tests/helpers.py", True, True),
        *(
            (cause, "src/calc.py", False, False)
            for cause in ("missing-name", "fixture", "load", "timeout", "unknown")
        ),
    ],
)
def test_what_is_red(cause, frame, lenient, strict):
    case = Case("a", "error", cause=cause, frames=tuple(frame.split()))
    assert (not why_not_red(case, SOURCES), not why_not_red(case, SOURCES, strict=True)) == (lenient, strict)
