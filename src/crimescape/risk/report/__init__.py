"""Risk scores in sentences, maps and tables."""
