"""The verbs that only describe the catalog: list, validate and schema."""

from __future__ import annotations

import json

import click

from gates import plugins
from gates.catalog import loading
from gates.catalog.model import Catalog, Entry
from gates.cli import selection
from gates.engine import plan
from gates.errors import shown_path
from gates.findings import Report, Result
from gates.reports.output import Output, json_option, output_options


@click.command("list")
@selection.tags
@json_option
def list_entries(tags: tuple[str, ...], as_json: bool) -> None:
    """List the entries. A star marks the default ones."""
    catalog = loading.load()
    names = plan.select(catalog, (), tags) if tags else list(catalog.entries)
    if as_json:
        entries = [_as_data(catalog, name) for name in names]
        click.echo(json.dumps({"default": catalog.default, "entries": entries}, indent=2))
        return
    width = max(map(len, names), default=0)
    lines = []
    for name in names:
        entry = catalog.entries[name]
        traits = click.style(f"({traits})", dim=True) if (traits := "; ".join(_traits(entry))) else ""
        about = " ".join([*entry.description.split(), traits])
        lines.append(f"{'*' if name in catalog.default else ' '} {name:{width}}  {about}".rstrip())
    click.echo("\n".join(lines))


@click.command()
@output_options
def validate(output: Output) -> None:
    """Check the catalog and the files of its gates. It runs nothing."""
    catalog = loading.load()
    for name in dict.fromkeys([*catalog.sections, *(e.uses for e in catalog.entries.values() if e.uses)]):
        plugin = plugins.load(name, catalog.plugins)
        if check := plugin.hook("validate"):
            with plugin.needing_extra():
                check(catalog)
    note = "1 entry" if len(catalog.entries) == 1 else f"{len(catalog.entries)} entries"
    valid = Result(shown_path(catalog.path), "passed", note=note)
    output.finish(Report("validate", (valid,)))


@click.command()
@click.argument("kind", default="catalog")
def schema(kind: str) -> None:
    """Print the JSON Schema of the catalog, or of a gate's files."""
    from gates.catalog.json_schema import schema_of

    click.echo(json.dumps(schema_of(kind), indent=2))


def _traits(entry: Entry) -> list[str]:
    flags = {"service": entry.is_service, "cached": entry.cache, "fixes": entry.fixes, "asks": entry.confirm}
    lists = {"needs": entry.needs, "set": entry.params, "hooks": entry.hooks, "tags": entry.tags}
    listed = [f"{word} {', '.join(items)}" for word, items in lists.items() if items]
    return [word for word, holds in flags.items() if holds] + listed


def _as_data(catalog: Catalog, name: str) -> dict[str, object]:
    entry = catalog.entries[name]
    keys = ("description", "run", "uses", "needs", "tags", "hooks", "cache", "fixes", "python")
    params = {key: vars(param) for key, param in entry.params.items()}
    return {
        "name": name,
        **{k: getattr(entry, k) for k in keys},
        "service": entry.is_service,
        "params": params,
    }
