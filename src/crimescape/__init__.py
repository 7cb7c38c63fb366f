"""Place-based crime analysis: from a raw export to a map, a list of places and an honest score."""

import lazy_loader

# The public names are in __init__.pyi. Each is imported on first use, so that a command loads only
# the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
