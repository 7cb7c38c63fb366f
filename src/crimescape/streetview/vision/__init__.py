"""Photos into class shares. Running or training a network needs the `vision` extra."""
