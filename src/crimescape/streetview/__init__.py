"""Classify places by how their streets look (Amiruzzaman et al. 2021)."""
