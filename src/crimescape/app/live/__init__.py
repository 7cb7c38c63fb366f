"""A workspace's incidents in memory, filtered and counted at once."""
