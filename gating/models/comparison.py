"""A given Jacobian, which is compared with differences at a few of its calls."""

from __future__ import annotations

import inspect
import math
import warnings

import numpy as np

from gating._base.arguments import Floats
from gating._base.notes import About, Note
from gating._base.slopes import mismatch, next_comparison
from gating._kernels.algebra import copy
from gating._kernels.calls import call_python
from gating._kernels.function import VALUE, Function, evaluate
from gating.errors import GatingWarning
from gating.models.part import Inputs

_CALLS, _DUE = range(2)


def _counted(f: Function) -> bool:
    """p is the comparison to call. ``arg`` counts the calls, and outlives the layouts of a search."""
    f.inner.evaluate(f.x, f.dt, VALUE)
    copy(f.inner.jacobian, f.jacobian, f.m, f.n)
    f.arg[_CALLS] += 1
    if f.arg[_CALLS] >= f.arg[_DUE]:
        call_python(int(f.p[0]))
    return True


def _warn(note: str) -> None:
    """Point at the user's own line, however deep the call."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("gating."):
        frame, level = frame.f_back, level + 1
    warnings.warn(note, GatingWarning, stacklevel=level)


def compared(
    function: Function, jacobian: Function, name: str, width: int, inputs: Inputs, moves: bool
) -> Function:
    """``jacobian``, which leaves a note in ``inputs`` the first time that it disagrees with ``function``."""
    counts = inputs.counts.setdefault(name, np.array([0.0, 1.0]))
    f = Function.of(_counted, function.n, function.m, [0], inner=jacobian, arg=counts)
    x, J, dt = f.x, f.jacobian[:width], f.cell("dt")

    def value_at(point: Floats) -> Floats:
        function.x[:] = point
        evaluate(function.handle(), dt.item())
        return np.array(function.value[:width])

    def compare() -> None:
        found = mismatch(value_at, x, inputs.spread, J)
        counts[_DUE] = math.inf if found else next_comparison(counts[_CALLS])
        if found:
            names = inputs.states or tuple(map(str, range(len(x))))
            component = f"the next {names[found.component]}" if moves else None
            sentence = found.sentence(f"The jacobian of {name}", component, names[found.state])
            inputs.notes[name] = Note(
                f"{sentence} Correct it, or leave jacobian out to have differences used.", About.JACOBIAN
            )
            if inputs.warns:
                _warn(inputs.notes[name])

    f.p[0], f.kept["callback"] = id(compare), compare
    return f
