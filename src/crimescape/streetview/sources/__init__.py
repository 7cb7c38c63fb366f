"""Ride-along transcripts, GPS tracks, street photos and their class shares into tidy tables."""
