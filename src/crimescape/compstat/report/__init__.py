"""Counts and the CompStat table in sentences and rows."""
