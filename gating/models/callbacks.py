"""A user's function as a `Function` that compiled code can call."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gating._kernels.calls import ask, call_python
from gating._kernels.function import Function
from gating.errors import GatingError
from gating.models import jitted
from gating.models.part import Inputs

_PYTHON, _CHOOSE, _BY_ROW, _KIND, _ADAPTER, _ROOM = range(6)
"""Places in p: two callbacks, whether rows have arguments, a kind of argument, its adapter, and room for it."""


def _shaped(value: Any, shape: tuple[int, ...], name: str) -> Any:
    """Accept a column for a vector and a flat list for a one-row matrix, and nothing that broadcasts."""
    array = np.asarray(value)
    if array.shape == shape:
        return array
    if array.dtype == object or array.squeeze().shape != tuple(size for size in shape if size != 1):
        found = "None" if value is None else f"shape {array.shape}"
        raise GatingError(f"{name} must return shape {shape}, but returned {found}.")
    return array.reshape(shape)


def _call(f: Function) -> bool:
    call_python(int(f.p[_PYTHON]))
    return True


def _call_jitted(f: Function) -> bool:
    """Python takes over where there is no adapter, and to explain a result of the wrong shape."""
    kind = f.arg[1] if f.p[_BY_ROW] and not math.isnan(f.arg[0]) else 0.0
    if kind != f.p[_KIND]:
        f.p[_KIND] = kind
        call_python(int(f.p[_CHOOSE]))
    if not (f.p[_ADAPTER] and ask(int(f.p[_ADAPTER]), f)):
        call_python(int(f.p[_PYTHON]))
    return True


def called(
    function: Callable[..., Any],
    name: str,
    shape: tuple[int, ...],
    n: int,
    m: int,
    inputs: Inputs,
    moves: bool,
) -> Function:
    """A vector that it returns goes to ``value``, and a matrix to ``jacobian``.

    The function of a motion, which ``moves``, takes dt and any u after x. A sensor's takes any argument.
    """
    native = jitted.is_jitted(function)
    inputs.calls, inputs.interpreted = True, inputs.interpreted or not native
    f = Function.of(
        _call_jitted if native else _call, n, m, np.zeros(_ROOM + len(inputs.arg)), arg=inputs.arg
    )
    p, width = f.p, inputs.width
    x, out, arg = f.x, (f.value if len(shape) == 1 else f.jacobian)[: shape[0]], inputs.arg
    dt, u = f.cell("dt"), arg[: inputs.width]

    def call() -> None:
        if moves:
            result = (
                function(x.copy(), dt.item(), u.copy()) if inputs.width else function(x.copy(), dt.item())
            )
        else:
            given = None if (index := arg.item(0)) != index else inputs.objects[int(index)]
            result = function(x.copy()) if given is None else function(x.copy(), given)
        out[...] = _shaped(result, shape, name)

    def choose() -> None:
        p[_ADAPTER] = 0  # in case compiling is interrupted
        kind = jitted.input_kind(width) if moves else int(p[_KIND])
        p[_ADAPTER] = jitted.adapter(function, shape, n, m, moves, kind, _ROOM)

    p[:_ADAPTER], f.kept["callbacks"] = (id(call), id(choose), not moves, math.nan), (call, choose)
    return f
