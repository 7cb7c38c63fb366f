"""Models, metrics and resampling. Knows nothing of crime."""
