"""Taking addresses apart, and the names of streets."""

import random

import polars as pl
from hypothesis import given, settings, strategies as st

from crimescape.places.addresses import parse_addresses, split_junction
from crimescape.places.street_names import are_streets, display_name, display_names, street_keys

# Street, cross street, block and house number.
WRITTEN = {
    "5XX RICHARDS ST": ("Richards St", None, 500, None),
    "033XX W MADISON ST": ("W Madison St", None, 3300, None),
    "0000X N STATE ST": ("N State St", None, 0, None),
    "1500 BLOCK OF N MCDONALD ST": ("N McDonald St", None, 1500, None),
    "1500-1599 MAIN ST": ("Main St", None, 1500, None),
    "1 - 39 BLOCK OF L STREET NW": ("L Street NW", None, 0, None),
    "UNIT BLOCK OF E ST NW": ("E St NW", None, 0, None),
    "1400 W  37TH     AV": ("W 37th Ave", None, 1400, 1400),
    "300 E 21 ST Apt 4B": ("E 21 St", None, 300, 300),
    "2200 BLOCK N12TH St": ("N 12th St", None, 2200, None),
    "A ST / B AVE": ("A St", "B Ave", None, None),
    "C & Somerset St": ("C", "Somerset St", None, None),
    "KNIGHT ST AT E 61ST AVE": ("Knight St", "E 61st Ave", None, None),
    "oak st and 21 ave": ("Oak St", "21 Ave", None, None),
    "Main St@1st Ave": ("Main St", "1st Ave", None, None),
    "I-95 / MAIN ST": ("I-95", "Main St", None, None),
    "12 Lewis and Clark Blvd": ("Lewis and Clark Blvd", None, 0, 12),
    "On or near Stanwick Gardens": ("Stanwick Gardens", None, None, None),
    "On or near A40": ("A40", None, None, None),
    "On or near Sports/Recreation Area": ("Sports/Recreation Area", None, None, None),
    "Calle de Alcalá 45, 3º B, 28014 Madrid": ("Calle de Alcalá", None, 0, 45),
    "C/ Mayor 5": ("Calle Mayor", None, 0, 5),
    "Calle 5": ("Calle 5", None, None, None),
    "Rua Augusta, 1500 - apto 12": ("Rua Augusta", None, 1500, 1500),
    "RUA 25 DE MARCO 100": ("Rua 25 de Marco", None, 100, 100),
    "Hauptstraße 12a 10115 Berlin": ("Hauptstraße", None, 0, 12),
    "Kerkstraat 112-3": ("Kerkstraat", None, 100, 112),
    "Via Roma, 10": ("Via Roma", None, 0, 10),
    "123 Main St Springfield IL 62701": ("Main St", None, 100, 123),
    "Flat 2, Rose House, 12 High St, Cheltenham GL50 1AA": ("High St", None, 0, 12),
    "1203-555 W 4TH AV": ("W 4th Ave", None, 500, 555),
    "100 8 Mile Rd": ("8 Mile Rd", None, 100, 100),
    "1200 County Road 12": ("County Road 12", None, 1200, 1200),
    "12 Flat Rock Rd": ("Flat Rock Rd", None, 0, 12),
    "100 N St Louis Ave": ("N St Louis Ave", None, 100, 100),
    "OFFSET TO PROTECT PRIVACY": (None, None, None, None),
    "No. 557 Richards St": ("Richards St", None, 500, 557),
    "No 557 Kingsway": ("Kingsway", None, 500, 557),
    "Rua Augusta nº 1500 apto 12": ("Rua Augusta", None, 1500, 1500),
    "Av. Reforma No. 222 Int. 4": ("Av Reforma", None, 200, 222),
    "Safeway 557 Richards St": ("Richards St", None, 500, 557),
    "Safeway 557 Kingsway": (None, None, None, None),
    "O/S 12 High Street": ("High Street", None, 0, 12),
    "#1203-557 Richards St": ("Richards St", None, 500, 557),
    "12 Mile End Road": ("Mile End Road", None, 0, 12),
    "Old Road 12": ("Old Road", None, 0, 12),
    "8100 No 3 Rd": ("No 3 Rd", None, 8100, 8100),
    "No 3 Rd and Cook Rd": ("No 3 Rd", "Cook Rd", None, None),
    "Main St & Highway 99": ("Main St", "Highway 99", None, None),
    "Hwy 99 Frontage Rd": ("Hwy 99 Frontage Rd", None, None, None),
    "Via 4 Novembre 12": ("Via 4 Novembre", None, 0, 12),
    "800-899 DELMAR ST ST": ("Delmar St", None, 800, None),
    "500-700 blocks of Richards St near Pender St, Harbour": ("Richards St", None, 600, None),
    "Supermarket near 500 block of Richards St and Pender St": ("Richards St", None, 500, None),
    "Near 48th Ave & Cedar St (north), Harbour": ("48th Ave", "Cedar St", None, None),
    "12": (None, None, None, None),
}


