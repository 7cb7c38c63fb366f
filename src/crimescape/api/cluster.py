"""Run analyses on many machines."""

from crimescape.learning.cluster import use_cluster

__all__ = ["use_cluster"]
