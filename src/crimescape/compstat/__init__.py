"""The CompStat table: counts by area and category, what was expected, and what is unusual."""
