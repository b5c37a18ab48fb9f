"""What results have in common. They hold numbers, and name the module that presents them."""

from __future__ import annotations

from importlib import import_module
from typing import Any, ClassVar

from gating._base.printing import Printable


class Plottable(Printable):
    """A result that has a picture."""

    def plot(self, ax: Any = None) -> Any:
        """Draw the picture that suits this result, and return its axes. `gating.plots` has others."""
        return import_module("gating.plots.choice").plot(self, ax)


class Summarised(Plottable):
    """A result whose text, JSON and report all come from one `Summary`. ``f"{result:verbose}"`` prints all of it."""

    _presenter: ClassVar[str]
    """The module of `gating.presenting` that has its ``summarise``."""

    def _summary(self) -> Any:
        return import_module(f"gating.presenting.{self._presenter}").summarise(self)

    def __format__(self, style: str) -> str:
        if style not in ("", "verbose"):
            return format(str(self), style)
        return str(self._summary().text(verbose=bool(style)))

    def __str__(self) -> str:
        return format(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as data that `json.dumps` can write."""
        return dict(self._summary().json())
