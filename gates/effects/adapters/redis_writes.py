"""The writes to a Redis database, read from MONITOR: keyspace events would lack their values."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import redis

from gates.effects.adapters import Adapter, Inconclusive, Place, Record, Unsupported
from gates.effects.adapters.records import decoded
from gates.effects.model import Pattern

_LINE = re.compile(rb"\S+ \[(\d+) (\S+)\] (.*)", re.S)
_ARGUMENT = re.compile(rb'"((?:[^"\\]|\\.)*)"', re.S)
_MESSAGES = ("PUBLISH", "SPUBLISH")
_WHOLE = ("FLUSHALL", "FLUSHDB", "SWAPDB")
_READERS = {b"hash": "HGETALL", b"set": "SMEMBERS", b"list": "LRANGE 0 -1", b"zset": "ZRANGE 0 -1"}
_PARTS = {"SET": ("value",), "SETNX": ("value",), "SETEX": ("seconds", "value"), "PUBLISH": ("message",)}


class RedisWrites(Adapter):
    _client: Any = None
    _monitor: Any = None
    _lost = ""

    def open(self, place: Place) -> None:
        try:
            pool: Any = redis.ConnectionPool.from_url(place.address, socket_timeout=10, protocol=2)
        except ValueError as error:
            raise Inconclusive(str(error)) from None
        self._number, self._touched = int(pool.connection_kwargs.get("db") or 0), set[bytes]()
        self._whole, self._writes, self._unseen = False, dict[str, bool](), list[list[bytes]]()
        self._pending: list[Record] = []
        with self._connected():
            # Bare connections: the client class would reconnect in silence, and hide a gap.
            self._client, self._monitor = pool.make_connection(), pool.make_connection()
            self._first = {key: self._dump(key) for key in self._keys()} if place.disposable else {}
            self._monitor.send_command("MONITOR")
            self._monitor.read_response()

    def drain(self) -> list[Record]:
        records, self._pending, mark = self._pending, [], os.urandom(8).hex().encode()
        with self._connected():
            self._ask("ECHO", mark)
            while not (line := self._monitor.read_response()).endswith(b'"ECHO" "%s"' % mark):
                if not (parts := _LINE.fullmatch(line)):
                    raise Inconclusive(f"MONITOR sent {line[:80]!r}, which is no command")
                words = [codecs.escape_decode(word)[0] for word in _ARGUMENT.findall(parts[3])]
                name = words[0].decode(errors="replace").upper()
                here = int(parts[1]) == self._number or name in (*_MESSAGES, "FLUSHALL", "SWAPDB")
                if here and self._is_write(name, words):
                    if words in self._unseen:
                        self._unseen.remove(words)
                    else:
                        self._touch(name, words)
                        records.append(_record(name, [word.decode(errors="replace") for word in words[1:]]))
        return records

    def reset(self) -> bool:
        self._pending = self.drain()
        with self._connected():
            for key in {*self._keys(), *self._first} if self._whole else self._touched:
                self._write(b"DEL", key)
                if (saved := self._first.get(key)) and saved[1]:
                    self._write(b"RESTORE", key, b"%d" % max(saved[0], 0), saved[1])
        self._whole, self._touched = False, set()
        return True

    def close(self) -> None:
        for connection in filter(None, (self._monitor, self._client)):
            connection.disconnect()

    def seed(self, type: str | None, values: Mapping[str, Any]) -> None:
        if "key" not in values or not values.keys() & {"value", "fields"}:
            raise Unsupported("a `seed` for Redis is { key: ..., value: ... } or { key: ..., fields: {...} }")
        if not isinstance(values.get("fields", {}), dict) or not (values.get("fields") or "value" in values):
            raise Unsupported("the `fields` of a `seed` for Redis are a block with at least one key")
        pairs = [word for pair in values.get("fields", {}).items() for word in pair]
        self._send(*(("HSET", values["key"], *pairs) if pairs else ("SET", values["key"], values["value"])))

    def deliver(self, type: str, values: Mapping[str, Any]) -> None:
        if not self._send("PUBLISH", type, dict(values)):
            raise Inconclusive(f"nothing subscribes to the channel {type}, so the app did not get the event")

    def stored(self, wanted: Sequence[Pattern]) -> list[Record]:
        named = [p.values.get("key") if isinstance(p.values, dict) else None for p in wanted]
        aliases = tuple(pattern.type for pattern in wanted if pattern.type)
        are_literal = all(isinstance(key, str) for key in named)
        with self._connected():
            keys = {str(key).encode() for key in named} if are_literal else self._keys()
            found = [(key, self._read(key)) for key in sorted(keys)]
        return [
            Record("KEY", it, {"key": key.decode(errors="replace")}, {}, aliases) for key, it in found if it
        ]

    def _read(self, key: bytes) -> dict[str, Any]:
        kind = self._ask("TYPE", key)
        if kind == b"string":
            return {"value": self._ask("GET", key).decode(errors="replace")}
        if kind not in _READERS:
            return {} if kind == b"none" else {"kind": kind.decode()}
        name, *bounds = _READERS[kind].split()
        items = [item.decode(errors="replace") for item in self._ask(name, key, *bounds)]
        if kind == b"hash":
            return {"fields": dict(zip(items[::2], items[1::2], strict=True))}
        return {"value": sorted(items) if kind == b"set" else items}

    def _send(self, *command: Any) -> Any:
        words = [(word if isinstance(word, str) else json.dumps(word)).encode() for word in command]
        with self._connected():
            self._touch(words[0].decode(), words)
            return self._write(*words)

    def _write(self, *words: bytes) -> Any:
        self._unseen.append(list(words))
        return self._ask(*words)

    def _is_write(self, name: str, words: list[bytes]) -> bool:
        """The server says which commands write. For XGROUP and its like, that depends on the second word."""
        full = f"{name}|{words[1].decode(errors='replace')}" if name in ("XGROUP", "FUNCTION") else name
        if full not in self._writes:
            infos = self._ask("COMMAND", "INFO", name, full)
            self._writes[full] = name in _MESSAGES or any(info and b"write" in info[2] for info in infos)
        return self._writes[full]

    def _touch(self, name: str, words: list[bytes]) -> None:
        self._whole = self._whole or name in _WHOLE
        with contextlib.suppress(redis.ResponseError):  # it has no keys
            self._touched.update(self._ask("COMMAND", "GETKEYS", *words))

    def _keys(self) -> list[bytes]:
        return list(self._ask("KEYS", "*"))

    def _dump(self, key: bytes) -> tuple[int, bytes | None]:
        return self._ask("PTTL", key), self._ask("DUMP", key)

    def _ask(self, *command: Any) -> Any:
        self._client.send_command(*command)
        return self._client.read_response()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        if self._lost:
            raise Inconclusive(self._lost)
        try:
            yield
        except redis.RedisError as error:
            self._lost = f"Redis: {error}"
            raise Inconclusive(self._lost) from None


def _record(name: str, args: list[str]) -> Record:
    about = {"channel" if name in _MESSAGES else "key": args[0]} if args and name not in _WHOLE else {}
    rest = args[len(about) :]
    fields: dict[str, Any] = dict(zip(_PARTS.get(name, ()), rest, strict=False))
    if name in ("HSET", "HMSET") or (name == "XADD" and "*" in rest):
        pairs = rest[rest.index("*") + 1 :] if name == "XADD" else rest
        fields = {"fields": dict(zip(pairs[::2], pairs[1::2], strict=False))}
    if name in _MESSAGES and isinstance(message := decoded(rest[0]), dict):
        return Record(name, message, about, {"args": rest, "message": rest[0]}, (args[0],))
    return Record(name, fields or {"args": rest}, about, {"args": rest})
