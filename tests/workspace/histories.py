"""A made-up records system, whose exports can be checked against what it really holds."""

import random
from collections import Counter
from datetime import datetime, timedelta

import polars as pl

OFFENCES = ["Theft", "Theft", "Theft", "Burglary", "Burglary", "Assault", "Damage", "Homicide"]
START = datetime(2023, 11, 1)
IDS = ("offence", "offence and case", "case", "yearly", "placeholders", "none")


class Records:
    """`exported` has each offence as the latest export that held it showed it."""

    def __init__(self, seed, ids, clock=True, days=45):
        self.random, self.ids, self.clock = random.Random(seed), ids, clock
        self.rows, self.exported, self.numbers = [], {}, Counter()
        self.places = [self._anywhere() for _ in range(400)]
        self.today = START
        self.advance(days)

    def _anywhere(self):
        lon, lat = self.random.uniform(-3.3, -3.1), self.random.uniform(55.9, 56)
        return {"lon": round(lon, 5), "lat": round(lat, 5), "district": "NS"[lat < 55.95] + "orth"}

    def _report(self, first, last):
        time = first + timedelta(minutes=self.random.randrange((last - first).days * 1440))
        time = time if self.clock else time.replace(hour=0, minute=0)
        year = time.year if self.ids == "yearly" else None
        self.numbers[year] += 1
        case = {"date": time, "case": self.numbers[year], **self.random.choice(self.places)}
        several = "case" in self.ids and self.random.random() < 0.15
        offences = (
            self.random.sample(sorted({*OFFENCES}), 2)
            if several
            else [self.random.choice(OFFENCES)]
        )
        pending = self.ids == "placeholders" and self.random.random() < 0.08
        for offence in offences:
            self.rows.append(
                {**case, "key": len(self.rows), "offence": offence, "pending": pending}
            )

    def advance(self, days):
        first, self.today = self.today, self.today + timedelta(days)
        for day in range(days):
            for _ in range(6):
                self._report(first + timedelta(day), first + timedelta(day + 1))

    def correct(self, days):
        """Late reports, and moved, reclassified and redated rows, among the last days."""
        first = self.today - timedelta(days)
        recent = [row for row in self.rows if row["date"] >= first + timedelta(1)]
        for row in self.random.sample(recent, len(recent) // 12):
            kinds = ["reclassify", "move", "redate"]
            if self.ids == "none" or row["pending"]:  # nothing else would show it to be that row
                kinds = kinds[: 1 + self.clock]
            match self.random.choice(kinds):
                case "reclassify":
                    row["offence"] = self.random.choice(OFFENCES)
                case "move":
                    near = [each for each in self.places if each["district"] == row["district"]]
                    row.update(self.random.choice(near))
                case "redate":
                    row["date"] -= timedelta(
                        hours=self.random.randrange(1, 20) if self.clock else 24
                    )
        for _ in range(len(recent) // 30):
            self._report(first, self.today)

    def since(self, days):
        return [row for row in self.rows if row["date"] >= self.today - timedelta(days)]

    def export(self, rows):
        self.exported |= {row["key"]: dict(row) for row in rows}
        table = pl.DataFrame(rows)
        case, offence = pl.format("C{}", "case"), pl.format("O{}", pl.col("key") + 1)
        ids = {
            "offence": {"id": offence},
            "offence and case": {"offense_id": offence, "case_number": case},
            "case": {"case_number": case},
            "yearly": {"case_number": pl.col("case")},
            "placeholders": {"id": pl.when("pending").then(pl.lit("PENDING")).otherwise(offence)},
            "none": {},
        }
        date = pl.col("date") if self.clock else pl.col("date").dt.date()
        return table.select(date, "offence", "district", "lon", "lat", **ids[self.ids])

    def parts(self, rows, count, shuffled):
        rows = self.random.sample(rows, len(rows)) if shuffled else rows
        size = len(rows) // count + 1
        return [self.export(rows[start : start + size]) for start in range(0, len(rows), size)]

    def split_by(self, rows, column):
        values = sorted({row[column] for row in rows})
        return [self.export([row for row in rows if row[column] == value]) for value in values]

    def truth(self):
        rows = self.exported.values()
        return Counter((row["date"], row["offence"], row["lon"], row["lat"]) for row in rows)


def held(incidents):
    return Counter(incidents.select("time", "category", "lon", "lat").rows())
