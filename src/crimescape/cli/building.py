"""Make commands from the analyses' option classes."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import MISSING
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer

import crimescape
from crimescape.cli.printing import say, show
from crimescape.errors import InputError
from crimescape.options import Definition, Distance, Options, definitions
from crimescape.options.public import full_help
from crimescape.options.values import alternatives

Command = Callable[..., None]
_METAVARS = {int: "N", float: "NUMBER", str: "TEXT", list[str]: "TEXT"}
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _join_cluster(context: typer.Context, address: str | None) -> None:
    if address:
        context.with_resource(crimescape.use_cluster(address))


Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Do the work on this Dask scheduler's workers.",
        callback=_join_cluster,
        expose_value=False,
    ),
]


def flags_of(kind: type[Options]) -> Callable[[Command], Command]:
    """Give a command the class's options, which reach its `**options` as Python's keywords."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**typed: Any) -> None:
            given = {each.keyword: _value(each, typed) for each in _typed_options(kind)}
            command(**typed, **{name: each for name, each in given.items() if each is not None})

        vars(call).update(__signature__=inspect.Signature(), kind=kind)
        call.__doc__ = command.__doc__ or kind.__doc__
        return call

    return decorate


def _typed_options(kind: type[Options]) -> list[Definition]:
    return [each for each in definitions(kind) if not each.option.python_only]


def add_flags(app: typer.Typer, words: Collection[str]) -> None:
    """Only the commands named in `words` get their flags: building them all would slow each run."""
    for command in app.registered_commands:
        if command.callback and (command.name or command.callback.__name__) in words:
            _give_flags(command.callback)
    for group in app.registered_groups:
        if group.typer_instance and (not isinstance(group.name, str) or group.name in words):
            if (own := group.typer_instance.registered_callback) and own.callback:
                _give_flags(own.callback)
            add_flags(group.typer_instance, words)


def _give_flags(call: Any) -> None:
    if hasattr(call, "kind"):
        own = inspect.signature(call.__wrapped__).parameters.values()
        parameters = [flag for each in _typed_options(call.kind) for flag in _parameters(each)]
        parameters += [
            each.replace(kind=each.KEYWORD_ONLY) for each in own if each.kind != each.VAR_KEYWORD
        ]
        call.__signature__ = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}


def add_command(
    app: typer.Typer, name: str | None, kind: type[Options], function: str, *, cluster: bool = False
) -> None:
    """A command that calls a public function and prints its answer. With no name, the group's."""

    def run(context: typer.Context, **options: Any) -> None:
        if _runs_alone(context):
            answer = getattr(crimescape, function)(**options)
            show(answer, options["out"]) if "out" in options else say(answer)

    def run_anywhere(context: typer.Context, cluster: Cluster = None, **options: Any) -> None:
        run(context, **options)

    register = app.command(name) if name else app.callback(invoke_without_command=True)
    register(flags_of(kind)(run_anywhere if cluster else run))


def _runs_alone(context: typer.Context) -> bool:
    """Whether a command that has subcommands was itself asked for."""
    if context.invoked_subcommand is None:
        return True
    for name in context.params:
        source = context.get_parameter_source(name)
        if source is not None and source.name == "COMMANDLINE":
            raise InputError(
                f"Put the options after `{context.invoked_subcommand}`, not before it."
            )
    return False


def _parameters(each: Definition) -> Iterator[inspect.Parameter]:
    for key, option in each.option.entries.items():
        if not option.python_only:
            yield from _parameters(Definition(f"{each.keyword}_{key}", str, None, False, option))
    if each.option.entries:
        return
    option = each.option
    kind: Any = str if isinstance(option, Distance) else _typed_as(each.kind)
    default = option.terminal_default or (None if each.default in ((), {}) else each.default)
    repeats = kind == list[str] and not option.argument
    shown: dict[str, Any] = {
        "help": full_help(each) + " Repeat it for several." * repeats,
        "metavar": option.metavar
        or (each.keyword.upper() if option.argument else _METAVARS.get(kind)),
        "rich_help_panel": option.group,
    }
    flags = each.flags
    if kind is bool and default is not False:
        flags = (f"{flags[0]}/--no-{flags[0][2:]}",)
    how = (
        typer.Argument(show_default=False, **shown)
        if option.argument
        else typer.Option(*flags, **shown)
    )
    yield inspect.Parameter(
        each.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if default is MISSING else default,
        annotation=Annotated[kind | None, how],
    )


def _typed_as(kind: Any) -> Any:
    """What the terminal parses. Everything else stays text, for the option's own checks."""
    forms = [each for each in alternatives(kind) if each is not type(None)]
    for form in forms:
        repeats = get_origin(form) is Sequence and get_args(form)[0] not in (int, float)
        if repeats or get_origin(form) is Mapping:
            return list[str]
    if len(forms) == 1 and get_origin(forms[0]) is tuple:
        return tuple[*map(_typed_as, get_args(forms[0]))]  # type: ignore[misc]
    return forms[0] if forms in ([bool], [int], [float]) else str


def _value(each: Definition, typed: dict[str, Any]) -> Any:
    if each.option.entries:
        values = {key: typed.pop(f"{each.keyword}_{key}", None) for key in each.option.entries}
        return {key: value for key, value in values.items() if value} or None
    value = typed.pop(each.keyword)
    if value and any(get_origin(form) is Mapping for form in alternatives(each.kind)):
        value = dict(text.rpartition("=")[::2] for text in value)
        if "" in value:
            raise InputError(f"Write {each.flags[0]} as {each.option.metavar}.")
    return value
