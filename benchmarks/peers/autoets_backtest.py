"""One-step forecasts by statsforecast's AutoETS: `autoets_backtest.py COUNTS TEST_FROM OUT`."""

import sys

import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import AutoETS

counts, test_from, out = sys.argv[1:]
names = {"area": "unique_id", "period": "ds", "count": "y"}
table = pd.read_csv(counts, parse_dates=["period"]).rename(columns=names)
season, frequency = (12, "MS") if table["ds"].dt.is_month_start.all() else (52, "W-MON")
tested = table.loc[table["ds"] >= test_from, "ds"].nunique()
found = StatsForecast([AutoETS(season_length=season)], frequency).cross_validation(
    h=1, df=table, n_windows=tested, refit=False
)
names = {"unique_id": "area", "ds": "period", "AutoETS": "forecast"}
found[list(names)].rename(columns=names).to_csv(out, index=False)
