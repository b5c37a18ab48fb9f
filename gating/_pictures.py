"""The one way up from a result to its picture, so that ``.plot()`` can sit on every floor."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from gating._display import Printable


class Plottable(Printable):
    """A result that has a picture."""

    def plot(self, ax: Any = None) -> Any:
        """Draw the picture that suits this result, and return its axes. `gating.plots` has others."""
        return import_module("gating.plots.choice").plot(self, ax)
