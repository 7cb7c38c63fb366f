"""Bring incidents and map layers into a workspace, and take them out again."""
