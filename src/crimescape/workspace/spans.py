"""Lengths of time as users type them: `7d`, `8w`, `3m`, `2y`."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from crimescape.errors import InputError

_UNITS = {"d": ("day", 1, 0), "w": ("week", 7, 0), "m": ("month", 0, 1), "y": ("year", 0, 12)}
LONGEST_DAYS = 36_600


@dataclass(frozen=True)
class Span:
    number: int
    unit: str

    @classmethod
    def parse(cls, text: str, option: str) -> "Span":
        pattern = r"(\d{1,5}) ?(d|days?|w|weeks?|m|mo|months?|y|years?)?"
        match = re.fullmatch(pattern, str(text).strip().lower())
        span = match and cls(int(match[1]), (match[2] or "d")[0])
        if not span or not 1 <= span.days <= LONGEST_DAYS:
            raise InputError(f"{option} {text!r} is not a length of time. Write 7d, 8w, 3m or 2y.")
        return span

    @property
    def months(self) -> int:
        """Zero for a span in days or weeks."""
        return self.number * _UNITS[self.unit][2]

    @property
    def days(self) -> int:
        """Near enough, for a span in months."""
        return self.number * _UNITS[self.unit][1] + round(self.months * 30.44)

    def after(self, day: date, times: int = 1) -> date:
        if not self.months:
            return day + timedelta(self.days * times)
        year, month = divmod(day.year * 12 + day.month - 1 + self.months * times, 12)
        return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))

    def __str__(self) -> str:
        return f"{self.number}{self.unit}"

    def in_words(self, times: int) -> str:
        """`13 weeks` for 13 spans of 7d."""
        number, unit = (1, "w") if self.days == 7 else (self.number, self.unit)
        name = _UNITS[unit][0] if number == 1 else f"{number}-{_UNITS[unit][0]} period"
        return f"{times} {name}{'' if times == 1 else 's'}"


def period_before(start: date, end: date) -> tuple[date, date]:
    """As many whole months, or else days, as from `start` up to `end`."""
    months = (end.year - start.year) * 12 + end.month - start.month
    if (end - start).days >= start.toordinal() - 31:
        return date.min, start
    if start.day == end.day == 1:
        return Span(months, "m").after(start, -1), start
    return start - (end - start), start
