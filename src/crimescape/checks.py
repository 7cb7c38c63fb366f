"""Checks of options that several analyses take."""

from collections.abc import Collection

from crimescape.errors import InputError, listing


def require_between(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{option} {value} must be from {low:g} to {high:g}.")


def one_of(option: str, value: str, choices: Collection[str]) -> str:
    """The choice that the user typed, in any letter case."""
    if value.lower() not in choices:
        raise InputError(f"{option} {value!r} is unknown. Choose from {listing(choices)}.")
    return value.lower()
