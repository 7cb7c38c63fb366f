"""Open-data portals, read page by page."""
