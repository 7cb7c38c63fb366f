"""One account of what the records cover: by date, area, position and time of day."""

from crimescape.workspace.coverage.account import Coverage
from crimescape.workspace.coverage.areas import NEGLIGIBLE, AreaGap
from crimescape.workspace.coverage.dates import Dates, Period, day_date, day_number
from crimescape.workspace.coverage.resolution import Resolution

__all__ = [
    "NEGLIGIBLE",
    "AreaGap",
    "Coverage",
    "Dates",
    "Period",
    "Resolution",
    "day_date",
    "day_number",
]
