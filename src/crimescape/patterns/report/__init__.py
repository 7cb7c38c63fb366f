"""Patterns and effects in sentences, maps and tables."""
