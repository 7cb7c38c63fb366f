"""Results into figures, HTML, and GIS or spreadsheet files."""
