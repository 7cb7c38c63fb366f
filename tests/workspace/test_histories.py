"""Cut a true history into parts, filters and re-exports, and get the history back."""

import os
from itertools import product

import pytest
from histories import IDS, Records, held

import crimescape
from crimescape import AmbiguousInputError

SEEDS = range(int(os.environ.get("HISTORY_SEEDS", "1")))


def first_exports(records, ingest):
    rows = records.rows
    match records.random.choice(["whole", "cut", "shuffled", "offence", "district"]):
        case "whole":
            files = [records.export(rows)]
        case "cut" | "shuffled" as how:
            files = records.parts(rows, records.random.randint(2, 5), shuffled=how == "shuffled")
        case column:
            files = records.split_by(rows, column)
    try:
        ingest(files)
    except AmbiguousInputError:
        # With only case numbers, a part can be just like a list of corrections.
        assert records.ids == "case"
        ingest(files, treat_as="separate")


def weekly_exports(records):
    records.advance(7)
    records.correct(days := records.random.choice([14, 28]))
    rows = records.since(days + 2)
    match records.random.choice(["window", "window", "everything", "district"]):
        case "window":
            return [records.export(rows)]
        case "everything":
            return [records.export(records.rows)]
        case column:
            return records.split_by(rows, column)


@pytest.mark.parametrize(("seed", "ids", "clock"), list(product(SEEDS, IDS, [True, False])))
def test_the_history_comes_back_and_so_does_each_step(ingest, stored, workspace, seed, ids, clock):
    records = Records(f"{seed} {ids} {clock}", ids, clock)
    first_exports(records, ingest)
    steps = [records.truth()]
    assert held(stored()) == steps[0]
    for _ in range(3):
        imported = ingest(files := weekly_exports(records))
        steps.append(records.truth())
        assert held(stored()) == steps[-1]
        assert (imported.incidents, imported.rows_removed) == (steps[-1].total(), 0)
    records.advance(1)
    one_offence = [row for row in records.since(20) if row["offence"] == "Burglary"]
    ingest([records.export(one_offence), *files])
    assert held(stored()) == records.truth()
    for step in reversed(steps):
        crimescape.undo_import(workspace=workspace)
        assert held(stored()) == step
