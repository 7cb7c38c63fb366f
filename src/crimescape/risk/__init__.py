"""Crime risk from points of interest (Cichosz 2020), for places with no crime history."""
