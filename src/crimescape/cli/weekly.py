"""Commands that count incidents, and find patterns and effects."""

from typing import Any

from typer import Typer

import crimescape
from crimescape.cli.building import add_command, flags_of
from crimescape.cli.printing import say, say_table, show
from crimescape.compstat.options import CountOptions, ExportOptions
from crimescape.errors import InputError
from crimescape.patterns.options import EffectOptions, PatternOptions

app = Typer()


@app.command()
@flags_of(CountOptions)
def count(**options: Any) -> None:
    result = crimescape.count_incidents(**options)
    show(result, options["out"]) if "out" in options else say(result)
    if options.get("by"):
        say_table(result["counts"].columns, result["counts"].rows())


add_command(app, "patterns", PatternOptions, "find_patterns")
add_command(app, "effect", EffectOptions, "measure_effect")


@app.command()
@flags_of(ExportOptions)
def export(**options: Any) -> None:
    if "out" not in options:
        raise InputError("Name the file to write with --out.")
    say(f"Wrote {len(crimescape.export_incidents(**options)):,} rows to {options['out']}.")
