"""One definition gives the keyword, the flag, the checks and the help."""

import inspect
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import crimescape
from crimescape import CrimescapeError, InputError
from crimescape.cli.building import add_flags, flags_of
from crimescape.options import Data, Day, Option, Options, definitions, takes
from crimescape.options.common import column
from crimescape.options.naming import in_a_page


class Patrol(Options):
    """Plan a patrol."""

    beats: Annotated[Data, Option("The beats.", argument=True)] = field(kw_only=False)
    as_of: Annotated[Day | None, Option("The first day.", label="First day")] = None
    cars: Annotated[int, Option("How many cars.", limits=(1, 9))] = 2
    shifts: Annotated[Sequence[str], Option("The shifts.", ("--shift",))] = ()
    pace: Annotated[Literal["foot", "car"], Option("How they go.")] = "car"
    range: Annotated[tuple[float, float] | None, Option("Metres.")] = None
    radio: Annotated[bool, Option("Carry one.")] = True
    columns: Annotated[
        Mapping[str, str] | None,
        Option("By role.", entries={"name": column("Its name.", "--name-column")}),
    ] = None


@takes(Patrol)
def plan(options):
    if options.as_of == date(1999, 1, 1):
        raise InputError(
            "--as-of 1999-01-01 is too early for '--cars'. Give --pace foot, or see `x --shift`."
        )
    return vars(options)


@pytest.mark.parametrize(
    "day",
    [
        date(2024, 3, 1),
        datetime(2024, 3, 1, 9),
        pd.Timestamp("2024-03-01"),
        np.datetime64("2024-03-01T09"),
    ],
)
@pytest.mark.parametrize("several", [list, tuple, np.array, pd.Series])
def test_arrays_tuples_and_timestamps_arrive_as_plain_values(day, several):
    got = plan(
        "a.gpkg", as_of=day, cars=np.int64(3), shifts=several(["06-14"]), range=several([1.5, 2])
    )
    assert (got["as_of"], type(got["as_of"])) == (date(2024, 3, 1), date)
    assert (got["cars"], got["shifts"], got["range"]) == (3, ("06-14",), (1.5, 2))


def test_the_flags_give_what_the_keywords_do():
    app, seen = typer.Typer(), []
    app.command("plan")(flags_of(Patrol)(lambda **options: seen.append(plan(**options))))
    add_flags(app, ["plan"])
    words = "a.gpkg --cars 3 --shift 06-14 --pace FOOT --range 1 2 --no-radio --name-column B"
    assert CliRunner().invoke(app, words.split()).exit_code == 0
    keywords = {"shifts": "06-14", "pace": "foot", "range": [1, 2], "columns": {"name": "B"}}
    assert seen == [plan("a.gpkg", cars=3, radio=False, **keywords)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cars": 10}, "cars=10 must be from 1 to 9."),
        ({"cars": 2.5}, "cars= takes a whole number, not 2.5."),
        ({"cars": True}, "cars= takes a whole number, not True."),
        ({"pace": "horse"}, "pace='horse' is unknown. Choose from 'foot', 'car'."),
        ({"shifts": [{}]}, "shifts= takes text or a list of them, not this dict."),
        ({"range": [1]}, "range= takes 2 values, each a number, not this list."),
        ({"columns": {"nam": "B"}}, "columns=: 'nam' is not among 'name'."),
        ({"asof": 1}, "plan has no option asof=. Did you mean as_of=?"),
        ({"beats": "b"}, "plan was given beats= twice."),
    ],
)
def test_a_wrong_argument_is_named(keywords, message):
    with pytest.raises(InputError) as caught:
        plan("a.gpkg", **keywords)
    assert str(caught.value) == message


def test_each_reader_sees_the_option_as_they_would_type_it():
    with pytest.raises(InputError) as caught:
        plan("a.gpkg", as_of=date(1999, 1, 1))
    rest = " is too early for '--cars'. Give {}, or see `x --shift`."
    assert caught.value.with_flags == "--as-of 1999-01-01" + rest.format("--pace foot")
    assert str(caught.value) == "as_of='1999-01-01'" + rest.format("pace='foot'")
    in_page = in_a_page(caught.value.with_flags, definitions(Patrol))
    assert in_page == "“First day” 1999-01-01" + rest.format("“Pace” foot")


PUBLIC = [name for name in crimescape.__all__ if name.islower() and name != "use_cluster"]


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_parameter_is_typed_documented_and_checked(name):
    function = getattr(crimescape, name)
    parameters = inspect.signature(function).parameters
    required = {name: "x" for name, each in parameters.items() if each.default is each.empty}
    for keyword, parameter in parameters.items():
        assert parameter.annotation is not parameter.empty
        assert f"\n{keyword} : " in function.__doc__
        with pytest.raises(CrimescapeError, match=f"{keyword}="):
            function(**required | {keyword: object()})


def test_help_imports_no_heavy_library():
    code = (
        "import sys, crimescape.cli.main; print(*{'numpy', 'polars', 'pydantic'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_reference_is_current():
    from crimescape.cli.reference import reference

    written = (Path(__file__).parents[2] / "docs/reference.md").read_text(encoding="utf-8")
    assert written == reference(), "Run `make reference`."
