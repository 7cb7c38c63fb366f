"""Forecasts of counts in sentences, charts and tables."""
