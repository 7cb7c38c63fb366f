"""Commands that fill, list and empty a workspace."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, confirm

import crimescape
from crimescape.cli import options as o
from crimescape.cli.printing import say
from crimescape.errors import listing

app = Typer()


@app.command()
@o.sharing(o.reading)
def ingest(
    sources: o.Sources,
    workspace: o.Workspace = o.WORKSPACE,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would happen, and store nothing.")
    ] = False,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Read incident files into the workspace."""
    imported = crimescape.ingest(sources, workspace=workspace, dry_run=dry_run, **options)
    say(json.dumps(imported.to_json(), indent=2) if as_json else imported)


@app.command()
def sync(
    workspace: o.Workspace = o.WORKSPACE,
    full: Annotated[
        bool, Option("--full", help="Fetch everything again, which also shows deletions.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Fetch what is new at the portals that the workspace was filled from."""
    results = crimescape.sync_feeds(workspace=workspace, full=full)
    say(
        json.dumps([each.to_json() for each in results], indent=2)
        if as_json
        else "\n\n".join(map(str, results))
    )


@app.command()
def imports(workspace: o.Workspace = o.WORKSPACE, as_json: o.Json = False) -> None:
    """List the imports."""
    rows = crimescape.list_imports(workspace=workspace).to_dicts()
    say(json.dumps(rows, indent=2) if as_json else "\n".join(map(_describe, rows)) or "No imports.")


@app.command()
def undo(workspace: o.Workspace = o.WORKSPACE) -> None:
    """Take back the last import."""
    say(f"Took back import {_describe(crimescape.undo_import(workspace=workspace))}")


@app.command()
def forget(
    workspace: o.Workspace = o.WORKSPACE,
    ids: Annotated[list[str] | None, Option("--id", help="An id. Repeat it for several.")] = None,
    ids_from: Annotated[Path | None, Option(metavar="FILE", help="A list of ids.")] = None,
    start: o.From = None,
    end: o.To = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the rows, and erase nothing.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Erase by date without asking.")] = False,
    allow_again: Annotated[
        bool, Option("--allow-again", help="Let later imports bring back what was erased.")
    ] = False,
) -> None:
    """Erase incidents from every stored version. This cannot be undone."""
    if allow_again:
        if ids or ids_from or start or end or dry_run:
            raise crimescape.InputError("Give --allow-again by itself.")
        crimescape.allow_forgotten(workspace=workspace)
        say("Later imports may bring back what was erased.")
        return
    erase = partial(
        crimescape.forget_incidents,
        workspace=workspace,
        ids=ids or (),
        ids_from=ids_from,
        start=start,
        end=end,
    )
    if end and not (yes or dry_run):
        say(erase(dry_run=True))
        if not (sys.stdin.isatty() and confirm("Erase them for good?")):
            raise crimescape.InputError("Nothing was erased. Give --yes to go ahead.")
    say(erase(dry_run=dry_run))


@app.command()
def group(
    name: Annotated[str | None, Argument(help="The group's name. With none, list them.")] = None,
    categories: Annotated[list[str] | None, Argument(help="Its offences.")] = None,
    workspace: o.Workspace = o.WORKSPACE,
    remove: Annotated[bool, Option("--remove", help="Remove the group.")] = False,
) -> None:
    """Save offences under one name, which --category then takes."""
    if name and remove:
        crimescape.remove_group(name, workspace=workspace)
    elif name:
        crimescape.save_group(name, categories or (), workspace=workspace)
    groups = crimescape.list_groups(workspace=workspace)
    say("\n".join(f"{key}: {', '.join(names)}" for key, names in groups.items()) or "No groups.")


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
