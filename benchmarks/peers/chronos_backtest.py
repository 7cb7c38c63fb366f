"""One-step forecasts by Chronos-Bolt tiny: `chronos_backtest.py COUNTS TEST_FROM OUT`."""

import sys

import polars as pl
import torch
from chronos import BaseChronosPipeline

counts, test_from, out = sys.argv[1:]
wide = pl.read_csv(counts).pivot("area", index="period", values="count").sort("period")
series = torch.tensor(wide.drop("period").to_numpy().T, dtype=torch.float32)
model = BaseChronosPipeline.from_pretrained("amazon/chronos-bolt-tiny", device_map="cpu")
rows = []
for origin, period in enumerate(wide["period"]):
    if period >= test_from:
        quantiles, _ = model.predict_quantiles(series[:, :origin], 1, [0.1, 0.5, 0.9])
        found = quantiles[:, 0].tolist()
        rows += [(area, period, *each) for area, each in zip(wide.columns[1:], found, strict=True)]
pl.DataFrame(rows, ["area", "period", "low", "forecast", "high"], orient="row").write_csv(out)
