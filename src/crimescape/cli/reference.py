"""Write the manual's reference page from the option definitions: `make reference`."""

import sys
from dataclasses import MISSING

import crimescape
from crimescape.options import Definition, definitions
from crimescape.options.public import full_help
from crimescape.options.values import described

_INTRODUCTION = """# Reference

This page lists every function's keywords, with the flags of its command. [Python](python.md) says
which command each function belongs to. It is generated from the code by `make reference`.

The options that many functions share are described once, at the top.
"""
_HEADING = "\n| Keyword | Flag | Takes | Default | Meaning |\n|---|---|---|---|---|"
_SHARED_BY = 6


def _row(each: Definition) -> str:
    option = each.option
    flags = [flag for entry in option.entries.values() for flag in entry.flags] or each.flags
    typed = (
        "" if option.python_only else "argument" if option.argument else f"`{'`, `'.join(flags)}`"
    )
    default = "required" if each.default is MISSING else f"`{each.default!r}`"
    is_plain = each.default in (None, (), False) or callable(each.default)
    cells = (
        f"`{each.keyword}`",
        typed,
        described(each.kind),
        "" if is_plain else default,
        full_help(each),
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def reference() -> str:
    public = {name: getattr(crimescape, name) for name in dir(crimescape)}
    functions = {name: each for name, each in public.items() if hasattr(each, "options")}
    rows = {
        name: {_row(each): each.keyword for each in definitions(function.options)}
        for name, function in functions.items()
    }
    every = [row for some in rows.values() for row in some]
    common = sorted({row for row in every if every.count(row) >= _SHARED_BY})
    lines = [_INTRODUCTION, "## Shared options", _HEADING, *common]
    for name, function in functions.items():
        lines += ["", f"## `{name}`", "", function.__doc__.partition("\nParameters\n")[0].strip()]
        if shared := [keyword for row, keyword in rows[name].items() if row in common]:
            lines += ["", f"Shared options: `{'`, `'.join(shared)}`."]
        if own := [row for row in rows[name] if row not in common]:
            lines += [_HEADING, *own]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
