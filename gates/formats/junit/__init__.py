"""The one reader of JUnit XML."""

from gates.formats.junit.model import FAILING, Case, Cause, Outcome, Reading, pytest_address
from gates.formats.junit.report import read, summarise

__all__ = ["FAILING", "Case", "Cause", "Outcome", "Reading", "pytest_address", "read", "summarise"]
