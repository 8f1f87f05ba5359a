"""Put a GitLab job together in GitLab's order: includes, `extends`, `!reference`, then `default`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar, cast

from gates.errors import InputError, suggestion
from gates.formats import yamlfile
from gates.formats.yamlfile import Document, Map, Plain
from gates.repo import globs
from gates.repo.tree import on_disk

from .source import Source

T = TypeVar("T")

_GLOBAL = ("image", "services", "before_script", "after_script", "cache")
_NULL = ("null", "Null", "NULL", "~")
_MAX_DEPTH = 11  # of `extends` and of `!reference`, as in GitLab


class Pipeline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._files: dict[int, Path] = {}  # by the identity of a key's marks, which merging keeps
        self._seen: dict[Path, Document] = {}  # which also keeps those identities alive
        self._extended: dict[str, Any] = {}
        self._size = 0
        self.data = self._with_includes(source.document)

    def job(self) -> Map:
        name = self.source.job
        if not isinstance(self.data.get(name), dict):
            jobs = [
                key
                for key, value in self.data.items()
                if isinstance(value, dict) and {"script", "extends"} & set(value)
            ]
            raise self.source.document.error((), f"there is no job `{name}`; {suggestion(name, jobs)}")
        job = self._as_mapping(self._resolved(self._with_parents(name, ()), self.data, name), self.data, name)
        job = _only(job, [key for key, value in job.items() if value is not None])  # `null` undoes `extends`
        default = _merged(_only(self.data, _GLOBAL), self.section("default"))
        wanted = inherited(default, self.mapping(job, "inherit"), "default")
        return _merged(_only(default, [key for key in wanted if key not in job]), job)

    def section(self, name: str) -> Map:
        return self._as_mapping(self._resolved(self.data.get(name), self.data, name), self.data, name)

    def mapping(self, owner: Map, key: str) -> Map:
        return self._as_mapping(owner.get(key), owner, key)

    def _as_mapping(self, value: Any, owner: Map, key: str) -> Map:
        if value is not None and not isinstance(value, Map):
            raise self.error(owner, key, f"`{key}` takes a mapping of `key: value`")
        return value or _only(None, ())

    def error(self, node: Any, key: str, message: str) -> InputError:
        return self.source.error(node, key, message, self._file(node, key))

    def reject(self, node: Any, key: str, message: str) -> None:
        self.source.reject(node, key, message, self._file(node, key))

    def refuse(self, node: Any, key: str, why: str, name: str = "") -> None:
        self.source.refuse(name or key, node, key, why, self._file(node, key))

    def _file(self, node: Any, key: str) -> Path | None:
        return self._files.get(id(getattr(node, "marks", {}).get(key)))

    def _with_includes(self, document: Document) -> Map:
        self._seen[document.path.resolve()] = document
        if not isinstance(document.data, Map):
            raise document.error((), "a CI file is a mapping that holds jobs")
        self._remember(document.data, document.path)
        data, merged = document.data, _only(None, ())
        for include in as_list(data.get("include")):
            for path in self._included(data, include):
                if path.resolve() not in self._seen:
                    merged = _merged(merged, self._with_includes(yamlfile.load(path, tags=["!reference"])))
        return _merged(merged, data)

    def _included(self, data: Map, include: Any) -> list[Path]:
        if isinstance(include, str):
            include = {"remote" if "://" in include else "local": include}
        if not isinstance(include, dict):
            raise self.error(data, "include", "`include` takes paths, or mappings with `local`")
        for key in sorted(set(include) - {"local"}):
            self.refuse(data, "include", "only plain local includes are read", f"include:{key}")
        if not isinstance(local := include.get("local"), str):
            return []
        pattern = local.lstrip("/").replace("**.", "**/*.")
        found = [pattern] if globs.is_literal(pattern) else on_disk(self.source.top, [pattern])
        if ".." in pattern.split("/") or not all((self.source.top / path).is_file() for path in found):
            raise self.error(data, "include", f"the included file `{local}` is not in the repository")
        return [self.source.top / path for path in found]

    def _remember(self, node: Any, path: Path) -> None:
        """Note the file of each key, and read `null` as YAML does."""
        if isinstance(node, Map):
            self._files.update(dict.fromkeys(map(id, node.marks.values()), path))
            node.update(
                {key: None for key, value in node.items() if isinstance(value, Plain) and value in _NULL}
            )
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            self._remember(child, path)

    def _with_parents(self, name: str, children: tuple[str, ...]) -> Any:
        own = self.data[name]
        if name not in self._extended:
            merged = None
            for parent in as_list(own.get("extends")) if isinstance(own, dict) else ():
                if not isinstance(parent, str) or not isinstance(self.data.get(parent), dict):
                    fix = suggestion(str(parent), self.data)
                    raise self.error(
                        own, "extends", f"`{name}` extends `{parent}`, which is not defined; {fix}"
                    )
                if parent in (*children, name) or len(children) > _MAX_DEPTH:
                    raise self.error(
                        own, "extends", f"`extends` goes round in a circle at `{parent}`; remove it"
                    )
                merged = _merged(merged, self._with_parents(parent, (*children, name)))
            self._extended[name] = _merged(merged, own)
        return self._extended[name]

    def _resolved(self, value: Any, owner: Any, key: str, depth: int = 0) -> Any:
        """`value` is, or lies in, `owner[key]`."""
        self._size += 1
        if depth > _MAX_DEPTH or self._size > yamlfile.MAX_NODES:
            raise self.error(
                owner, key, "`!reference` goes round in a circle, or grows too large; flatten it"
            )
        if getattr(value, "tag", None) == "!reference":
            found = self.data
            for number, step in enumerate(value or [None]):
                if not isinstance(found, dict) or not isinstance(step, str) or step not in found:
                    raise self.error(owner, key, f"`!reference` finds no `{step}`; check the names in it")
                found = found[step] if number else self._with_parents(step, ())
            return self._resolved(found, owner, key, depth + 1)
        if isinstance(value, Map):
            copy = _only(value, value)
            copy.update({name: self._resolved(item, value, name, depth) for name, item in value.items()})
            return copy
        return (
            [self._resolved(item, owner, key, depth) for item in value] if isinstance(value, list) else value
        )


def as_list(value: Any) -> list[Any]:
    """Nested lists are flattened, as anchors and references make them."""
    if isinstance(value, list):
        return [leaf for item in value for leaf in as_list(item)]
    return [] if value is None else [value]


def inherited(offered: Map, inherit: Map, kind: str) -> list[str]:
    choice = inherit.get(kind)
    return [key for key in offered if (key in choice if isinstance(choice, list) else not is_off(choice))]


def is_off(value: Any) -> bool:
    """GitLab reads YAML 1.1."""
    return str(value).lower() in ("false", "no", "off")


def _only(node: Any, keys: Any) -> Map:
    chosen = Map((key, node[key]) for key in keys if key in node)
    chosen.marks = {key: node.marks[key] for key in chosen}
    return chosen


def _merged(base: Any, over: T) -> T:
    """Mappings merge, and anything else replaces."""
    if not (isinstance(base, Map) and isinstance(over, Map)):
        return over
    merged = Map({**base, **{key: _merged(base.get(key), value) for key, value in over.items()}})
    merged.marks = {**base.marks, **over.marks}
    return cast(T, merged)
