"""Add the gate to the text of .pre-commit-config.yaml, leaving all else in it as it is."""

from __future__ import annotations

import json
import re
import shlex
from typing import Any

from gates.catalog.hook_ids import hook_id
from gates.catalog.model import STAGES, Stage
from gates.errors import InputError
from gates.formats import yamlfile
from gates.formats.yamlfile import Document


def with_gate(document: Document, folder: str, installed: list[Any]) -> bytes:
    """The config's bytes with the hooks that it lacks. `installed` are the stages that git runs already."""
    data = document.data or {}
    if not isinstance(data, dict) or not isinstance(data.get("repos") or [], list):
        raise document.error(("repos",), "pre-commit's config is a mapping with a list under `repos`")
    repos = data.get("repos") or []
    present = {hook.get("id") for repo in _mappings(repos) for hook in _mappings(repo.get("hooks"))}
    hooks = [hook for stage in STAGES if (hook := _hook(stage, folder))["id"] not in present]
    if not hooks:
        return document.content
    settings: dict[str, list[str]] = {"default_install_hook_types": list(STAGES)}
    if present:  # a hook that names no stage would otherwise start to run at the two new ones
        used = ["pre-commit", *installed, *(data.get("default_install_hook_types") or ()), "manual"]
        settings["default_stages"] = list(dict.fromkeys(used))
    settings = {key: value for key, value in settings.items() if key not in data}
    local = {"repo": "local", "hooks": hooks}
    content = _inserted(document, local, settings)
    try:
        after = yamlfile.typed(yamlfile.parse(content, document.path).data)
    except InputError:
        after = None
    if after != {**yamlfile.typed(data), **settings, "repos": [*yamlfile.typed(repos), local]}:
        block = "\n".join(_block(local, "  "))
        raise document.error(("repos",), f"the gate cannot be added to this layout; add it by hand:\n{block}")
    return content


def _mappings(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _hook(stage: Stage, folder: str) -> dict[str, Any]:
    where = "" if folder == "." else f" --folder {shlex.quote(folder)}"
    find = 'PATH="$PATH:$(git config gates.bin || echo "$PWD/.venv/bin")"; exec gates "$@"'
    return {
        "id": hook_id(stage, folder),
        "name": "gates" if folder == "." else f"gates in {folder}",
        "entry": f"sh -c '{find}' -- hook {stage}{where}",
        "language": "system",
        "stages": [stage],
        "always_run": True,  # or a commit that only deletes files would pass unchecked
        "pass_filenames": stage == "commit-msg",
        "verbose": stage != "commit-msg",
    }


def _block(local: dict[str, Any], indent: str) -> list[str]:
    lines = [f"{indent}- repo: local", f"{indent}  hooks:"]
    for hook in local["hooks"]:
        for index, (key, value) in enumerate(hook.items()):
            lines.append(f"{indent}    {' ' if index else '-'} {key}: {_scalar(value)}")
    return lines


def _scalar(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(value)}]"
    return value if isinstance(value, str) and not re.search(r": | #", value) else json.dumps(value)


def _inserted(document: Document, local: dict[str, Any], settings: dict[str, Any]) -> bytes:
    text = document.content.decode(errors="surrogateescape")
    newline = "\r\n" if "\r\n" in text else "\n"
    # Each line keeps its own end, and they are counted as YAML counts them.
    lines = re.split(r"(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)", text)
    lines[-1:] = [lines[-1] + newline] if lines[-1] else []
    data = document.data
    if not data or "repos" not in data:
        lines.append("repos:" + newline)
        start, end = len(lines) - 1, len(lines)
    else:
        start = data.marks["repos"][0][0] - 1
        lines[start] = re.sub(r":\s*\[\s*\]", ":", lines[start], count=1)
        following = [key[0] - 1 for key, _ in data.marks.values() if key[0] - 1 > start]
        end = min(following, default=len(lines))
        while end > start + 1 and re.match(r"\s*$|#|\.\.\.", lines[end - 1]):
            end -= 1
    dash = next(filter(None, (re.match(r" *(?=-)", line) for line in lines[start + 1 : end])), None)
    added = [*_block(local, dash[0] if dash else "  "), *(f"{k}: {_scalar(v)}" for k, v in settings.items())]
    lines[end:end] = [line + newline for line in added]
    return "".join(lines).encode(errors="surrogateescape")
