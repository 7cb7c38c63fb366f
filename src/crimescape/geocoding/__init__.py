"""The `geocode` command: positions for the addresses in any table."""
