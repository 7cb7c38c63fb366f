"""Commands that fill, list and empty a workspace."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, confirm

import crimescape
from crimescape.cli.building import Json, flags_of
from crimescape.cli.printing import say
from crimescape.errors import listing
from crimescape.geocoding.options import GeocodeOptions
from crimescape.importing.options import ForgetOptions, IngestOptions, SettingsOptions, SyncOptions
from crimescape.options.common import InWorkspace

app = Typer()


@app.command()
@flags_of(IngestOptions)
def ingest(as_json: Json = False, **options: Any) -> None:
    imported = crimescape.ingest(**options)
    say(json.dumps(imported.to_json(), indent=2) if as_json else imported)


@app.command()
@flags_of(SyncOptions)
def sync(as_json: Json = False, **options: Any) -> None:
    results = crimescape.sync_feeds(**options)
    as_data = [each.to_json() for each in results]
    say(json.dumps(as_data, indent=2) if as_json else "\n\n".join(map(str, results)))


@app.command()
@flags_of(InWorkspace)
def imports(as_json: Json = False, **options: Any) -> None:
    """List the imports."""
    rows = crimescape.list_imports(**options).to_dicts()
    say(json.dumps(rows, indent=2) if as_json else "\n".join(map(_describe, rows)) or "No imports.")


@app.command()
@flags_of(InWorkspace)
def undo(**options: Any) -> None:
    """Take back the last import."""
    say(f"Took back import {_describe(crimescape.undo_import(**options))}")


@app.command()
@flags_of(ForgetOptions)
def forget(
    yes: Annotated[bool, Option("--yes", help="Erase by date without asking.")] = False,
    allow_again: Annotated[
        bool, Option("--allow-again", help="Let later imports bring back what was erased.")
    ] = False,
    **options: Any,
) -> None:
    if allow_again:
        if any(value for name, value in options.items() if name != "workspace"):
            raise crimescape.InputError("Give --allow-again by itself.")
        crimescape.allow_forgotten(workspace=options["workspace"])
        say("Later imports may bring back what was erased.")
        return
    if "end" in options and not (yes or options["dry_run"]):
        say(crimescape.forget_incidents(**{**options, "dry_run": True}))
        if not (sys.stdin.isatty() and confirm("Erase them for good?")):
            raise crimescape.InputError("Nothing was erased. Give --yes to go ahead.")
    say(crimescape.forget_incidents(**options))


@app.command()
@flags_of(InWorkspace)
def group(
    name: Annotated[str | None, Argument(help="The group's name. With none, list them.")] = None,
    categories: Annotated[list[str] | None, Argument(help="Its offences.")] = None,
    remove: Annotated[bool, Option("--remove", help="Remove the group.")] = False,
    **options: Any,
) -> None:
    """Save offences under one name, which --category then takes."""
    if name and remove:
        crimescape.remove_group(name, **options)
    elif name:
        crimescape.save_group(name, categories or (), **options)
    groups = crimescape.list_groups(**options)
    say("\n".join(f"{key}: {', '.join(names)}" for key, names in groups.items()) or "No groups.")


@app.command()
@flags_of(GeocodeOptions)
def geocode(**options: Any) -> None:
    say(f"{crimescape.geocode(**options)}\nWrote {options['out']}.")


@app.command()
@flags_of(SettingsOptions)
def settings(**options: Any) -> None:
    say("\n".join(f"{name}: {value}" for name, value in crimescape.settings(**options).items()))


@app.command()
def words(
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here.")] = None,
) -> None:
    """Print the word list that sorts free text, to edit and pass back as --words."""
    from crimescape.sources.free_text import default_word_list

    text = default_word_list()
    if out is None:
        say(text)
        return
    if out.exists():
        raise crimescape.InputError(f"{out} exists, and may hold your edits. Name a new file.")
    out.write_text(text, encoding="utf-8")


def _describe(row: dict[str, Any]) -> str:
    from crimescape.importing.ingest import describe_counts

    files = listing(row["files"], 2)
    return f"{row['number']}. {row['imported_at']}, {files}. {describe_counts(row)}"
