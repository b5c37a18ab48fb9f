"""The one way up from a result to its picture, so that ``.plot()`` can sit on every floor."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def picture(result: Any, ax: Any) -> Any:
    return import_module("gating.plots.choice").plot(result, ax)
