import json

import polars as pl
import pytest
from helpers import CLEAN, SHARED, needs_shared_data

from crimescape import InputError
from crimescape.sources.offences import is_left_out

ANSWERS = [
    {**answer, "path": folder / answer["file"]}
    for folder in (SHARED / "exports", SHARED.parent / "faults/exports")
    if folder.is_dir()
    for answer in json.loads((folder / "answers.json").read_bytes())
]


@needs_shared_data
@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer["file"])
def test_real_exports(answer, command, workspace, stored):
    done = command("ingest", answer["path"], *answer["options"], "--json", "-w", workspace)
    result = json.loads(done.out)
    facts = ["rows_read", "rows_unlocated", "rows_rejected", "first", "last", "incidents"]
    assert {fact: result[fact] for fact in facts} == {fact: answer[fact] for fact in facts}
    if "an_offence" in answer:
        assert set(answer["an_offence"]) & set(stored()["category"])
    if not (answer["may_refuse"] or "no_header" in answer["file"]):
        (columns,) = result["columns"].values()
        for role in ("category", "area", "id"):
            assert columns.get(role, "-") in (answer["columns"][role] or "-")


@needs_shared_data
def test_monthly_files_keep_every_row_without_an_id(ingest, stored):
    paths = sorted((SHARED / "gloucestershire/crime").iterdir())
    expected = sum(
        pl.read_csv(path)["Crime type"].eq("Anti-social behaviour").sum() for path in paths
    )
    ingest(SHARED / "gloucestershire/crime")
    assert len(stored(category="anti-social behaviour")) == expected


@pytest.mark.parametrize(
    ("header", "row", "roles"),
    [
        (
            "fecha_inicio,fecha_hecho,hora_hecho,delito,alcaldia_hecho",
            "2024-03-09,2024-03-01,14:30,Robo,Centro",
            {"time": "fecha_hecho + hora_hecho", "category": "delito", "area": "alcaldia_hecho"},
        ),
        (
            "CATEGORIE,DATE,QUART,PDQ",
            "Vol,2024-03-01,soir,21",
            {"time": "DATE", "category": "CATEGORIE", "area": "PDQ"},
        ),
        (
            "OBJECTID,OffenseDate,OffenseTime,OffenseType,ReportDate",
            "1,2024-03-01,0930,Theft,2024-03-02",
            {
                "time": "OffenseDate + OffenseTime",
                "reported": "ReportDate",
                "category": "OffenseType",
            },
        ),
        (
            "INCIDENT_NUMBER,OFFENSE_CODE,OFFENSE_DESCRIPTION,OCCURRED_ON_DATE,YEAR,MONTH,HOUR",
            "I1,619,LARCENY,2024-03-01 09:30:00,2024,3,9",
            {
                "time": "OCCURRED_ON_DATE",
                "id": "INCIDENT_NUMBER",
                "category": "OFFENSE_DESCRIPTION",
            },
        ),
    ],
)
def test_layouts_are_read_by_general_rules(header, row, roles, ingest, write):
    assert ingest(write(f"{header}\n{row}\n")).columns == {"export.csv": roles}


def test_nothing_about_people_reaches_the_workspace(ingest, workspace):
    private = CLEAN.drop("category").with_columns(
        victim_name=pl.lit("SECRET name"),
        victim_address=pl.lit("SECRET road"),
        date_of_birth=pl.lit("1971-02-03"),
        description=pl.format("SECRET said {}", "id"),
        address=pl.lit("98765 High Street, Flat SECRET"),
    )
    said = str(ingest(private))
    kept = [
        pl.read_parquet(path).write_csv() if path.suffix == ".parquet" else path.read_text()
        for path in workspace.rglob("*.*")
        if path.is_file()
    ]
    assert "High Street" in "".join(kept)
    assert not any(
        secret in text for text in [said, *kept] for secret in ("SECRET", "98765 ", "1971-")
    )


def test_which_offences_are_left_out():
    out = [
        "NARCOTICS",
        "Drugs",
        "Traffic stop",
        "WARRANTS",
        "Vehicle Collision",
        "NON - CRIMINAL",
        "Burglar alarm",
    ]
    kept = [
        "Robbery of drug store",
        "Assault with a deadly weapon",
        "HUMAN TRAFFICKING",
        "Anti-social behaviour",
    ]
    assert list(filter(is_left_out, out + kept)) == out


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("Category=theft|ROBBERY", "A1 A3 A4"),
        ("district!=north", "A3 A4"),
        ("category~étal", "A2"),
        ("date>=2024-03-15", "A3 A4"),
        ("latitude<55.95", "A2"),
    ],
)
def test_where_filters_rows_and_counts_them(where, ids, ingest, stored):
    assert ingest(CLEAN, where=where).rows_filtered == 4 - len(ids.split())
    assert stored()["id"].to_list() == ids.split()


def test_a_filter_that_matches_nothing_names_what_exists(ingest):
    with pytest.raises(InputError, match=r"category=arson.*'Robbery', 'Theft'"):
        ingest(CLEAN, where="category=arson")


def test_kept_columns_can_be_filtered_and_are_remembered(ingest, stored):
    ingest(CLEAN[:1])
    ingest(CLEAN[:3].with_columns(pl.Series("Was Arrest", [True, False, True])), keep="was_arrest")
    ingest(CLEAN[3:].with_columns(pl.Series("Was Arrest", [True])))
    assert stored(where="was arrest=TRUE")["id"].to_list() == ["A1", "A3", "A4"]
