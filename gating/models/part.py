"""What motions and sensors share, and the registry through which files find them."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from gating._base.arguments import Floats

_REGISTRY: list[Any] = []


class Part:
    """``class Name(Base, type="name")`` enters the registry, and can then be written in model files and scenarios."""

    _type: ClassVar[str | None] = None
    _keys: ClassVar[Mapping[str, Any]] = {}
    """The arguments that a file may give, and the type of each."""

    def __init_subclass__(cls, type: str | None = None) -> None:
        if type is not None:
            cls._type = type
            _REGISTRY.append(cls)

    def _with(self, **attributes: Any) -> Self:
        """The same part with other values, which are known to be valid."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **attributes)
        return twin


@functools.cache
def _import_all() -> None:
    for folder in ("motions", "sensors"):
        package = import_module(f"{__package__}.{folder}")
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")


def registered(base: type[Part]) -> dict[str, Any]:
    """The motions, or the sensors, by their type in a file."""
    _import_all()
    return dict(sorted({kind._type: kind for kind in _REGISTRY if issubclass(kind, base)}.items()))


@dataclass(eq=False)
class Inputs:
    """What the rows will give a motion, or the sensors, besides the state."""

    spread: Floats
    """Receives each state's standard deviation."""
    arg: Floats = field(default_factory=lambda: np.full(1, np.nan))
    """Receives each step's control input, or each row's sensor argument."""
    width: int = 0
    """Of the control input."""
    objects: list[Any] = field(default_factory=list)
    """The arguments for users' sensors, as they were given. ``arg`` begins with an index into them."""
    steps: Floats = field(default_factory=lambda: np.ones(1))
    """Every dt that will be asked for, in ascending order."""
    tables: dict[Any, Floats] = field(default_factory=dict)
    """What functions of dt gave for those steps."""
    states: tuple[str, ...] = ()
    """The states' names."""
    counts: dict[str, Floats] = field(default_factory=dict)
    """By function: the calls of its given Jacobian, and the call at which that is next compared."""
    notes: dict[str, str] = field(default_factory=dict)
    """By function: how its given Jacobian was found to be wrong."""
    warns: bool = True
    """Whether such a note is a warning at once."""
    calls: bool = False
    """Whether any function of the user's is called."""
    interpreted: bool = False
    """Whether any is called in Python."""
    sized: bool = False
    """Code may be compiled for the model's own size."""
