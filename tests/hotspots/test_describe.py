"""A box's peak hours, and the sentence that says why it was chosen."""

import re

import numpy as np
import pytest
from hypothesis import given, strategies as st

from crimescape.features.signals import RECENT
from crimescape.hotspots.describe import _reason, busiest_hours
from crimescape.selection.shifts import Shift


@pytest.mark.parametrize(
    ("hours", "weekdays", "peak"),
    [
        (None, None, "17-21"),
        ("22-06", None, "23-03"),
        ("22-06", "fri", "02-06"),
        ("18-22", None, "18-20"),
        ("06-14", None, None),
    ],
)
def test_peak_hours_lie_inside_the_shift(hours, weekdays, peak):
    profile = np.zeros((7, 24))
    profile[:, 17:21] = 50
    profile[:4, [23, 0, 1, 2]] = 9
    profile[5, 2:6] = 3  # Friday night's small hours
    assert busiest_hours(profile, Shift.parse(hours, weekdays)) == peak


def test_a_peak_may_span_midnight():
    profile = np.zeros((7, 24))
    profile[:, [22, 23, 0, 1]] = 1
    assert busiest_hours(profile, Shift()) == "22-02"


@given(st.integers(0, 80), st.integers(0, 900), st.floats(0, 1))
def test_a_reason_agrees_with_its_numbers(recent, earlier, weight):
    year = recent + earlier
    box = {"recent": recent, "last_year": year, "all_history": year, "other_last_year": 0}
    said = _reason(box, {RECENT: weight, "rest": 1 - weight}, "the last 4 weeks", 28 / 364)
    usual = re.search(r"about ([\d.]+) is usual", said)
    if said.startswith("Recent run"):
        assert recent > float(usual[1])
    elif said.startswith("Quieter"):
        assert recent < float(usual[1])
    else:
        assert f"{year:,} in the last year" in said
