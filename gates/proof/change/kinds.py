"""The files that hold no logic of the product's, by their names."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from gates.repo import globs
from gates.repo.catalog_file import CATALOGS

DOCS = (
    "**/*.{md,markdown,rst,adoc}",
    "{doc,docs,changelog.d,.changeset}/**",
    "{README,LICEN[CS]E,COPYING,NOTICE,AUTHORS,CHANGE,HISTORY,NEWS,CONTRIBUT}*",
)
AROUND_THE_CODE = (
    *CATALOGS,
    "proof.yaml",
    "**/{.gitignore,.editorconfig,.mailmap,CODEOWNERS,.pre-commit-config.yaml,.readthedocs.y*ml}",
    "{.github,.circleci,.ci,.vscode}/**",
    ".gitlab-ci.yml",
    "**/*.egg-info/**",
)
LOCK_FILES = ("**/{*.lock,*.lockb,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,pylock*.toml,go.sum}",)
# Green tests are all that these need. One that makes the runner drop a test is caught by that test's absence.
VERSIONS_AND_TOOLS = (
    *LOCK_FILES,
    "**/{pyproject.toml,setup.cfg,MANIFEST.in,Pipfile,environment.y*ml,py.typed,*.pyi,*.d.ts,*.d.[cm]ts}",
    "**/{*requirements*.txt,*requirements*.in,constraints*.txt,requirements/*.txt,requirements/*.in}",
    "**/{package.json,pnpm-workspace.yaml,tsconfig*.json,jsconfig.json,jsr.json,deno.json*,biome.json*}",
    "**/{tox,pytest,mypy,ruff,uv,hatch,poetry}.{ini,toml}",
    "**/{eslint,prettier,stylelint,commitlint,lint-staged,babel,postcss,tailwind}.config.*",
    "**/{vitest,jest,playwright,cypress,ava,karma,stryker}.{config,workspace,conf}.*",
    "**/{vite,rollup,rolldown,webpack,esbuild,tsup,tsdown,build}.config.*",
    "**/.{eslint,prettier,stylelint,babel,mocha,nyc,swc,npm,nvm,yarn,browserslist}{rc,ignore}*",
    "{setup.py,noxfile.py,Makefile,justfile,VERSION,VERSION.txt,version.txt,CITATION.cff,pyrightconfig.json}",
    "{renovate.json*,codecov.y*ml,mkdocs.y*ml,lerna.json,nx.json,turbo.json,knip.json*,typedoc.json}",
    "{.*,.*/**}",  # at the top, a hidden file or folder is some tool's
    "!.env*",
    "{example,examples,benchmark,benchmarks,playground}/**",
    "**/*.{bench,benchmark,stories}.*",
)
# Under --pr, no test has to miss these.
ASSETS = ("**/*.{css,scss,less,svg,png,jpg,jpeg,gif,webp,avif,ico,woff,woff2,ttf,otf,po,pot}",)

_TEST_FILE = re.compile(
    r"(?:^|/)(?:test_[^/]*\.py|[^/]*_test\.(?:py|go)|[^/]*[.-](?:test|spec)\.[cm]?[jt]sx?|[^/]*_spec\.rb"
    r"|[^/]*Tests?\.(?:java|kt|php))$"
)


def is_no_product(path: str) -> bool:
    return any(matches(path) for matches in _no_product_matchers())


@functools.cache
def _no_product_matchers() -> list[Callable[[str], object]]:
    return [globs.matcher([*DOCS, *AROUND_THE_CODE]), globs.matcher(VERSIONS_AND_TOOLS)]


def is_test_file(path: str) -> bool:
    """Its name says that it holds tests, and not fixtures or helpers."""
    return bool(_TEST_FILE.search(path))
