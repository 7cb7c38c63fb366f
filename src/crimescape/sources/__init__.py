"""Users' files into tidy tables."""
