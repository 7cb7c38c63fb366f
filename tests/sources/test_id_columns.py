import polars as pl
import pytest

from crimescape.sources.batches import Reading
from crimescape.sources.incidents import read_incidents
from crimescape.sources.tables import table_from_frame

ROWS = range(40)
CASES = [f"24-{5000 + row // 2 * 7}" for row in ROWS]
OFFENCES = [str(880_000 + row * 13) for row in ROWS]
SUFFIXED = [f"{case}-0{row % 2}" for row, case in enumerate(CASES)]
NUMBERED = [row + 1 for row in ROWS]


def read(columns, rows=slice(None), **named):
    frame = pl.DataFrame(columns).with_columns(date=pl.lit("2024-03-01"))[rows]
    return read_incidents(table_from_frame(frame), Reading(named), Reading())


@pytest.mark.parametrize("rows", [slice(None), slice(1, 3), slice(20, 21), slice(20, None)])
@pytest.mark.parametrize(
    ("columns", "row_id", "case"),
    [
        ({"INCIDENT_ID": CASES, "OFFENSE_ID": OFFENCES}, "OFFENSE_ID", "INCIDENT_ID"),
        ({"Case Number": CASES, "ID": OFFENCES}, "ID", "Case Number"),
        ({"IncidntNum": CASES, "PdId": SUFFIXED}, "PdId", "IncidntNum"),
        ({"Report No": CASES, "Incident ID": OFFENCES}, "Incident ID", "Report No"),
        ({"id": NUMBERED, "case_no": CASES}, "case_no", None),
        ({"_id": OFFENCES, "OBJECTID": OFFENCES, "EVENT_ID": CASES}, "EVENT_ID", None),
        ({"FID": NUMBERED, "Address ID": OFFENCES, "victim_id": OFFENCES}, None, None),
        ({"id": NUMBERED}, "id", None),
    ],
)
def test_every_part_of_an_export_gets_the_same_ids(columns, row_id, case, rows):
    roles = read(columns, rows).roles
    assert (roles.get("id"), roles.get("case")) == (row_id, case)


def test_values_overrule_a_name():
    assert read({"crime_id": CASES, "record_id": OFFENCES}).roles["id"] == "record_id"


def test_a_case_number_can_be_named_and_is_tidied():
    batch = read({"id": OFFENCES, "dossier": [f" {case} " for case in CASES]}, case="dossier")
    assert batch.rows["case"].to_list() == CASES
