"""Counts by area and period: their description, and their forecasts."""
