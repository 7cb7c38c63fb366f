"""Maps drawn from the workspace alone, as vector figures that print and need no WebGL."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Ints
from crimescape.geo.area import StudyArea
from crimescape.geo.contours import Contour
from crimescape.geo.projection import WEB_MERCATOR, project_shapes
from crimescape.places.streets import MAIN_ROADS, PATHS, Streets
from crimescape.reporting.charts import ACCENT, FONT, HEAT, INK, QUIET, Trace, plain, values
from crimescape.reporting.page import Figure
from crimescape.workspace.view import View
from crimescape.workspace.zones import UNKNOWN, Zones

MOST_ZONE_LABELS = 40
MOST_STREET_LINES = 25_000
_LABEL = {"color": "#3d4854", "size": 10, "shadow": "0 0 2px #fff, 0 0 2px #fff"}
PRIORITIES = {"low": "#d7e5f3d8", "medium": "#7fa9d4e0", "high": ACCENT + "e8"}
_DETAIL = 6000  # outlines are simplified to this many steps across the area


@dataclass(frozen=True)
class BaseMap:
    """What every map of a workspace shows. `labels` has `zone`, `x` and `y`."""

    crs: str
    area: StudyArea
    zones: Zones | None = None
    labels: pl.DataFrame = field(default_factory=pl.DataFrame)
    streets: Streets | None = None

    @classmethod
    def of(
        cls, view: View, area: StudyArea, zones: Zones | None, incidents: pl.DataFrame | None
    ) -> "BaseMap":
        """Zones are labelled in the middle of their incidents, so recorded areas show too."""
        labels = pl.DataFrame()
        if incidents is not None:
            some = incidents.select("zone", "x", "y").gather_every(len(incidents) // 100_000 + 1)
            middles = (
                some.filter(pl.col("zone") != UNKNOWN)
                .group_by("zone")
                .agg(pl.len(), pl.col("x", "y").mean())
            )
            labels = middles.filter(pl.col("len") >= 10).cast({"zone": pl.String}).sort("zone")
        labels = labels if len(labels) <= MOST_ZONE_LABELS else labels.clear()
        return cls(view.crs, area, zones, labels, view.streets)

    def street_traces(
        self, window: shapely.Geometry, places: Any, *, labelled: bool
    ) -> list[Trace]:
        """The streets in a window. If those are too many, side streets only around `places`."""
        if self.streets is None:
            return []
        streets = self.streets.take(
            shapely.intersects(window, self.streets.lines) & ~self.streets.matching(PATHS)
        )
        main = streets.matching(MAIN_ROADS)
        side = np.flatnonzero(~main)
        if len(side) > MOST_STREET_LINES:
            around = shapely.STRtree(streets.lines[side]).query(
                np.asarray(places, object), "dwithin", 500
            )
            side = side[np.unique(around[1])][:MOST_STREET_LINES]
        traces = [
            self.outline(streets.lines[side], line={"color": "#7d889466", "width": 0.7}),
            self.outline(
                streets.lines[main][:MOST_STREET_LINES], line={"color": "#6b7682aa", "width": 1.2}
            ),
        ]
        return [*traces, self._street_labels(streets, window)] if labelled else traces

    def _street_labels(self, streets: Streets, window: shapely.Geometry) -> Trace:
        """The longest streets' names, each at the middle of its longest piece, kept apart."""
        pieces = shapely.intersection(streets.lines, window)
        rows = (
            streets.facts.with_row_index()
            .with_columns(length=shapely.length(pieces))
            .drop_nulls("name")
        )
        longest = rows.group_by("name").agg(
            pl.col("index").get(pl.col("length").arg_max()), pl.col("length").sum()
        )
        names = []
        spots: list[shapely.Point] = []
        for name, index, _ in longest.sort("length", "name", descending=True).head(60).rows():
            spot = shapely.point_on_surface(pieces[index])
            if all(spot.distance(other) > np.sqrt(window.area) / 7 for other in spots):
                names.append(plain(name))
                spots.append(spot)
        return self.at(
            np.array(spots, object), mode="text", text=names, textfont=_LABEL, hoverinfo="skip"
        )

    def cells(self, shapes: Any, colour: str, name: str) -> Trace:
        """Neighbouring cells as one shape, which is far smaller than each by itself."""
        return self.filled(shapely.union_all(shapes, grid_size=0.5), colour, name)

    def outline(self, shapes: Any, *, simplify: bool = True, **style: Any) -> Trace:
        """Polygons or lines as one trace, broken by nulls."""
        west, south, east, north = self.area.shape.bounds
        tolerance = max(east - west, north - south) / _DETAIL if simplify else 0
        parts = shapely.get_parts(shapely.simplify(shapes, tolerance) if simplify else shapes)
        is_polygon = shapely.get_dimensions(parts) == 2
        # Holes wind the other way, which leaves them unfilled.
        lines = np.concatenate(
            [shapely.get_rings(shapely.orient_polygons(parts[is_polygon])), parts[~is_polygon]]
        )
        points, part = shapely.get_coordinates(self.mercator(lines), return_index=True)
        x, y = np.insert(points, np.flatnonzero(np.diff(part)) + 1, np.nan, axis=0).T
        trace = {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "showlegend": False}
        return {**trace, "x": values(x, 0), "y": values(y, 0), **style}

    def filled(
        self, shapes: Any, colour: str, name: str, *, simplify: bool = True, **style: Any
    ) -> Trace:
        fill = {"fill": "toself", "fillcolor": colour, "line": {"width": 0}, "showlegend": True}
        return self.outline(shapes, simplify=simplify, **{**fill, "name": plain(name), **style})

    def at(self, shapes: Any, **style: Any) -> Trace:
        """Markers or text at the shapes' centres."""
        x, y = shapely.get_coordinates(self.mercator(shapely.centroid(shapes))).T
        return {
            "type": "scatter",
            "x": values(x, 0),
            "y": values(y, 0),
            "showlegend": False,
            **style,
        }

    def tooltips(self, shapes: Any, lines: Sequence[Sequence[str]], **style: Any) -> Trace:
        text = ["<br>".join(map(plain, each)) for each in lines]
        marker = {"size": 12, "opacity": 0}
        return self.at(
            shapes, mode="markers", marker=marker, hovertext=text, hoverinfo="text", **style
        )

    def mercator(self, shapes: Any) -> Any:
        return project_shapes(shapes, self.crs, WEB_MERCATOR)

    def heat(self, contours: Sequence[Contour], noun: str) -> list[Trace]:
        return [
            self.filled(each.shape, colour + "88", f"{each.share:.0%} of {noun}")
            for each, colour in zip(contours, HEAT, strict=False)
        ]

    def ranks(self, shapes: Any, numbered: Ints) -> Trace:
        font = {
            "color": INK,
            "size": 12,
            "weight": 700,
            "shadow": "0 0 2px #fff, 0 0 2px #fff, 0 0 3px #fff",
        }
        numbers = [str(rank + 1) for rank in numbered]
        return self.at(shapes[numbered], mode="text", text=numbers, textfont=font, hoverinfo="skip")

    def boxes(self, polygons: Any, lines: Sequence[Sequence[str]], numbered: Ints) -> list[Trace]:
        edge = {"color": ACCENT, "width": 1.6}
        return [
            self.filled(polygons, ACCENT + "40", "Boxes", simplify=False, line=edge),
            self.ranks(polygons, numbered),
            self.tooltips(polygons, lines),
        ]

    def tracked_boxes(self, polygons: Any, boxes: pl.DataFrame, fading: Any) -> list[Trace]:
        """Darker for a higher priority, ringed when new, and dotted where a box has faded."""
        traces = [
            self.outline(
                fading,
                simplify=False,
                name="Fading",
                showlegend=True,
                line={"color": QUIET, "width": 1.2, "dash": "2px,2px"},
            )
        ]
        for priority, colour in PRIORITIES.items():
            chosen = polygons[(boxes["priority"] == priority).to_numpy()]
            traces.append(
                self.filled(
                    chosen,
                    colour,
                    f"{priority.title()} priority",
                    simplify=False,
                    line={"color": ACCENT, "width": 1},
                )
            )
        new = polygons[boxes["status"].eq_missing("new").to_numpy()]
        traces.append(
            self.outline(
                new,
                simplify=False,
                name="New",
                showlegend=True,
                line={"color": "#000", "width": 2.5},
            )
        )
        tips = [
            [f"Box {rank}: {streets or zone}", reason]
            for rank, streets, zone, reason in boxes["rank", "streets", "zone", "reason"].rows()
        ]
        return [
            *traces,
            self.tooltips(polygons, tips, customdata=[{"box": rank} for rank in boxes["rank"]]),
        ]

    def zoom_to(self, places: Any) -> list[list[float]]:
        return [
            _padded(bounds, 2.5)
            for bounds in shapely.bounds(self.mercator(np.asarray(places, object)))
        ]

    def figure(
        self,
        under: Sequence[Trace],
        over: Sequence[Trace],
        description: str,
        *,
        places: Any = (),
        focus: Any = None,
        height: int = 620,
    ) -> Figure:
        """`under` is drawn below the zones and `over` above. A linked table zooms to `places`."""
        dash = "dot" if self.area.derived else "solid"
        edge = {"color": QUIET, "width": 1.2, "dash": dash}
        traces = [
            self.outline(self.area.shape, fill="toself", fillcolor="#ffffff66", line=edge),
            *under,
        ]
        window = shapely.envelope(self.area.shape)
        if focus is not None:
            window = shapely.box(*_padded(shapely.total_bounds(focus), 0.5))
        traces += self.street_traces(
            window, places if focus is None else focus, labelled=focus is not None
        )
        if self.zones is not None:
            traces.append(self.outline(self.zones.shapes, line={"color": "#8a96a3", "width": 0.6}))
        if len(self.labels):
            spots = shapely.points(self.labels["x"], self.labels["y"])
            text = [
                "<br>".join(map(plain, textwrap.wrap(zone, 12, break_long_words=False)))
                for zone in self.labels["zone"]
            ]
            traces.append(self.at(spots, mode="text", text=text, textfont=_LABEL, hoverinfo="skip"))
        home = _padded(self.mercator(shapely.envelope(self.area.shape)).bounds, 0.03)
        view = home if focus is None else _padded(shapely.total_bounds(self.mercator(focus)), 0.2)

        layout = {
            "font": FONT,
            "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
            "plot_bgcolor": "#eef1f4",
            "dragmode": "pan",
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": "#fff", "align": "left"},
            "legend": {
                "x": 0.99,
                "y": 0.985,
                "xanchor": "right",
                "bgcolor": "#ffffffdd",
                "traceorder": "reversed",
            },
            "xaxis": {"visible": False, "range": view[::2]},
            "yaxis": {"visible": False, "range": view[1::2], "scaleanchor": "x"},
            "meta": {
                "home": home,
                "places": self.zoom_to(places),
                "osm": self.streets is not None and self.streets.facts["osm_id"].count() > 0,
            },
        }
        return Figure(
            {"data": [*traces, *over], "layout": layout}, description, height, is_map=True
        )


def _padded(bounds: Sequence[float], share: float) -> list[float]:
    margin = share * max(bounds[2] - bounds[0], bounds[3] - bounds[1])
    return values(np.add(bounds, [-margin, -margin, margin, margin]), 0)