def parsed(*texts):
    return parse_addresses(pl.Series(texts, dtype=pl.String)).drop("town").rows()


def test_addresses_are_taken_apart():
    assert dict(zip(WRITTEN, parsed(*WRITTEN), strict=True)) == WRITTEN


def test_spellings_of_one_street_share_a_key_and_other_streets_do_not():
    streets = [
        ["W 4TH AV", "West Fourth Avenue", "w. 04th ave.", "W 4 AVE"],
        ["E 4TH AVE"],
        ["W 4TH ST"],
        ["W 14TH AVE"],
        ["St Luke's Rd", "SAINT LUKES ROAD"],
        ["MC DONALD ST", "McDonald Street"],
        ["Hauptstr.", "Hauptstraße", "HAUPT STRASSE"],
        ["Avda. de América", "AVENIDA AMERICA"],
        ["North Ave"],
        ["W North Ave"],
    ]
    keys = [set(street_keys(pl.Series(spellings))) for spellings in streets]
    assert all(len(each) == 1 for each in keys)
    assert len(set.union(*keys) - {None}) == len(streets)


def test_kinds_of_place_are_not_streets():
    names = ["Parking Area", "Petrol Station", "OFFSET TO PROTECT PRIVACY", None, "Station Road"]
    assert are_streets(pl.Series(names)).to_list() == [False, False, False, False, True]
    assert display_names(pl.Series(["MCDONALD ST", None])).to_list() == ["McDonald St", None]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 9999), st.integers(1, 999))
def test_neither_number_stays_in_the_name_and_a_flat_is_never_the_house(house, flat):
    forms = [
        "{0} Elm Road",
        "Elm Road {0}",
        "{0}B Elm Road #{1}",
        "Flat {1}, {0} Elm Road",
        "{0} 1/2 Elm Road Apt. {1}",
        "{1}/{0} Elm Road",
        "{0} Elm Road, Unit {1}, Leeds",
    ]
    found = parsed(*(form.format(house, flat) for form in forms))
    assert set(found) == {("Elm Road", None, house // 100 * 100, house)}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.text("0159Xx -/&,.#(éStAveN", max_size=25) | st.text(max_size=12), max_size=30))
def test_any_text_is_read(texts):
    assert len(parsed(*texts)) == len(texts)


def test_a_stored_name_is_already_tidy():
    names = {name for street, cross, block, _ in WRITTEN.values() for name in (street, cross)}
    names -= {None, "Lewis and Clark Blvd"}
    assert all(split_junction(name) == (name, None) for name in names)


def test_no_remark_or_order_leaves_a_house_or_flat_number_in_a_street():
    before = ["", "No. ", "No ", "Nº ", "Nr.", "#", "Old ", "Opp ", "The Crown ", "Flat {1} "]
    before += ["#{1}-", "{1} ", "Lot {1} ", "B{1} ", "O/S ", "Shop {1}, ", "Elm Rd / ", "Rear {1} "]
    streets = ["High Street", "St Marys Road", "Mile End Road", "Kingsway", "de Beauvoir Road"]
    streets += ["Old Road", "North Avenue", "Rua Augusta", "Avenue Foch", "Court Road", "Alameda"]
    after = ["", " {1}", " apto {1}", " nº {1}", ", {1}B", " No {1}", " - {1}", " casa {1} fundos"]
    orders = ["{{0}} {}", "{{0}}A {}", "{} {{0}}", "{} nº {{0}}", "{}, {{0}}"]
    pick = random.Random(0)
    texts = [
        (
            pick.choice(before)
            + pick.choice(orders).format(pick.choice(streets))
            + pick.choice(after)
        ).format(*(pick.randrange(1, 10 ** pick.randint(1, 4)) for _ in range(2)))
        for _ in range(4000)
    ]
    names = {text: f"{row[0]} {row[1]}" for text, row in zip(texts, parsed(*texts), strict=True)}
    assert {text: name for text, name in names.items() if any(map(str.isdigit, name))} == {}


def test_a_possessive_that_the_publisher_capitalised_is_tidied():
    assert display_name("King'S Barton Street") == "King's Barton Street"
