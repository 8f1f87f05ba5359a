"""What a catalog holds."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from gates.errors import GatesError, suggestion
from gates.schema import Before, Duration, Prose, Shape, Texts, key

Stage = Literal["pre-commit", "commit-msg", "pre-push"]
STAGES: tuple[Stage, ...] = get_args(Stage)

# Every value arrives as text, so `false` would otherwise be the question.
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_AS_SWITCH = Before(lambda value: _SWITCH.get(str(value).lower(), value))
Question = Annotated[bool | str, _AS_SWITCH]
Reuse = Annotated[bool | Literal["tests"], _AS_SWITCH]


@dataclass(frozen=True)
class Param(Shape):
    description: Prose = key("What the value is for.", "")
    default: str | None = key("The value when none is set. Without it the parameter is required.", None)
    choices: Texts = key("The values allowed.", ())


@dataclass(frozen=True)
class Ready(Shape):
    url: str | None = key("An address that answers with a status below 400 once the service is ready.", None)
    port: str | None = key("A port on this machine that accepts connections once it is ready.", None)
    log: str | None = key("Text, or a regular expression, that its output shows once it is ready.", None)
    command: str | tuple[str, ...] | None = key("A command that exits with 0 once it is ready.", None)
    timeout: Duration = key("How long to wait.", 60.0)


@dataclass(frozen=True)
class Entry(Shape):
    description: Prose = key("One line, shown in lists.", "")
    run: str | tuple[str, ...] | None = key("A shell script, or a list of exact arguments.", None)
    uses: str | None = key("A built-in or third-party gate to run in place of a command.", None)
    options: dict[str, Any] = key("The options of the gate in `uses`.", {}, name="with")
    needs: Texts = key("Entries that must pass first, and services that must be up.", ())
    files: Texts = key("Globs for `{files}`. In a hook the entry is needed only if one of them changed.", ())
    inputs: Texts | None = key("Globs that narrow the cache key. The default is every file git sees.", None)
    outputs: Texts = key("Globs of the files it makes, which the cache records and restores.", ())
    cache: Reuse = key(
        "Reuse a pass until something that it depends on changes; `tests` does so for each pytest test.",
        False,
    )
    report: Literal["auto"] | None = key(
        "Have each test runner that it starts write a JUnit report, and judge it on those.", None
    )
    env: dict[str, str] = key("Variables to set.", {})
    pass_env: Texts = key(
        "Variables that are always in the cache key, and are sent to a remote box. `*` is a wildcard.", ()
    )
    ignore_env: Texts = key(
        "Variables that may differ between machines that share a pass, unless it names or reads them. "
        "`*` is a wildcard.",
        (),
    )
    params: dict[str, Param] = key("Values given at run time, each used as `{name}`.", {})
    cwd: str = key("The folder to run in, from the catalog's folder.", ".")
    timeout: Duration | None = key("End it and fail after this long.", None)
    hooks: tuple[Stage, ...] = key("The git hooks that run it.", ())
    tags: Texts = key("Labels to select it by, with `-t`.", ())
    fixes: bool = key("It rewrites files, so it runs first and alone.", False)
    locks: Texts = key("Entries that share a lock name never run at the same time.", ())
    confirm: Question = key("It is destructive: ask first. Text replaces the question.", False)
    interactive: bool = key("It needs the terminal, like a REPL, and runs alone.", False)
    git_env: bool = key("It reads the commit's index, so it keeps git's hook variables.", False)
    python: Texts = key("Python versions. It runs once for each, in an environment that Nox builds.", ())
    deps: Texts = key("What to install in that environment, as arguments to `pip install`.", ())
    ready: Ready | None = key("Makes it a service, and says how to tell that it is up.", None)
    disposable: bool = key("A service's data may be seeded and reset, although it is outside `{tmp}`.", False)

    @property
    def words(self) -> str:
        """Its command as one text, to search in."""
        return self.run if isinstance(self.run, str) else " ".join(self.run or ())

    @property
    def is_service(self) -> bool:
        return self.ready is not None

    @property
    def is_group(self) -> bool:
        return self.run is None and self.uses is None


@dataclass(frozen=True)
class CatalogFile(Shape):
    """A project's commands, for nox-gates."""

    version: Literal["1"] = key("The version of the catalog format.", "1")
    layout: dict[str, str] = key("Named paths, each used as `{layout.NAME}`.", {})
    default: Texts = key("The entries that run when none is named.", ())
    commands: dict[str, Entry] = key("The entries, by name.", {})


@dataclass(frozen=True)
class Catalog:
    """A validated catalog. `dataclasses.replace(catalog, root=...)` runs it in another checkout."""

    path: Path
    root: Path
    entries: Mapping[str, Entry]
    layout: Mapping[str, str] = field(default_factory=dict)
    default: tuple[str, ...] = ()
    variants: Mapping[str, str] = field(default_factory=dict)  # `test-3.12` to `test`
    supplied: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # placeholders that gates fill in
    sections: Mapping[str, bytes] = field(default_factory=dict)  # pickled, so that no gate loads unasked
    gate_options: Mapping[str, bytes] = field(default_factory=dict)
    plugins: Mapping[str, str] = field(default_factory=dict)

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise GatesError(f"{self.path.name} has no entry `{name}`; {suggestion(name, self.entries)}")
        return self.entries[name]

    def settings(self, gate: str) -> Any:
        """A gate's validated top-level section, or None if the catalog has none."""
        return pickle.loads(self.sections[gate]) if gate in self.sections else None

    def options(self, name: str) -> Any:
        """An entry's `with`, as its gate's own Shape, or None if the gate has none."""
        return pickle.loads(self.gate_options[name]) if name in self.gate_options else None

    def hooked(self, stage: Stage) -> list[str]:
        """The entries that list this git hook."""
        return [name for name, entry in self.entries.items() if stage in entry.hooks]

    def closure(self, names: Iterable[str]) -> list[str]:
        """The entries and all that they need, prerequisites first."""
        ordered: dict[str, None] = {}
        stack = [(name, False) for name in reversed(list(names))]
        while stack:
            name, expanded = stack.pop()
            if expanded:
                ordered[name] = None
            elif name not in ordered:
                stack += [(name, True), *((need, False) for need in reversed(self.entry(name).needs))]
        return list(ordered)

    def members(self, names: Iterable[str]) -> list[str]:
        """The entries, with each group replaced by what it stands for."""
        found: dict[str, None] = {}
        stack = list(names)[::-1]
        while stack:
            if (name := stack.pop()) not in found:
                found[name] = None
                stack += reversed(self.entry(name).needs) if self.entry(name).is_group else ()
        return [name for name in found if not self.entries[name].is_group]

    def prerequisites(self, name: str) -> list[str]:
        return self.closure(self.entry(name).needs)

    def services_of(self, name: str) -> list[str]:
        return [need for need in self.prerequisites(name) if self.entries[need].is_service]
