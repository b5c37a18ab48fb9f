"""One file for each cause, with its test, its remedy and its sentences."""

import pkgutil
from importlib import import_module


def load() -> None:
    """Enter every cause in this folder in the registry."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
