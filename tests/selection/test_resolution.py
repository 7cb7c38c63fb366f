import pytest

from crimescape.workspace.coverage import Resolution
from crimescape.workspace.spans import Span


@pytest.mark.parametrize(
    ("name", "fitting", "horizon", "hundred_days"),
    [
        ("day", ["3d", "14d", "2w", "1m", "1y"], "7d", "100d"),
        ("week", ["14d", "2w"], "7d", "14w"),
        ("month", ["1m", "1y"], "1m", "3m"),
    ],
)
def test_only_whole_units_fit(name, fitting, horizon, hundred_days):
    resolution = Resolution(name)
    spans = ["3d", "14d", "2w", "1m", "1y"]
    assert [each for each in spans if resolution.fits(Span.parse(each, ""))] == fitting
    assert (str(resolution.horizon), str(resolution.nearest(100))) == (horizon, hundred_days)
    assert all(map(resolution.fits, (resolution.horizon, resolution.recent, resolution.year)))
