"""Messages name options by their flags. The page has fields, and the API has parameters."""

import re
from collections.abc import Mapping

from crimescape import phrases
from crimescape.importing.options import INCIDENT_COLUMNS, ReadingOptions
from crimescape.options import Definition, Option, definitions
from crimescape.options.naming import in_a_page, in_python

# The labels in dashboard.html.
FILTER_LABELS = {
    "--from": "From",
    "--to": "Up to, not including",
    "--category": "Offence",
    "--hours": "Hours",
    "--weekdays": "Days",
    "--where": "Filters",
}
UPLOAD_LABELS = {
    "--crs": "Coordinate system",
    "--timezone": "Time zone, for UTC times",
    "--date-order": "Date order",
    "--time-format": "Time format",
    "--sheet": "Sheet or layer",
    "--encoding": "Encoding",
    "--treat-as": "Rows with stored ids",
    "--repeated-rows": "Every row twice",
    "--time-column": "Time column",
    "--x-column": "Longitude or x column",
    "--y-column": "Latitude or y column",
    "--category-column": "Offence column",
    "--area-column": "Area column",
    "--id-column": "Id column",
    "--count-column": "Count column",
}
_QUOTED_OR_FLAG = re.compile(r"""`[^`]*`|(?<!\w)'[^']*'|"[^"]*"|(?<![\w-])(--[a-z][a-z-]*)""")


def _flags(message: str) -> list[str]:
    return [flag for flag in dict.fromkeys(_QUOTED_OR_FLAG.findall(message)) if flag]


def _labelled(message: str, labels: Mapping[str, str]) -> str:
    fields = (
        Definition(flag, str, None, False, Option("", (flag,), label=label))
        for flag, label in labels.items()
    )
    return in_a_page(message, fields)


def about_filters(message: str, zone_labels: Mapping[str, str] | None = None) -> str:
    """For the page, less any closing advice that only a terminal could follow."""
    labels = {**FILTER_LABELS, **(zone_labels or {})}
    cause, _, advice = message.rpartition(". ")
    if cause and (flags := _flags(advice)) and labels.keys().isdisjoint(flags):
        message = f"{cause}."
    return _labelled(message, labels)


def about_an_import(message: str, *, in_the_form: bool = True) -> str:
    """For the page, which says where an option is to be found if the reader cannot see it."""
    flags = _flags(message)
    if not in_the_form and any(flag in UPLOAD_LABELS for flag in flags):
        message += " To set that, use “Import a file”."
    if absent := [flag for flag in flags if flag not in UPLOAD_LABELS]:
        message += f" For {phrases.joined(absent)}, use `crimescape ingest` in a terminal."
    return _labelled(message, UPLOAD_LABELS)


def for_a_script(message: str) -> str:
    """With the API's parameters: `date_order='mdy'`, or `column=time=` for a column's role."""
    columns = (
        Definition(f"column={role}", str, None, False, option)
        for role, option in INCIDENT_COLUMNS.items()
    )
    return in_python(message, [*definitions(ReadingOptions), *columns])
