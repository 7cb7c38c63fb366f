"""Forecast the boxes where incidents will be, and score past forecasts."""
