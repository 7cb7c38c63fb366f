"""A page as one HTML file that needs no network."""

from collections.abc import Iterator
from functools import cache
from importlib import resources

import jinja2

from crimescape.options.distances import Paper
from crimescape.reporting.maps.live import base_json, map_json
from crimescape.reporting.maps.static import PAPER_WIDTH, static_map
from crimescape.reporting.page import Block, Figure, Gallery, Map, Page

_MAP_SCRIPTS = (
    "map-shapes.js",
    "map-labels.js",
    "map-painter.js",
    "map-tools.js",
    "map-search.js",
    "map.js",
)


def asset(name: str, package: str = "crimescape.reporting", folder: str = "assets") -> str:
    return (resources.files(package) / folder / name).read_text(encoding="utf-8")


@cache
def chart_script() -> str:
    return asset("plotly.min.js", "plotly", "package_data")


def map_script() -> str:
    leaflet = _leaflet("leaflet.js").partition("//# sourceMappingURL")[0]
    return "\n".join([leaflet, *map(asset, _MAP_SCRIPTS)])


def map_style() -> str:
    return _leaflet("leaflet.css") + asset("map.css")


def _leaflet(name: str) -> str:
    return asset(name, "xstatic.pkg.leaflet", "data")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters.update(base_json=base_json, map_json=map_json, static_map=static_map)
    return environment.from_string(asset("page.html"), {"paper_width": PAPER_WIDTH})


def _blocks(page: Page) -> Iterator[Block]:
    for section in page.sections:
        for block in section.blocks:
            yield from block.figures.values() if isinstance(block, Gallery) else [block]


def render(page: Page, version: str, paper: Paper | None = None) -> str:
    """Each library is included only if it is used. Maps come first, so that they show sooner."""
    blocks = list(_blocks(page))
    live = (block for block in blocks if isinstance(block, Map) and not block.static)
    bases = list(dict.fromkeys(block.base for block in live))
    scripts = [asset("figures.js"), *([map_script()] if bases else []), asset("page.js")]
    if any(isinstance(block, Figure) for block in blocks):
        scripts.append(chart_script())
    return _template().render(
        page=page,
        version=version,
        bases=bases,
        paper=paper,
        style=asset("page.css") + (map_style() if bases else ""),
        scripts=scripts,
    )
