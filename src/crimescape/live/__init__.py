"""A workspace held in memory for quick counts, as it changes."""
