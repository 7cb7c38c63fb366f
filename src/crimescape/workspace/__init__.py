"""The stored tables and settings of one study area."""
