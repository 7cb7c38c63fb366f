"""Hot-spot results in sentences, maps and tables."""
