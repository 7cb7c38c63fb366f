"""Fit what a caller passed to an option's type: a NumPy array to a tuple, a timestamp to a date."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Protocol, TypeAlias, Union, get_args, get_origin, runtime_checkable


@runtime_checkable
class Frame(Protocol):
    """A pandas, Polars or GeoPandas frame."""

    def join(self, *arguments: Any, **keywords: Any) -> Any: ...
    def pipe(self, *arguments: Any, **keywords: Any) -> Any: ...


@runtime_checkable
class Shape(Protocol):
    """A Shapely geometry."""

    @property
    def wkb(self) -> bytes: ...


PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = PathLike | Frame
Day: TypeAlias = str | date
_NAMES: dict[Any, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    date: "a date",
    os.PathLike: "a path",
    Frame: "a data frame",
    Shape: "a Shapely shape",
    Callable: "a function",
    Mapping: "a dict of text",
}


class UnfitError(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value
        self.is_short = isinstance(value, str | Real | NoneType | tuple) and len(repr(value)) < 60


def as_list(value: Any) -> list[Any]:
    """Options that repeat take one value or several."""
    if value is None:
        return []
    is_one = isinstance(value, str | bytes | Mapping | Frame) or getattr(value, "ndim", 1) == 0
    return [value] if is_one or not isinstance(value, Iterable) else list(value)


def alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def choices_in(kind: Any) -> list[str]:
    inner = (
        choices_in(get_args(each)[0]) if get_origin(each) is Sequence else get_args(each)
        for each in alternatives(kind)
        if get_origin(each) in (Literal, Sequence)
    )
    return [choice for some in inner for choice in some]


def fitted(value: Any, kind: Any) -> Any:
    """Raises `UnfitError` with the value, or the part of it, that fits none of the type's forms."""
    value = _plain(value)
    forms = alternatives(kind)
    if value is None and NoneType in forms:
        return None
    unfit = UnfitError(value)
    # A list that is allowed takes a single value too, so that the analysis meets one form only.
    for form in sorted(forms, key=lambda form: not _holds_any_of(form, forms)):
        try:
            return _as(value, get_origin(form) or form, get_args(form))
        except UnfitError as error:
            unfit = unfit if error.value is value else error
    raise unfit


def _holds_any_of(form: Any, forms: Sequence[Any]) -> bool:
    return get_origin(form) is Sequence and {*alternatives(get_args(form)[0])} <= {*forms}


def _plain(value: Any) -> Any:
    """Python's own value for one of NumPy's or pyproj's."""
    if type(value).__name__ == "datetime64":
        return value.astype("M8[D]").item() or value  # NaT is no date, and not None either
    if hasattr(value, "to_epsg"):
        return value.to_string()
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _as(value: Any, origin: Any, inner: tuple[Any, ...]) -> Any:
    if origin is Sequence:
        return tuple(fitted(each, inner[0]) for each in as_list(value))
    if origin is tuple and len(items := as_list(value)) == len(inner):
        return tuple(map(fitted, items, inner))
    if origin is Mapping and isinstance(value, Mapping):
        return {fitted(key, inner[0]): fitted(each, inner[1]) for key, each in value.items()}
    if origin is Literal and isinstance(value, str) and value.lower() in inner:
        return value.lower()
    if origin in (tuple, Mapping, Literal):
        raise UnfitError(value)
    return value if origin is Any else _single(value, origin)


def _single(value: Any, kind: Any) -> Any:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if kind is float and is_number:
        return value
    if kind is int and is_number and (isinstance(value, Integral) or float(value).is_integer()):
        return int(value)
    if kind is str and is_number:  # such as a district or an EPSG code
        return str(value)
    if kind is date and isinstance(value, date) and value == value:  # which pandas' NaT is not
        return date(value.year, value.month, value.day)
    if kind not in (int, float, date) and isinstance(value, kind):
        return value
    raise UnfitError(value)


def described(kind: Any) -> str:
    """The type, in words."""
    names: list[str] = []
    for form in alternatives(kind):
        origin, inner = get_origin(form) or form, get_args(form)
        if origin is Sequence:
            names += [*described(inner[0]).split(" or "), "a list of them"]
        elif origin is tuple:
            names.append(f"{len(inner)} values, each {described(inner[0])}")
        elif origin is Literal:
            names += map(repr, inner)
        elif origin is not NoneType:
            names.append(_NAMES.get(origin) or f"a {origin.__name__}")
    is_path = "a path" in names
    return " or ".join(name for name in dict.fromkeys(names) if not (is_path and name == "text"))
