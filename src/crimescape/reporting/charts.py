"""Plotly figures as plain JSON, in one colour-blind-safe style."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from crimescape.arrays import Floats
from crimescape.reporting.page import Figure
from crimescape.selection.shifts import DAY_NAMES

if TYPE_CHECKING:
    from crimescape.learning.roc import Roc

Trace = dict[str, Any]
ACCENT, INK, QUIET, RULE = "#0b5394", "#17212b", "#566270", "#dde2e7"
PALETTE = (ACCENT, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c8c8c", "#000000")
HEAT = ("#fff3c4", "#fedd8a", "#fdb863", "#f28c3c", "#d95f0e")
FONT = {"family": "system-ui, Segoe UI, sans-serif", "size": 12, "color": INK}
_NAMED_ROWS = {
    "autorange": "reversed",
    "type": "category",
    "dtick": 1,
    "showgrid": False,
    "ticksuffix": " ",
}


def plain(text: object) -> str:
    """Plotly reads tags and `%{...}` in labels, so users' text must be escaped to stay text."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def values(numbers: Any, digits: int = 4) -> list[Any]:
    """A JSON list, with null for NaN."""
    rounded = np.round(np.asarray(numbers, float), digits)
    missing = np.isnan(rounded)
    listed = (rounded if digits else np.nan_to_num(rounded).astype(int)).astype(object)
    listed[missing] = None
    return list(listed.tolist())


def line(
    name: str, x: Sequence[Any], y: Any, colour: str, *, width: float = 1.5, dash: str = "solid"
) -> Trace:
    style = {"color": colour, "width": width, "dash": dash}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": plain(name),
        "x": list(x),
        "y": values(y),
        "line": style,
    }


def bars(name: str, x: Sequence[Any], y: Any, colour: str | Sequence[str]) -> Trace:
    return {
        "type": "bar",
        "name": plain(name),
        "x": list(map(plain, x)),
        "y": values(y),
        "marker": {"color": colour},
    }


def chart(
    traces: Sequence[Trace],
    description: str,
    *,
    x: str = "",
    y: str = "",
    height: int = 300,
    **layout: Any,
) -> Figure:
    axis = {"gridcolor": RULE, "zeroline": False, "automargin": True, "fixedrange": True}
    styled = {
        "font": FONT,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "showlegend": len(traces) > 1,
        "hovermode": "x unified",
        **layout,
        "xaxis": {
            **axis,
            "showgrid": False,
            "title": {"text": plain(x)},
            **layout.get("xaxis", {}),
        },
        "yaxis": {
            **axis,
            "rangemode": "tozero",
            "title": {"text": plain(y)},
            **layout.get("yaxis", {}),
        },
    }
    return Figure({"data": list(traces), "layout": styled}, description, height)


def ranked_bars(names: Iterable[Any], lengths: Any, description: str, axis: str) -> Figure:
    """Horizontal bars, the first at the top."""
    labels = [plain(name).replace("_", " ") for name in names]
    trace = {
        "type": "bar",
        "orientation": "h",
        "y": labels,
        "x": values(lengths, 6),
        "marker": {"color": ACCENT},
    }
    return chart(
        [trace],
        description,
        x=axis,
        height=80 + 19 * len(labels),
        yaxis=_NAMED_ROWS,
        xaxis={"showgrid": True},
        hovermode="closest",
    )


def grid_paths(profile: Floats, shades: int = 4) -> list[str]:
    """A day-by-hour grid as SVG paths of unit squares, from the lightest shade to the darkest."""
    shade = np.ceil(profile / max(profile.max(), 1e-9) * shades - 1e-6)
    return [
        "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(shade == n))
        for n in range(1, shades + 1)
    ]


def heat_grid(
    cells: Floats, across: Sequence[Any], down: Sequence[str], description: str, *, unit: str
) -> Figure:
    trace = {
        "type": "heatmap",
        "z": [values(row, 1) for row in cells],
        "x": list(across),
        "y": list(map(plain, down)),
        "zmin": 0,
        "colorscale": [[0, "#f4f7fb"], [1, ACCENT]],
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": f"%{{y}}, %{{x}}: %{{z}} {unit}<extra></extra>",
    }
    return chart(
        [trace],
        description,
        height=230,
        yaxis=_NAMED_ROWS,
        hovermode="closest",
        margin={"l": 10, "r": 10, "t": 8, "b": 10},
    )


def week_chart(counts: Floats) -> Figure:
    return heat_grid(
        counts, range(24), DAY_NAMES, "Incidents by weekday and hour", unit="incidents"
    )


def roc_chart(curves: Mapping[str, "Roc"], description: str, *, height: int = 380) -> Figure:
    traces = [line("Chance", [0, 1], [0, 1], QUIET, width=1, dash="dot") | {"showlegend": False}]
    steps = np.linspace(0, 1, 101)
    for number, (name, roc) in enumerate(curves.items()):
        found = np.interp(steps, roc.false_positive, roc.true_positive)
        traces.append(
            line(
                name,
                [0, *steps.round(2).tolist()],
                [0, *found],
                PALETTE[number % len(PALETTE)],
                width=2,
            )
        )
    return chart(
        traces, description, x="False-positive rate", y="True-positive rate", height=height
    )
