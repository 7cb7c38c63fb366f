"""An analysis's options are the fields of a class, each annotated with its help and limits."""

from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

from crimescape.errors import InputError, listing
from crimescape.options.distances import HOW_TO_WRITE, may_be_one_number, metres_in
from crimescape.options.values import UnfitError, alternatives, choices_in, described, fitted

Other = TypeVar("Other", bound="Options")


@dataclass(frozen=True)
class Option:
    """What a field's type and default do not say. Help names other options by their flags."""

    help: str
    flags: tuple[str, ...] = ()  # where the keyword does not give the flag
    metavar: str | None = None
    limits: tuple[float, float] | None = None
    choices: Collection[str] = ()  # for text that a `Literal` cannot list
    group: str | None = None  # the heading that it stands under
    label: str | None = None  # in a page, where the keyword does not give it
    argument: bool = False  # in a terminal it has no flag
    python_only: bool = False
    terminal_default: Any = None
    entries: Mapping[str, "Option"] = field(default_factory=dict)  # a mapping's keys, a flag each


@dataclass(frozen=True)
class Distance(Option):
    """An option in metres, which may be written with a unit, as in `500ft`."""

    metavar: str | None = "DISTANCE"


@dataclass(frozen=True)
class Definition:
    keyword: str
    kind: Any
    default: Any  # MISSING for one that must be given
    positional: bool
    option: Option

    @property
    def flags(self) -> tuple[str, ...]:
        return self.option.flags or ("--" + self.keyword.replace("_", "-"),)

    @property
    def label(self) -> str:
        return self.option.label or self.flags[0].strip("-").replace("-", " ").capitalize()

    @property
    def choices(self) -> list[str]:
        return [*self.option.choices, *choices_in(self.kind)]

    def checked(self, value: Any) -> Any:
        """The value in the plain form that the analysis works with."""
        option, name = self.option, self.flags[0]
        if isinstance(option, Distance) and isinstance(value, str):
            value = self._in_metres(value)
        if isinstance(value, str) and value.lower() in self.choices:
            value = value.lower()
        elif isinstance(value, str) and option.choices:
            raise self._unknown(value, option.choices)
        try:
            value = fitted(value, self.kind)
        except UnfitError as unfit:
            if isinstance(unfit.value, str) and self.choices:
                raise self._unknown(unfit.value, self.choices) from None
            given = repr(unfit.value) if unfit.is_short else f"this {type(unfit.value).__name__}"
            raise InputError(f"{name} takes {described(self.kind)}, not {given}.") from None
        if option.limits and isinstance(value, int | float):
            (low, high), unit = option.limits, " metres" * isinstance(option, Distance)
            if not low <= value <= high:
                raise InputError(f"{name} {value} must be from {low:g} to {high:,.10g}{unit}.")
        if option.entries and (unknown := {*(value or ())} - {*option.entries}):
            raise InputError(f"{name}: {listing(unknown)} is not among {listing(option.entries)}.")
        return value

    def _in_metres(self, text: str) -> float | str:
        if "," in text and str in alternatives(self.kind):  # a list of them
            if may_be_one_number(text):
                raise InputError(
                    f"{self.flags[0]} {text!r} could be one distance or several. Write each with "
                    "its unit and no comma inside it, as in 1500ft,0.5km."
                )
            return ",".join(str(self._in_metres(each)) for each in text.split(","))
        if (metres := metres_in(text)) is None and str not in alternatives(self.kind):
            raise InputError(f"{self.flags[0]} takes {HOW_TO_WRITE}, not {text!r}.")
        return text if metres is None else metres

    def _unknown(self, value: str, choices: Collection[str]) -> InputError:
        return InputError(f"{self.flags[0]} {value!r} is unknown. Choose from {listing(choices)}.")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """A subclass's docstring sums up its command. Checks across fields go in `check`."""

    def __init_subclass__(cls) -> None:
        summary, cls.__doc__ = cls.__doc__, "-"  # or `dataclass` would slowly make one up
        dataclass(kw_only=True, eq=False, repr=False)(cls)
        cls.__doc__ = summary

    def __post_init__(self) -> None:
        for each in definitions(type(self)):
            setattr(self, each.keyword, each.checked(getattr(self, each.keyword)))
        self.check()

    def check(self) -> None:
        """Raise an `InputError` if the options do not go together."""

    def keywords(self, *kinds: type["Options"]) -> dict[str, Any]:
        """The values of the options that these classes define too."""
        shared = (each.keyword for kind in kinds for each in definitions(kind))
        return {name: getattr(self, name) for name in shared if hasattr(self, name)}

    def as_a(self, kind: type[Other], **changes: Any) -> Other:
        """Another class's options, with these values for the ones that both have."""
        return kind(**self.keywords(kind) | changes)


def definitions(kind: type[Options]) -> tuple[Definition, ...]:
    """Those that can be given by position come first."""
    found = (
        Definition(
            each.name,
            each.type.__origin__,  # type: ignore[union-attr]
            each.default if each.default_factory is MISSING else each.default_factory(),
            not each.kw_only,
            each.type.__metadata__[-1],  # type: ignore[union-attr]
        )
        for each in fields(kind)
    )
    return tuple(sorted(found, key=lambda each: not each.positional))
