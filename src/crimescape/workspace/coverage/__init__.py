"""One account of what the records cover: by date, area, offence, position and time of day."""

from crimescape.workspace.coverage.account import LONGEST_LAG, Coverage
from crimescape.workspace.coverage.dates import Dates, Period, day_date, day_number
from crimescape.workspace.coverage.gaps import NEGLIGIBLE, Gap, affecting, outside
from crimescape.workspace.coverage.resolution import Resolution

__all__ = [
    "LONGEST_LAG",
    "NEGLIGIBLE",
    "Coverage",
    "Dates",
    "Gap",
    "Period",
    "Resolution",
    "affecting",
    "day_date",
    "day_number",
    "outside",
]
