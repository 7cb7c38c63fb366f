"""Which incidents an analysis works on."""
