# Appended to a project's test files. Every Python runner collects a TestCase, whatever names it looks for.
import unittest as _gates_unittest


class GatesCanary(_gates_unittest.TestCase):
    def test_gates_canary(self) -> None:
        self.assertEqual(1, 2, "planted by `gates prove`, and meant to fail")


def test_gates_canary() -> None:
    """pytest runs a function in another way than a TestCase, and either can be disarmed."""
    assert not _gates_unittest, "planted by `gates prove`, and meant to fail"
