"""The steps from labels to classified places (Amiruzzaman et al. 2021)."""
