"""Each option is defined once. Its flag, keyword, checks and reference entry come from that.

This package and every `options.py` import no heavy library, so that `--help` stays quick.
"""

from crimescape.options.definition import Definition, Distance, Option, Options, definitions
from crimescape.options.public import takes
from crimescape.options.values import Data, Day, Frame, PathLike, Shape, as_list

__all__ = [
    "Data",
    "Day",
    "Definition",
    "Distance",
    "Frame",
    "Option",
    "Options",
    "PathLike",
    "Shape",
    "as_list",
    "definitions",
    "takes",
]
