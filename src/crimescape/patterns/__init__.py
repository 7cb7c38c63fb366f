"""Patterns in past incidents: clusters, near repeats, and the effect of an operation."""
