"""The public functions. The package root exports them."""
