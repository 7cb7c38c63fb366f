"""Parse a command, call the API, print."""
