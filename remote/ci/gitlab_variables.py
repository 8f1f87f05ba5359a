"""The variables of a GitLab job."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from gates.formats.yamlfile import Map

from .gitlab_merge import Pipeline, inherited, is_off
from .model import WORKSPACE, is_variable, words
from .source import Source

_VARIABLE = re.compile(r"\$\$|\$(\w+)|\$\{(\w+)\}", re.ASCII)


def _project(source: Source) -> dict[str, str]:
    if not source.origin:
        return {}
    host, path = source.origin
    namespace, _, name = path.rpartition("/")
    parts = {"PATH": path, "NAMESPACE": namespace, "NAME": name, "URL": f"https://{host}/{path}"}
    server = {"CI_SERVER_HOST": host, "CI_SERVER_URL": f"https://{host}"}
    return server | {f"CI_PROJECT_{part}": value for part, value in parts.items()}


class Variables:
    """From weakest to strongest: GitLab's own, the file's, the job's, its cell's, and the catalog's."""

    def __init__(self, pipeline: Pipeline, job: Map, cell: Mapping[str, str]) -> None:
        self._pipeline, source = pipeline, pipeline.source
        sha, branch = source.commit
        self._literal = {
            "CI": "true",
            "GITLAB_CI": "true",
            "CI_PROJECT_DIR": WORKSPACE,
            "CI_PROJECT_NAME": source.top.name,
            "CI_JOB_NAME": source.job,
            "CI_NODE_TOTAL": "1",
            "CI_SERVER": "yes",
            "CI_JOB_STAGE": str(job.get("stage") or "test"),
            "CI_COMMIT_SHA": sha,
            "CI_COMMIT_SHORT_SHA": sha[:8],
            "CI_COMMIT_REF_NAME": branch,
            "CI_COMMIT_BRANCH": branch,
            **_project(source),
            "CI_COMMIT_REF_SLUG": re.sub("[^a-z0-9]", "-", branch.lower())[:63].strip("-"),
        }
        self._written: dict[str, tuple[str, Map]] = {}
        shared, own = pipeline.section("variables"), pipeline.mapping(job, "variables")
        wanted = inherited(shared, pipeline.mapping(job, "inherit"), "variables")
        for name, owner in {**dict.fromkeys(wanted, shared), **dict.fromkeys(own, own)}.items():
            details = owner[name] if isinstance(owner[name], dict) else {"value": owner[name]}
            value = details.get("value") or ""
            if not isinstance(value, str) or not is_variable(name):
                pipeline.reject(
                    owner, name, f"`{name}` is no variable that a shell can hold; write `NAME: text`"
                )
            elif name not in source.given and name not in cell:
                text = value.replace("$", "$$") if is_off(details.get("expand")) else value
                self._written[name] = text, owner
        self._literal |= {**cell, **source.given}

    def words(self) -> dict[str, str]:
        written = {
            name: self._pieces(f"${name}", owner, name, ()) for name, (_, owner) in self._written.items()
        }
        return words(self._literal) | {
            name: "".join(f'"${{{piece}-}}"' if on_box else shlex.quote(piece) for piece, on_box in pieces)
            for name, pieces in written.items()
        }

    def text(self, text: str, owner: Map, key: str, *, in_glob: bool = False) -> str:
        """For a place that no shell reads, where every variable must be known now. In a glob, `*` will do."""
        pieces = self._pieces(text, owner, key, ())
        for name in (piece for piece, on_box in pieces if on_box and not in_glob):
            self._pipeline.reject(
                owner, key, f"`${name}` has no value; add it to `env` or `pass_env` under `ci`"
            )
        return "".join("*" if on_box else piece for piece, on_box in pieces)

    def require(self, text: str, owner: Map, key: str, but: str = "") -> None:
        """A variable of GitLab's that we lack would silently be empty. `but` may set it."""
        for name in (match[1] or match[2] or "" for match in _VARIABLE.finditer(text)):
            known = (
                name in self._literal or name in self._written or name == "CI_JOB_STATUS" or f"{name}=" in but
            )
            if name.startswith(("CI_", "GITLAB_")) and not known:
                why = "only GitLab knows it, unless you give it in `env` or `pass_env`"
                self._pipeline.refuse(owner, key, why, name)

    def _pieces(self, text: str, owner: Map, key: str, within: tuple[str, ...]) -> list[tuple[str, bool]]:
        """Each piece is plain text, or the name of a variable that only the box knows, such as PATH."""
        self.require(text, owner, key)
        pieces, start = [], 0
        for match in _VARIABLE.finditer(text):
            name = match[1] or match[2]
            pieces.append((text[start : match.start()], False))
            if not name:  # `$$`
                pieces.append(("$", False))
            elif name in self._written and name not in within:
                pieces += self._pieces(*self._written[name], name, (*within, name))
            elif name in self._literal:
                pieces.append((self._literal[name], False))
            else:
                pieces.append((name, True))
            if len(pieces) > 10_000:
                raise self._pipeline.error(
                    owner, key, f"`{key}` grows too large when it is expanded; flatten it"
                )
            start = match.end()
        return [piece for piece in (*pieces, (text[start:], False)) if piece[0]]
