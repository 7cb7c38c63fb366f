"""The public functions, from labels to classified places."""
