from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import SHARED, needs_shared_data
from hypothesis import given, strategies as st
from sklearn.metrics import cohen_kappa_score

import crimescape
from crimescape.streetview.narratives import KINDS, Agreement
from crimescape.streetview.sources.tracks import read_track
from crimescape.streetview.sources.transcripts import parse_transcript

SAID = [
    (0, "We start on ZEBRA Road."),
    (10, "A man was shot on this corner."),
    (30, "There has not been a robbery here."),
    (50, "Lots of break-ins at these shops."),
    (70, "This park is quiet."),
]
WORDMAPPER = """Ride 4, morning

[00:01:00] We start on ZEBRA Road.
(00:01:10) A man was shot
on this corner.
00:01:30 There has not been a robbery here.

[0:01:50] Lots of break-ins at these shops.
[00:02:10] This park is quiet.
"""
SRT = """1
00:00:02,000 --> 00:00:04,000
We start on ZEBRA Road.

2
00:00:12,000 --> 00:00:14,000
<i>A man was shot</i>
on this corner.

3
00:00:32,000 --> 00:00:33,000
There has not been

4
00:00:33,000 --> 00:00:35,000
a robbery here.

5
00:00:52,000 --> 00:00:54,000
Lots of break-ins at these shops.

6
00:01:12,000 --> 00:01:14,000
This park is quiet.
"""
VTT = "WEBVTT\n\n" + "".join(
    f"cue-{at}\n{at // 60:02}:{at % 60:02}.000 --> 09:00.000 align:start\n"
    f"<v Guide>{text}\n\nNOTE murder\n\n"
    for at, text in SAID
)


@pytest.mark.parametrize("text", [WORDMAPPER, SRT, VTT, "\ufeff" + SRT.replace("\n", "\r\n")])
def test_the_three_formats_give_the_same_sentences(text):
    assert parse_transcript(text).rows() == SAID


ROLLING = "WEBVTT\nKind: captions\n\n" + "".join(
    f"00:00:{start:06.3f} --> 00:00:{end:06.3f} align:start position:0%\n{above}\n{below}\n\n"
    for start, end, above, below in [
        (1, 3, " ", "there<00:00:01.500><c> was</c><00:00:02.000><c> no</c>"),
        (3, 3.01, "there was no", " "),
        (3.01, 5, "there was no", "robbery<00:00:04.000><c> here.</c>"),
        (5, 5.01, "robbery here.", " "),
        (6, 7, " ", "Shots"),
        (7, 8, " ", "Shots fired."),
        (21, 22, " ", "Shots fired."),
    ]
)


def test_a_rolling_caption_counts_once_and_a_phrase_said_again_counts_again():
    assert parse_transcript(ROLLING).rows() == [
        (0, "there was no robbery here."),
        (5, "Shots fired."),
        (20, "Shots fired."),
    ]


@given(st.integers(1, 3), st.integers(1, 12))
def test_captions_that_roll_over_any_number_of_lines_give_each_line_once(height, count):
    lines = [f"Line {number} ends." for number in range(count)]
    text = "".join(
        f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n"
        + "\n".join(lines[: n + 1][-height:])
        + "\n\n"
        for n in range(count)
    )
    assert parse_transcript(text).rows() == list(enumerate(lines))


@given(
    st.lists(
        st.tuples(st.integers(0, 86_399), st.text("abc é", min_size=1).filter(str.strip)),
        min_size=1,
    )
)
def test_stamped_lines_come_back_with_their_times(lines):
    text = "\n".join(f"[{timedelta(seconds=at)}] {said}" for at, said in lines)
    assert parse_transcript(text).rows() == [
        (at - lines[0][0], " ".join(s.split())) for at, s in lines
    ]


@given(st.text("01:.,[]() ->\nab<", max_size=80))
def test_any_text_gives_sentences_or_none(text):
    assert all(sentence.strip() for sentence in parse_transcript(text)["sentence"])


@pytest.fixture
def track(located):
    """East at 10 m/s from 23:59:30, with no fix between the 20th and the 60th second."""
    seconds = np.array([0, 5, 20, 60, 65, 80])
    start = datetime(2025, 3, 4, 23, 59, 30)
    return located(10 * seconds, 0, time=[start + timedelta(seconds=int(s)) for s in seconds])


