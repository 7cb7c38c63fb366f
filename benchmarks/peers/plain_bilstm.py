"""A BiLSTM for each area in a plain PyTorch loop: `plain_bilstm.py COUNTS TEST_FROM OUT`.

The network and its inputs are crimescape's. The training is the usual one: Adam's defaults,
batches of 32 and 50 epochs. The seconds that it took go into OUT too.
"""

import sys
import time
from datetime import date

import numpy as np
import polars as pl
import torch

from crimescape.learning.recurrent import DROPOUT, Network
from crimescape.trends.counting import count
from crimescape.trends.neural import LagWindows
from crimescape.trends.options import CountingOptions, ModelSettings

counts, test_from, out = sys.argv[1:]
panel = count(CountingOptions(counts)).panel
cut, settings = panel.ended_by(date.fromisoformat(test_from)), ModelSettings(model="bilstm")
torch.manual_seed(0)
torch.set_num_threads(1)  # more threads only get in the way of so small a network
torch.optim.Adam([torch.zeros(1)])  # loads what it needs before the clock starts
tables, seconds, cpu = [], 0, 0
for area in panel.areas:
    series = panel.only([area])
    parts = LagWindows(series.head(cut), cut, settings, seasonal=True).split()
    windows, extras, targets = (
        torch.tensor(np.concatenate([getattr(part, name) for part in parts]), dtype=torch.float32)
        for name in ("windows", "extras", "targets")
    )
    began, cpu_began = time.perf_counter(), time.process_time()
    network = Network("bilstm", extras.shape[1])
    optimiser = torch.optim.Adam(network.parameters())
    for _ in range(50):
        for rows in torch.randperm(len(targets)).split(32):
            optimiser.zero_grad()
            code = torch.nn.functional.dropout(network.encode(windows[rows]), DROPOUT)
            forecast = network.decode(code, extras[rows])
            torch.nn.functional.mse_loss(forecast, targets[rows]).backward()
            optimiser.step()
    seconds, cpu = seconds + time.perf_counter() - began, cpu + time.process_time() - cpu_began
    forecasts = LagWindows(series, cut, settings, seasonal=True, ahead=1).forecast(network, cut, 1)
    table = {"area": area, "period": panel.edges()[cut:-1], "forecast": forecasts[:-1, 0]}
    tables.append(pl.DataFrame(table))
pl.concat(tables).with_columns(seconds=seconds, cpu=cpu).write_csv(out)
