"""The kinds of place that analyses rank: boxes, cells and streets."""