@pytest.fixture
def ride(write, track, workspace, tmp_path):
    def ride(start="23:59:30", text=WORDMAPPER):
        options = {"start": start, "workspace": workspace, "out": tmp_path / "out"}
        return crimescape.label_ride(write(text, "ride.txt"), track, **options)

    return ride


def test_violent_is_high_and_property_lower_at_the_interpolated_spot(ride, at):
    labels = ride()["labels"]
    assert labels["label"].to_list() == ["high", "lower"]
    assert labels["lon"].to_list() == pytest.approx(at([100, 500], 0)[0], abs=1e-6)


@pytest.mark.parametrize(
    "style", ["%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%FT%T+02:00"]
)
def test_a_track_may_spell_its_times_in_any_usual_way(style, track, write, at):
    text = track.with_columns(pl.col("time").dt.strftime(style)).write_csv(separator=";")
    route = read_track(write(text))
    assert route.at(np.array([route.moment("00:00:10")]))[0] == pytest.approx(at(400, 0), abs=1e-6)


def test_a_long_gap_hides_the_route_unless_the_car_stood_still(located):
    times = [datetime(2025, 1, 1, 9, minute) for minute in (0, 20, 40)]
    route = read_track(located([0, 5, 3000], 0, time=times))
    found = route.at(np.array([route.moment(text) for text in ("09:10", "09:30", "09:45")]))
    assert np.isnan(found[:, 0]).tolist() == [False, True, True]


@needs_shared_data
def test_a_real_gpx_track_keeps_its_fractions_of_a_second():
    route = read_track(SHARED / "street/gps/sf_30km_h.gpx")
    second = route.at(np.array([route.moment("07:00:00") + 2.495]))[0]
    assert second == pytest.approx([-122.461394, 37.793772], abs=1e-7)


def test_the_words_are_only_in_the_review_sheet(ride, workspace, tmp_path, stored_bytes):
    ride()
    sheet = tmp_path / "out/review-ride.csv"
    assert pl.read_csv(sheet)["suggested"].to_list() == [
        "neutral",
        "violent",
        "neutral",
        "property",
        "positive",
    ]
    assert "ZEBRA" in sheet.read_text()
    sheet.unlink()
    assert b"ZEBRA" not in stored_bytes(workspace) + stored_bytes(tmp_path / "out")


@pytest.mark.parametrize("start", [None, "12:00:00", "noon"])
def test_a_wrong_start_is_told_the_track_s_times(start, ride, workspace):
    with pytest.raises(crimescape.InputError, match="23:59:30 to 00:00:50"):
        ride(start)
    assert not workspace.exists()


def test_reviews_change_labels_and_outlast_a_second_run(ride, workspace, tmp_path):
    ride()
    path = tmp_path / "out/review-ride.csv"
    sheet = pl.read_csv(path)
    first = sheet.with_columns(correction=pl.Series([None, None, "Violent", "neutral", None]))
    second = sheet.with_columns(correction=pl.Series([None, None, "violent", None, None])).reverse()
    result = crimescape.review_labels([first, second], workspace=workspace)
    assert result.run["agreement"] == 0.8
    assert result["disputes"].rows() == [(sheet["id"][3], "neutral", "property")]
    assert result["labels"]["label"].to_list() == ["high", "high"]

    second.write_csv(path)
    assert ride()["labels"]["label"].to_list() == ["high", "high"]
    assert pl.read_csv(path).equals(second)
    settled = crimescape.review_labels(path, workspace=workspace)
    assert settled["labels"]["label"].to_list() == ["high", "high", "lower"]

    with pytest.raises(crimescape.InputError, match="row 1: the kind must be"):
        crimescape.review_labels(sheet.with_columns(correction=pl.lit("bad")), workspace=workspace)
    with pytest.raises(crimescape.InputError, match="not in this workspace"):
        crimescape.review_labels(sheet.with_columns(pl.col("id") + "x"), workspace=workspace)


@given(st.lists(st.tuples(st.sampled_from(KINDS), st.sampled_from(KINDS))))
def test_kappa_is_scikit_learn_s(pairs):
    first, second = map(pl.Series, zip(("violent", "neutral"), *pairs, strict=True))
    assert Agreement.of(first, second).kappa == pytest.approx(
        cohen_kappa_score(list(first), list(second))
    )
