"""What a command does, by its program, and what a task is for, by its name.

These tables only sort a project's tasks into `check` and the rest, and `gates init` prints each decision. No
verdict rests on them: a program that they lack is `unknown`, and still runs with its task.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from gates.catalog.discover.model import Command, Kind

PYTHON_RUNNERS = ("pytest", "unittest", "django test")
LOADING_PYTHON = (*PYTHON_RUNNERS, "nose2", "trial", "stestr")
# `report: auto` gets a report from each of these, and the first kinds say enough for a proof.
PROVABLE = (*PYTHON_RUNNERS, "vitest", "jest", "react-scripts test", "mocha", "node --test")
REPORTING = (*PROVABLE, "ava", "tape", "playwright test")
DOCS_BUILDERS = ("sphinx-build", "sphinx", "mkdocs build")
BROWSER_RUNNERS = ("playwright test", "cypress run", "karma", "wdio")

# A formatter rewrites files unless it is given one of the options. The first is the one to add.
CHECK_OPTIONS = {
    "black": ("--check", "--diff"),
    "cargo fmt": ("--check",),
    "deno fmt": ("--check",),
    "docformatter": ("--check",),
    "isort": ("--check-only", "--check", "-c", "--diff"),
    "mdformat": ("--check",),
    "oxfmt": ("--check", "--list-different"),
    "ruff format": ("--check", "--diff"),
}
FIX_OPTIONS = ("--fix", "--apply-unsafe", "--write", "--apply", "--write-changes", "--fix-only", "--in-place")
FORMATTERS = (*CHECK_OPTIONS, "prettier", "biome format", "dprint check", "gofmt")

_TOOLS: dict[Kind, str] = {
    "test": "tap, uvu, jasmine, bun test, deno test, go test, gotestsum, cargo test, cargo nextest, "
    "doctest, bats, borp, " + ", ".join((*LOADING_PYTHON, *REPORTING, *BROWSER_RUNNERS)),
    "check": "ruff check, flake8, pflake8, pyflakes, pycodestyle, pydocstyle, pylint, mypy, pyright, ty, "
    "basedpyright, pyrefly, stubtest, bandit, codespell, typos, cspell, vulture, deptry, interrogate, "
    "check-manifest, validate-pyproject, lint-imports, slotscheck, doc8, sphinx-lint, yamllint, shellcheck, "
    "actionlint, zizmor, djlint, django check, poetry check, eslint, oxlint, xo, standard, jshint, stylelint, "
    "markdownlint, markdownlint-cli2, prettier, biome check, biome ci, biome lint, biome format, dprint check, "
    "tsc, tsgo, vue-tsc, svelte-check, tsd, tstyche, flow, knip, publint, attw, next lint, go vet, gofmt, "
    "golangci-lint, staticcheck, cargo check, cargo clippy, pip-audit, safety, npm audit, pnpm audit, "
    "yarn audit, cargo audit, lychee, govulncheck",
    "fix": "go fmt, dprint fmt, pyupgrade, autoflake, autopep8, pip-compile, " + ", ".join(CHECK_OPTIONS),
    "build": "build, uv build, poetry build, pdm build, hatch build, flit build, twine check, sphinx-build, "
    "sphinx, mkdocs build, vite build, next build, rollup, webpack, esbuild, tsup, tsdown, unbuild, obuild, "
    "go build, cargo build, cargo doc",
    "coverage": "coverage, nyc report, c8 report, c8 check-coverage, nyc check-coverage, diff-cover",
    "setup": "pip, pip3, pipx, pip-sync, venv, virtualenv, uv, poetry, pdm, hatch, flit, npm, pnpm, yarn, bun, "
    "corepack, sudo, apt, apt-get, apk, brew, conda, rustup, pre-commit, playwright, husky",
    "destructive": "twine upload, uv publish, poetry publish, pdm publish, hatch publish, flit publish, "
    "npm publish, pnpm publish, yarn publish, cargo publish, git push, git tag, git commit, git reset, "
    "git clean, gh, docker push, mkdocs gh-deploy, codecov, coveralls, semantic-release, changeset, np",
    "endless": "vite, vite dev, vite preview, next dev, next start, nodemon, django runserver, flask run, "
    "uvicorn, gunicorn, mkdocs serve, sphinx-autobuild, http.server, vitest watch, vitest dev",
    "plumbing": "echo, printf, true, :, set, export, source, ., exit, mkdir, ls, cat, rm, rimraf, shx, del-cli, "
    "cp, mv, sed, touch, pwd, which, tee, fi, done, esac, }, sleep, coverage erase, git config, git fetch",
}
_KINDS = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split(", ")}
_OTHER_NAMES = {
    "py.test": "pytest",
    "_mocha": "mocha",
    "manage.py": "django",
    "django-admin": "django",
    "mypy.stubtest": "stubtest",
}
_WATCHING = ("--watch", "--watchAll", "--ui")

_PART = r"(?:^|[:_./-])(?:%s)(?:$|[:_./-])"
_CHECK_NAME = r"lint|tests?|checks?|types?|type-?check|typing|vet|verify|validate|style"
_USUAL_CHECK_NAME = (
    r"lint|tests?|check|types|type-?check|vet|(format|fmt|prettier)[:_-]check|check[:_-](format|types)"
)
_NAMES: dict[Kind, str] = {
    "destructive": _PART % "clean|distclean|deploy|publish|release|reset|uninstall|upload",
    "endless": r"(?:^|[:_-])(?:dev|start|serve|watch|preview|repl|shell)$",
    "setup": _PART % "install|setup|bootstrap|deps|requirements|sync|venv",
    "fix": r"(?:^|[:_-])(?:fix|update)(?:$|[:_-])|^(?:format|fmt)$",
    "check": _PART % _CHECK_NAME,
    "build": _PART % "build|docs?|package|compile",
}


def identify(words: Sequence[str]) -> tuple[str, Kind, tuple[str, ...]]:
    """The tool, what it does here, and its arguments."""
    program = words[0].rpartition("/")[2].partition("@")[0].partition("==")[0]
    tool, args = _OTHER_NAMES.get(program, program), tuple(words[1:])
    if tool == "ruff" and args[:1] not in (("check",), ("format",)):
        args = ("check", *args)
    if tool in ("node", "tsx") and "--test" in args:
        tool = "node --test"
    elif args and f"{tool} {args[0]}" in _KINDS:
        tool, args = f"{tool} {args[0]}", args[1:]
    return tool, _kind(tool, args), args


def _kind(tool: str, args: tuple[str, ...]) -> Kind:
    kind, options = _KINDS.get(tool, "unknown"), set(args)
    if options & {"--version", "--help"} or (kind in ("setup", "unknown") and args == ("-v",)):
        return "plumbing"
    if options.intersection(_WATCHING):
        return "endless"
    if options.intersection(CHECK_OPTIONS.get(tool, ())) or (
        kind in ("setup", "unknown") and "--check" in options
    ):
        return "check"
    if kind == "check" and (options.intersection(FIX_OPTIONS) or (tool in FORMATTERS and "-w" in options)):
        return "fix"
    if tool == "tsc" and options & {"--outDir", "--emitDeclarationOnly"}:
        return "build"
    if tool == "vitest" and args[:1] == ("bench",):
        return "unknown"
    return kind


def is_online(tool: str) -> bool:
    """Its verdict depends on the network. A hook of pre-commit is known only by its id."""
    return bool(re.search("audit|safety|link|lychee|vuln", tool))


def kind_of_name(name: str) -> Kind:
    return next((kind for kind, pattern in _NAMES.items() if re.search(pattern, name)), "unknown")


def is_usual_check(name: str) -> bool:
    """The names under which projects keep what every change must pass."""
    return bool(re.fullmatch(_USUAL_CHECK_NAME, name))


def as_check(command: Command) -> list[str] | None:
    """The words that make a formatter or a linter check in place of rewriting."""
    args = [word for word in command.args if word not in (*FIX_OPTIONS, "-w", "--unsafe", "--unsafe-fixes")]
    if command.tool in CHECK_OPTIONS:
        return [*command.tool.split(), CHECK_OPTIONS[command.tool][0], *args]
    if command.tool == "prettier":
        return ["prettier", "--check", *(word for word in args if word not in ("-l", "--list-different"))]
    if command.tool == "dprint fmt":
        return ["dprint", "check", *args]
    return [*command.tool.split(), *args] if _KINDS.get(command.tool) == "check" else None
