"""What follows from records that give each incident's day, or only its week or month."""

from enum import StrEnum

from crimescape.errors import InputError
from crimescape.workspace.spans import Span


class Resolution(StrEnum):
    """The finest unit of time that the records give. Its value is that unit's name.

    Ask it what the records allow, and not which one it is. It is `coverage.resolution`, or
    `dates.resolution`; which dates begin a unit is for `Dates.unit_of` and `Coverage.require_edge`.
    """

    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    @property
    def has_days(self) -> bool:
        """Whether there are single days, and so weekdays and perhaps hours."""
        return self is Resolution.DAY

    @property
    def has_weeks(self) -> bool:
        return self is not Resolution.MONTH

    @property
    def unit(self) -> Span:
        """1d, 1w or 1m."""
        return Span(1, self[0])

    @property
    def per_year(self) -> int:
        return {"day": 365, "week": 52, "month": 12}[self]

    @property
    def horizon(self) -> Span:
        """The shortest period that is free of the weekly cycle, and so the default: 7d or 1m."""
        return Span(7, "d") if self.has_weeks else self.unit

    @property
    def recent(self) -> Span:
        """What "lately" means: 4w or 1m."""
        return Span(4, "w") if self.has_weeks else self.unit

    @property
    def year(self) -> Span:
        """How far back the same period of last year is: 52w, for the same weekdays, or 1y."""
        return Span(52, "w") if self.has_weeks else Span(1, "y")

    def fits(self, span: Span) -> bool:
        """Whether the span is a whole number of units."""
        if not self.has_weeks:
            return bool(span.months)
        return self.has_days or not (span.months or span.days % 7)

    def nearest(self, days: float, *, at_least: int = 1) -> Span:
        """The span that fits and is closest to this many days, of `at_least` so many units."""
        return Span(max(round(days / self.unit.days), at_least), self.unit.unit)

    def require_days(self, what: str) -> None:
        if not self.has_days:
            raise InputError(f"The records have {self}s only, so {what} cannot apply.")
