"""Load the catalog, without pydantic or YAML when it has been validated before."""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import pickle
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gates.errors import GatesError
from gates.formats import textfile
from gates.repo.catalog_file import find
from gates.repo.stamps import stamps
from gates.storage import state
from gates.storage.files import write_atomically

if TYPE_CHECKING:
    from gates.catalog.model import Catalog

_COMPILED = "catalog.compiled"


def locate(start: Path | None = None) -> Path:
    """Like `find`, where there has to be one. It is not read, so it may be broken."""
    if path := find(start):
        return path
    raise GatesError(f"no catalog.yaml in {start or Path.cwd()} or above it; `gates init` writes one")


def project_root() -> Path:
    """For the verbs that also work with no catalog."""
    from gates.repo import git

    return path.parent if (path := find()) else git.toplevel(Path.cwd())


def load_if_any() -> Catalog | None:
    return load() if find() else None


def load(start: Path | None = None, *, remember: bool = True) -> Catalog:
    """The nearest catalog. With `remember=False`, nothing is written."""
    path = locate(start)
    content = textfile.read(path)
    if catalog := _recall(path, content):
        return catalog
    from gates.catalog.parse import parse

    catalog = parse(content, path)
    if remember:
        with contextlib.suppress(OSError):
            _remember(catalog, content)
    return catalog


def known_plugins() -> dict[str, str]:
    """The installed gates as the nearest catalog remembers them, which is quicker than looking."""
    path = find()
    catalog = _recall(path, textfile.read(path)) if path else None
    return dict(catalog.plugins) if catalog else {}


def _seal(path: Path, content: bytes, code: list[str]) -> bytes:
    """Binds a compiled catalog to this text and to the installation that validated it.

    It holds this machine's change times, so a compiled file from elsewhere is never unpickled.
    """
    identity = ascii((str(path), sys.version, stamps(path.parent, [__file__, *code])))
    return hashlib.sha256(identity.encode() + content).digest()


def _recall(path: Path, content: bytes) -> Catalog | None:
    try:
        seal, code, pickled = marshal.loads((path.parent / state.FOLDER / _COMPILED).read_bytes())
        if seal != _seal(path, content, code):
            return None
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return pickle.loads(pickled)  # type: ignore[no-any-return]


def _remember(catalog: Catalog, content: bytes) -> None:
    packages = {reference.partition(":")[0].partition(".")[0] for reference in catalog.plugins.values()}
    code = [
        file
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in {"gates", *packages} and (file := getattr(module, "__file__", None))
    ]
    code += [folder for folder in sys.path if folder.endswith("-packages")]  # installing a gate changes these
    compiled = marshal.dumps((_seal(catalog.path, content, code), code, pickle.dumps(catalog)))
    write_atomically(state.folder(catalog.root) / _COMPILED, compiled)
