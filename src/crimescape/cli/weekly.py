"""Commands that count incidents, and find patterns and effects."""

from dataclasses import field
from typing import Annotated, Any

from typer import Typer

import crimescape
from crimescape.cli.building import add_command, flags_of
from crimescape.cli.printing import say, say_table, show
from crimescape.compstat.options import EXPORT_FILE, CountOptions, ExportOptions
from crimescape.options import PathLike
from crimescape.patterns.options import EffectOptions, PatternOptions

app = Typer()


@app.command()
@flags_of(CountOptions)
def count(**options: Any) -> None:
    result = crimescape.count_incidents(**options)
    show(result, options["out"]) if "out" in options else say(result)
    if options.get("by"):
        table = result["counts"]
        rows = (
            row | {"count": "no records"} if row["count"] is None else row
            for row in table.to_dicts()
        )
        say_table(table.columns, [list(row.values()) for row in rows])


add_command(app, "patterns", PatternOptions, "find_patterns")
add_command(app, "effect", EffectOptions, "measure_effect")


class ExportToFile(ExportOptions):
    out: Annotated[PathLike, EXPORT_FILE] = field()


@app.command()
@flags_of(ExportToFile)
def export(**options: Any) -> None:
    """Write the incidents, or the streets, to a file."""
    say(f"Wrote {len(crimescape.export_incidents(**options)):,} rows to {options['out']}.")
