"""Entries for Go, Cargo and Make."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from gates.catalog.discover.proposal import Proposal, by_name, text_of


def go(root: Path) -> Iterator[Proposal]:
    if (root / "go.mod").exists():
        yield by_name("go", "vet", "Look for likely mistakes", "go vet ./...")
        yield by_name("go", "test", "Run the tests", "go test ./... {args}")
        yield by_name("go", "build", "Build every package", "go build ./...")
        yield by_name("go", "format", "Format Go", "go fmt ./...")


def cargo(root: Path) -> Iterator[Proposal]:
    if (root / "Cargo.toml").exists():
        yield by_name("cargo", "types", "Check that it compiles", "cargo check --all-targets")
        yield by_name("cargo", "test", "Run the tests", "cargo test {args}")
        yield by_name("cargo", "build", "Build", "cargo build {args}")
        yield by_name("cargo", "format", "Format Rust", "cargo fmt")


def make(root: Path) -> Iterator[Proposal]:
    text = "\n".join(text_of(root / name) for name in ("GNUmakefile", "Makefile", "makefile")).replace(
        "\\\n", " "
    )
    phony = " ".join(re.findall(r"^\.PHONY *:(.*)", text, re.M)).split()
    rules = dict(re.findall(r"^([A-Za-z][\w-]*) *:(?![:=])(.*)", text, re.M))
    for name, rest in rules.items():
        if name in phony or not (root / name).is_file():
            yield by_name("make", name, rest.partition("##")[2].strip() or f"make {name}", f"make {name}")
