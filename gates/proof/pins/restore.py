"""Put a pin's files back as the trusted ref has them. The candidate's edits are overwritten, and shown."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gates.engine.checkouts.snapshots import Blob, Files, Repository, with_files_of
from gates.errors import GatesError, suggestion
from gates.findings import Finding, Result, Verdict
from gates.proof.change.trust import Version
from gates.proof.pins import check, manifest
from gates.proof.pins.manifest import Pin
from gates.repo.digests import differing_keys
from gates.reports.wording import counted


@dataclass(frozen=True)
class Restored:
    base: Version
    candidate: Version
    pin: Pin
    result: Result


def pins_in(repository: Repository, files: Files) -> dict[str, Pin]:
    contents = repository.read(files, filter(manifest.is_pin_file, files))
    folder = repository.root / manifest.FOLDER
    names = sorted({path.partition("/")[2].rpartition(".")[0] for path in contents})
    return {
        name: manifest.parse(folder, name, lambda file: contents.get(f"{manifest.FOLDER}/{file.name}", b""))
        for name in names
    }


def restore(
    repository: Repository, name: str, base: Version, candidate: Version, trusted: Version, accept: bool
) -> Restored:
    pins = pins_in(repository, trusted.files)
    if name not in pins:
        fix = "commit it first, or name the ref that has it with --trusted"
        raise GatesError(f"{trusted.label} has no pin `{name}` ({suggestion(name, pins)}); {fix}")
    proposed = pins_in(repository, candidate.files).get(name)
    is_accepted = accept and proposed is not None and bool(proposed.amendments_since(pins[name]))
    pin, source = (proposed, candidate) if proposed and is_accepted else (pins[name], trusted)
    pinned = {path: source.files[path] for path in pin.digests if path in source.files}
    files = with_files_of(candidate.files, pinned, [*check.in_scope(pin.globs, candidate.files), *pinned])
    unpinned = [
        path for path in check.in_scope(pins[name].globs, base.files) if path not in pins[name].digests
    ]

    faults, unjudged = list(_drift(repository, pin, source)), check.scope_faults(pin, list(source.files))
    shown = [*_overwritten(candidate.files, files), *_amendments(pins[name], proposed, is_accepted)]
    verdict: Verdict = "failed" if faults else "inconclusive" if unjudged else "passed"
    note = f"{counted(len(pinned), 'file')} from {source.label}"
    return Restored(
        replace(base, files=with_files_of(base.files, {}, [path for path in unpinned if path not in pinned])),
        replace(candidate, files=files),
        pin,
        Result(f"pin {name}", verdict, (*faults, *unjudged, *shown), note=note),
    )


def edited(repository: Repository, trusted: Version, candidate: Version, accept: bool) -> list[str]:
    """The files of any trusted pin that the candidate changed, without an accepted amendment."""
    changed = set(differing_keys(trusted.files, candidate.files))
    proposed = pins_in(repository, candidate.files) if accept else {}
    paths = []
    for name, pin in pins_in(repository, trusted.files).items():
        amendments = proposed.get(name, pin).amendments_since(pin)
        amended = {
            path for amendment in amendments for listed in amendment.changes.values() for path in listed
        }
        paths += sorted(changed.intersection(pin.digests) - amended)
    return paths


def _drift(repository: Repository, pin: Pin, source: Version) -> Iterator[Finding]:
    contents = repository.read(source.files, pin.digests)
    for path, digest in pin.digests.items():
        if path not in contents:
            yield Finding("pin:missing", f"pinned, but not in {source.label}; amend the pin there", path=path)
        elif _holds_content(source.files[path], contents[path]) and not check.has_digest(
            contents[path], digest
        ):
            yield Finding(
                "pin:changed", f"differs from its pin in {source.label}; amend the pin there", path=path
            )


def _holds_content(blob: Blob, content: bytes) -> bool:
    """Not so for a link, or for a pointer of Git LFS."""
    return blob.mode.startswith("100") and not content.startswith(b"version https://git-lfs")


def _overwritten(written: Files, restored: Files) -> Iterator[Finding]:
    for path in differing_keys(written, restored):
        if path not in restored:
            yield Finding("pin:unlisted", "not pinned, so it was removed for this proof", "medium", path)
        elif path not in written:
            yield Finding("pin:missing", "the candidate lacks it, so it was put back", "medium", path)
        else:
            yield Finding("pin:changed", "the candidate's version was overwritten", "medium", path)


def _amendments(trusted: Pin, proposed: Pin | None, is_accepted: bool) -> Iterator[Finding]:
    place = f"{manifest.FOLDER}/{trusted.name}"
    new = proposed.amendments_since(trusted) if proposed else []
    for amendment in new:
        owner = "" if trusted.allows(amendment) else f"; the owners are {', '.join(trusted.owners)}"
        effect = "accepted" if is_accepted else "it counts only with --accept-amendments"
        rule = "pin:foreign-amendment" if owner else "pin:amended"
        yield Finding(rule, f"amended by {amendment}{owner}; {effect}", "medium", f"{place}.amendments")
    if proposed != trusted and not new:
        yield Finding(
            "pin:amended", "edited with no amendment, which never counts", "medium", f"{place}.sha256"
        )
    elif proposed and (dropped := [glob for glob in trusted.globs if glob not in proposed.globs]):
        yield Finding("pin:amended", f"the scope loses {', '.join(dropped)}", "medium", f"{place}.globs")
