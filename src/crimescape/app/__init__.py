"""The API over HTTP, with the dashboard and its live updates."""
