"""Add the reused tests to pytest's JUnit XML, so that it covers the whole suite."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from gates.engine.reuse.records import Test
from gates.formats.junit import pytest_address
from gates.reports.wording import printable


def add_reused(report: Path, tests: Mapping[str, Test], prefix: str) -> None:
    """If there is no such file, it is made."""
    if report.exists():
        root = ElementTree.parse(report).getroot()
    else:
        root = ElementTree.Element("testsuites", name="pytest tests")
        ElementTree.SubElement(root, "testsuite", name="pytest", errors="0", failures="0")
    suite = next(root.iter("testsuite"))
    for test, recorded in tests.items():
        group, name = pytest_address(printable(test), prefix)
        case = ElementTree.SubElement(
            suite, "testcase", classname=group, name=name, time=f"{recorded.seconds:.3f}"
        )
        ElementTree.SubElement(
            ElementTree.SubElement(case, "properties"), "property", name="reused", value="true"
        )
        if recorded.outcome == "skipped":
            ElementTree.SubElement(case, "skipped", message="skipped, as when it last ran")
    skipped = sum(recorded.outcome == "skipped" for recorded in tests.values())
    for counter, more in (("tests", len(tests)), ("skipped", skipped)):
        suite.set(counter, str(int(suite.get(counter, "0")) + more))
    ElementTree.ElementTree(root).write(report, encoding="utf-8", xml_declaration=True)
