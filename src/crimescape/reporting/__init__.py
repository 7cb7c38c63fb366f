"""Pages, maps, charts and files. It knows no analysis."""
