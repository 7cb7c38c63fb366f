"""Defaults that the street-view functions and commands share. Imports nothing."""

RADIUS = 200.0
SPACING = 20.0
AWAY = 400.0
PLACES = 200
SEGMENTER = "upernet"
BACKBONE = "facebook/dinov2-small"
TRAINING_SIZE = "504x378"
EPOCHS = 40
