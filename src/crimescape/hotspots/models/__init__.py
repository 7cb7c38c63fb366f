"""The built-in models. Each module here is one, and defines `MODEL`, a `HotspotModel`."""

from pkgutil import iter_modules

NAMES = tuple(module.name for module in iter_modules(__path__))
