"""Street-view results in sentences, maps, charts and pictures."""
