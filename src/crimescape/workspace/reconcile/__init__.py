"""Decide how a file stands to the stored rows: which it repeats, corrects or adds to."""
