"""Defaults that the functions and the commands share. Imports nothing, so `--help` stays quick."""

WORKSPACE = "crimescape-workspace"
OUT = "out"
SEED = 0
MODEL = "auto"
BOX = 200.0
COVERAGE = 0.01
PERIODS = 52
CHECK_PERIODS = 13
BANDWIDTH = "likelihood"
CELL = 300.0
BLOCK = 1500.0
REPEATS = 10
STUDY_OFFENCES = 6
PORT = 8000
PATTERN_HISTORY = "2y"
DISTANCES = "0,100,200,300,400"
DAYS = "0,7,14,21,28"
PERMUTATIONS = 999
BUFFER = 200.0
OPTIMISER = "adam"
EPOCHS = 50
