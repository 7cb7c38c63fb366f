"""Numbers and dates as a reader would say them."""

from collections.abc import Sequence
from datetime import date, timedelta


def about(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.1f}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def chance(probability: float) -> str:
    """Never rounds to a certainty."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def day(when: date) -> str:
    return f"{when:%a} {when.day} {when:%b %Y}"


def period(start: date, end: date) -> str:
    """Names the last day inside the period, as people do, although `end` is exclusive."""
    last = end - timedelta(1)
    return day(start) if last == start else f"{day(start)} to {day(last)}"


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('x') else 's'}"


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def with_interval(
    point: float | None, low: float | None, high: float | None, *, digits: int = 1
) -> str:
    interval = "" if low is None else f" ({low:+.{digits}f} to {high:+.{digits}f})"
    return "" if point is None else f"{point:+.{digits}f}{interval}"


def change(now: float | None, before: float | None) -> str:
    """A percentage of a handful would mislead, so that is given as a difference."""
    if now is None or before is None:
        return ""
    said = f"{now / before - 1:+.0%}" if before >= 20 else f"{now - before:+,.0f}"
    return said[1:] if said[1] == "0" else said
