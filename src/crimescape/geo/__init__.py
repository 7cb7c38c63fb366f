"""Projections, study areas, rasters, density and boxes. Distances are metres."""
