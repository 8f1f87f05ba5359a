from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from gates import plugins
from gates.errors import GatesError, InputError, shown_path
from gates.findings import EXIT_STATUS, Report, result_from, unjudged
from gates.formats import jsonfile, textfile
from gates.repo import catalog_file
from gates.reports.output import Output, output_options
from gates.reports.progress import Progress
from gates.storage import state

MAX_BYTES = 64 * 2**20
MAX_VALUES = 5_000_000

Documents = dict[Path, Mapping[str, Any]]


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[FOLDER | FILE]...")
@output_options
def merge(paths: tuple[Path, ...], output: Output) -> None:
    """Join shards, or the --json documents of several jobs, into one verdict.

    A folder is searched for shards. The default is .gates/shards.
    """
    if not paths:
        paths = (
            (catalog.parent if (catalog := catalog_file.find()) else Path.cwd()) / state.FOLDER / "shards",
        )
    with output.terminal() as terminal:
        reports = list(_reports(paths, terminal))
    results = tuple(result for report in reports for result in report.results)
    context = {name: value for report in reports for name, value in report.context.items()}
    title = " ".join(dict.fromkeys(report.title for report in reports))
    output.finish(Report(title, results, max(report.seconds for report in reports), context))


def _reports(paths: Sequence[Path], progress: Progress) -> Iterator[Report]:
    runs: dict[tuple[str, str], Documents] = {}
    awaited: set[str] = set()
    for path in paths:
        files = sorted(path.rglob("shard.json")) if path.is_dir() else [path]
        if not files:
            yield _lacking(path, "holds no shard; download the shards' folders into it")
        for file in files:
            try:
                document = jsonfile.load(file, MAX_BYTES, MAX_VALUES)
                if "shard" not in document:
                    yield _plain(file, document)
                    continue
                shard = document["shard"]
                runs.setdefault((shard["gate"], shard["name"]), {})[file] = document
                awaited.update(shard.get("beside", ()))
            except InputError as error:
                yield _lacking(file, f"cannot be read: {error.message}")
            except textfile.Unreadable as error:
                yield _lacking(file, f"cannot be read: {error.cause}")
            except (ValueError, KeyError, TypeError, AttributeError):
                yield _lacking(file, "is cut short, or is neither a shard nor the output of --json")
    for (gate, _), documents in runs.items():
        plugin = plugins.load(gate)
        if not (join := plugin.hook("merge")):
            raise GatesError(f"the gate `{gate}` cannot merge shards")
        yield join(documents, progress)
    for name in sorted(awaited - {name for _, name in runs}):
        message = f"every shard of `{name}` is missing; `gates matrix` split it too"
        yield Report("merge", (unjudged(f"{name} shards", "shard:missing", message),))


def _plain(file: Path, document: Mapping[str, Any]) -> Report:
    results = tuple(map(result_from, document["results"]))
    if not results or any(result.verdict not in EXIT_STATUS for result in results):
        return _lacking(file, "holds no verdict")
    if any("shard" in part.context for result in results for part in (result, *result.parts)):
        return _lacking(file, "tells of one shard, and lacks its records; merge the folders in .gates/shards")
    return Report("merge", results, float(document.get("seconds", 0)))


def _lacking(path: Path, cause: str) -> Report:
    name = shown_path(path)
    return Report("merge", (unjudged(name, "shard:missing", f"{name} {cause}"),))
