"""Find the kinds of file that lie beside pinned ones and that no pin covers."""

from __future__ import annotations

import posixpath
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from gates.findings import Finding, Report, finding_id, judged
from gates.proof.pins import check, manifest
from gates.proof.pins.manifest import Pin
from gates.repo import globs
from gates.repo.tree import Tree
from gates.reports.wording import some


def gaps(root: Path) -> Report:
    began = time.monotonic()
    pins = manifest.load_all(root / manifest.FOLDER)
    if not any(pin.globs for pin in pins):
        return Report("gaps", (check.nothing_pinned(),))
    findings = tuple(_gaps(pins, check.visible(Tree(root, "."))))
    return Report("gaps", (judged("gaps", findings),), time.monotonic() - began)


def _gaps(pins: Sequence[Pin], paths: Sequence[str]) -> Iterator[Finding]:
    covered = {path for pin in pins for path in pin.digests}
    missed = defaultdict(list)
    for path in sorted({path for pin in pins for path in check.in_scope(_reach(pin), paths)} - covered):
        folder, name = posixpath.split(path)
        missed[folder or ".", posixpath.splitext(name)[1] or "(no extension)"].append(name)
    for (folder, extension), names in missed.items():
        listed = some(names, 3)
        yield Finding(
            "pin:extension-gap",
            f"no pin covers these {extension} files: {listed}; add a glob, or exclude them with `!`",
            path=folder,
            context={"extension": extension, "files": names},
            id=finding_id("pin:extension-gap", folder, extension),
        )


def _reach(pin: Pin) -> list[str]:
    """Every file in the folders that its wildcards name. A glob with no folder of its own names none."""
    scoped = [glob for glob in globs.including(pin.globs) if not globs.is_literal(glob) and globs.base(glob)]
    wide = [glob if glob.endswith("**") else f"{glob.rpartition('/')[0]}/*" for glob in scoped]
    return [*wide, *(glob for glob in pin.globs if glob.startswith("!"))] if wide else []
