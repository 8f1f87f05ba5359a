"""The files in a folder, compared from one look to the next."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gates.effects.adapters import Adapter, Inconclusive, Place, Record, Unsupported
from gates.effects.adapters.records import decoded, encoded
from gates.effects.model import Pattern
from gates.engine.platforms import Deletions
from gates.repo.digests import differing_keys
from gates.repo.stamps import CHANGED, Stamp, is_settled


@dataclass(frozen=True)
class _File:
    stamp: Stamp
    content: bytes  # of a link, its target
    mode: int
    is_link: bool


class Folder(Adapter):
    _deletions: Deletions | None = None

    def open(self, place: Place) -> None:
        self._root, self._files, self._looked = place.root / place.address, dict[str, _File](), 0
        self._may_be_missing, self._pending = place.temporary, list[Record]()
        self._deletions, self._removed = Deletions(self._root), set[str]()
        self._first = self._files = self._look()
        self._times = self._folder_times()
        self._folders = {folder for folder, _, _ in os.walk(self._root)}
        self._has_existed = self._root.is_dir()

    def drain(self) -> list[Record]:
        assert self._deletions
        files_before, times_before = self._files, self._times
        self._files = self._look()
        self._times = self._folder_times()
        short_lived = sorted(self._deletions.taken() - {*files_before, *self._files, *self._removed})
        records, self._pending, self._removed = self._pending, [], set()

        changed = differing_keys(files_before, self._files)
        for path in changed:
            if path in self._files:
                records.append(_record("FILE_WRITTEN", path, self._files[path]))
            else:
                records.append(Record("FILE_DELETED", {"path": path}))
        for path in short_lived:
            records += [Record("FILE_WRITTEN", {"path": path}), Record("FILE_DELETED", {"path": path})]

        # Where deletions are not reported, a file that came and went leaves only the time of its folder.
        touched = {folder for folder in self._times if self._times[folder] != times_before.get(folder)}
        explained = {
            str(folder) for path in (*changed, *short_lived, *touched) for folder in Path(path).parents
        }
        records += [Record("FOLDER_CHANGED", {"path": folder}) for folder in sorted(touched - explained)]
        self._has_existed |= bool(records)
        return records

    def has_existed(self) -> bool:
        return self._has_existed

    def reset(self) -> bool:
        self._pending, now = self.drain(), self._files
        for path, file in now.items():
            if self._first.get(path) != file:
                self._removed.add(path)
                (self._root / path).unlink()
        for folder, _, _ in os.walk(self._root, topdown=False):
            if folder not in self._folders and folder != str(self._root) and not os.listdir(folder):
                os.rmdir(folder)
        for path, file in self._first.items():
            if now.get(path) != file:
                (target := self._root / path).parent.mkdir(parents=True, exist_ok=True)
                if file.is_link:
                    target.symlink_to(os.fsdecode(file.content))
                else:
                    target.write_bytes(file.content)
                    target.chmod(file.mode)
        self._first = self._files = {path: file for path, file in self._look().items() if path in self._first}
        self._times = self._folder_times()
        return True

    def close(self) -> None:
        if self._deletions:
            self._deletions.close()

    def seed(self, type: str | None, values: Mapping[str, Any]) -> None:
        fields = dict(values)
        target = (self._root / str(fields.pop("path", ""))).resolve()
        if self._root.resolve() not in target.parents:
            raise Unsupported("a seeded file needs a `path` inside the folder")
        earlier, name = self.drain(), str(target.relative_to(self._root.resolve()))
        has_existed = self._has_existed  # a seed would make a mistyped folder too
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(str(encoded(fields.get("text", fields))), encoding="utf-8")
        self._pending = earlier + [record for record in self.drain() if record.details.get("path") != name]
        self._has_existed = has_existed

    def stored(self, wanted: Sequence[Pattern]) -> list[Record]:
        aliases = tuple(pattern.type for pattern in wanted if pattern.type)
        return [_record("FILE", path, file, aliases) for path, file in sorted(self._look().items())]

    def _folder_times(self) -> dict[str, int]:
        times = {
            os.path.relpath(path, self._root): os.stat(path).st_mtime_ns for path, _, _ in os.walk(self._root)
        }
        if self._deletions:
            self._deletions.watch(times)
        return times

    def _look(self) -> dict[str, _File]:
        if not self._root.is_dir():
            if self._may_be_missing and not self._root.exists():
                return {}
            raise Inconclusive(f"{self._root} is not a folder; create it, or correct `files`")
        earlier, self._looked, found = self._looked, time.time_ns(), {}
        for folder, folders, names in os.walk(self._root, onerror=_raise):
            for path in (Path(folder, name) for name in (*names, *folders)):
                if path.is_symlink() or path.is_file():
                    name = str(path.relative_to(self._root))
                    found[name] = _read(path, self._files.get(name), earlier)
        return found


def _read(path: Path, known: _File | None, known_at: int) -> _File:
    status, is_link = path.lstat(), path.is_symlink()
    stamp = (status.st_mode, status.st_ctime_ns, status.st_size, status.st_ino)
    if known and known.stamp == stamp and is_settled(stamp[CHANGED], known_at):
        return known
    content = os.fsencode(os.readlink(path)) if is_link else path.read_bytes()
    return _File(stamp, content, status.st_mode, is_link)


def _raise(error: OSError) -> None:
    raise error


def _record(type: str, path: str, file: _File, aliases: tuple[str, ...] = ()) -> Record:
    text = file.content.decode(errors="replace")
    fields = data if isinstance(data := decoded(file.content), dict) else {"text": text}
    details = {"path": path, "text": text, "size": len(file.content)}
    return Record(type, {"path": path, **fields}, {}, details, aliases)
