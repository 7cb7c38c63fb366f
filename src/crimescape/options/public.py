"""Turn a function of an options class into the public function that takes its keywords."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import MISSING
from difflib import get_close_matches
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from crimescape.errors import CrimescapeError, InputError
from crimescape.options.definition import Definition, Distance, Options, definitions
from crimescape.options.naming import in_python
from crimescape.options.values import described

Keywords = ParamSpec("Keywords")
Chosen = TypeVar("Chosen", bound=Options)
Answer = TypeVar("Answer")


def takes(
    kind: Callable[Keywords, Chosen],
) -> Callable[[Callable[[Chosen], Answer]], Callable[Keywords, Answer]]:
    """Editors and type checkers see the class's fields as the function's parameters."""
    known = definitions(cast(type[Options], kind))

    def decorate(work: Callable[[Chosen], Answer]) -> Callable[Keywords, Answer]:
        @wraps(work)
        def public(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Answer:
            try:
                _check_names(work.__name__, known, arguments, keywords)
                return work(kind(*arguments, **keywords))
            except CrimescapeError as error:
                error.args = (in_python(error.with_flags, known),)
                raise

        returns = inspect.signature(work).return_annotation
        signature = inspect.Signature(list(map(_parameter, known)), return_annotation=returns)
        del public.__wrapped__
        vars(public).update(__signature__=signature, options=kind)
        public.__annotations__ = {each.keyword: each.kind for each in known} | {"return": returns}
        public.__doc__ = _documented(kind.__doc__, inspect.getdoc(work), known)
        return public

    return decorate


def _check_names(
    function: str, known: Sequence[Definition], arguments: Sequence[Any], keywords: dict[str, Any]
) -> None:
    names = [each.keyword for each in known]
    by_position = [each.keyword for each in known if each.positional]
    if len(arguments) > len(by_position):
        allowed = f"only {' and '.join(by_position)}" if by_position else "nothing"
        raise InputError(f"{function} takes {allowed} by position. Give the others by keyword.")
    for name in keywords:
        if name in by_position[: len(arguments)]:
            raise InputError(f"{function} was given {name}= twice.")
        if name not in names:
            near = [f"{each}=" for each in get_close_matches(name, names, 1) or names]
            fix = f"Did you mean {near[0]}?" if len(near) == 1 else f"It has {', '.join(near)}."
            raise InputError(f"{function} has no option {name}=. {fix}")
    given = {*by_position[: len(arguments)], *keywords}
    for each in known:
        if each.default is MISSING and each.keyword not in given:
            raise InputError(f"{function} needs {each.keyword}=: {each.option.help}")


def _parameter(each: Definition) -> inspect.Parameter:
    new = inspect.Parameter
    how = new.POSITIONAL_OR_KEYWORD if each.positional else new.KEYWORD_ONLY
    default = new.empty if each.default is MISSING else each.default
    return new(each.keyword, how, default=default, annotation=each.kind)


def full_help(each: Definition) -> str:
    """With the choices and limits, which the help itself does not repeat."""
    option, more = each.option, []
    if each.choices:
        more.append(f"Choices: {', '.join(each.choices)}.")
    if option.limits:
        more.append("From {:g} to {:,.10g}.".format(*option.limits))
    if isinstance(option, Distance):
        more.append("A unit may follow, as in 500ft.")
    return " ".join([option.help, *more])


def _documented(summary: str | None, details: str | None, known: Sequence[Definition]) -> str:
    lines = [
        *filter(None, [summary and in_python(summary, known) + "\n", details and details + "\n"])
    ]
    lines += ["Parameters", "----------"]
    for each in known:
        keys = f" The keys are {', '.join(each.option.entries)}." * bool(each.option.entries)
        text = textwrap.fill(in_python(full_help(each), known) + keys, 92)
        lines += [f"{each.keyword} : {described(each.kind)}", textwrap.indent(text, "    ")]
    return "\n".join(lines)
