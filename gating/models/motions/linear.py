"""A linear motion, from its matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from gating._base import covariance
from gating._base.arguments import Floats, assign, frozen, matrix
from gating._kernels.function import Function
from gating.errors import GatingError
from gating.models import arguments
from gating.models.motions.state_noise import arity
from gating.models.motions.stepped import Stepped, at_step, tabulated, unscaled
from gating.models.parameters import Covariance
from gating.models.part import Inputs

MatrixOfStep = ArrayLike | Callable[[float], ArrayLike]


@dataclass(frozen=True, eq=False)
class LinearMotion(Stepped, type="linear"):
    """x ← F x + B u, with noise covariance Q.

    Each of F, Q and B is a matrix or a function of dt. A matrix is applied once for each step,
    whatever its length, so give functions if time is irregular. A step of zero changes nothing.
    ``names`` names the states, as for `Motion`.
    """

    _keys: ClassVar = {"F": list[list[float]], "Q": Covariance, "names": list[str]}
    F: Any
    Q: Any
    B: Any = None
    names: tuple[str, ...] | None = None

    def __init__(
        self,
        F: MatrixOfStep,
        Q: MatrixOfStep,
        B: MatrixOfStep | None = None,
        *,
        names: Iterable[str] | None = None,
    ) -> None:
        n = len(matrix(at_step(F, 1.0), "F"))
        assign(self, _size=n, F=F if callable(F) else frozen(matrix(F, "F", (n, n))), B=B)
        assign(self, Q=Q if callable(Q) else arguments.noise(Q, "Q", n))
        assign(self, _takes_input=B is not None, _tabulated=any(map(callable, (F, Q, B))), names=names)
        self._take_names()
        if B is not None and not callable(B):
            assign(self, B=frozen(self._control_at(1.0)))

    def _transition_at(self, dt: float) -> Floats:
        return matrix(at_step(self.F, dt), f"F({dt:g})", (self._size, self._size))

    def _matrices(self, dt: float) -> tuple[Floats, Floats]:
        if callable(self.Q) and arity(unscaled(self.Q, self._size)[0]) > 1:
            return super()._matrices(dt)
        return np.array(self._transition_at(dt)), np.array(
            covariance.expand(at_step(self.Q, dt), "Q", self._size)
        )

    def _control_at(self, dt: float) -> Floats:
        B = matrix(at_step(self.B, dt), "B")
        B = B.T if B.shape == (1, self._size) else B
        if len(B) != self._size:
            raise GatingError(f"B must have {self._size} rows, one for each state, but has shape {B.shape}.")
        return B

    def _function(self, inputs: Inputs) -> Function:
        B = tabulated(inputs, self.B, self._control_at) if inputs.width else np.empty((1, self._size, 0))
        if B.shape[2] != inputs.width:
            raise GatingError(f"B takes {B.shape[2]} control inputs, but u has {inputs.width}.")
        return self._linear(inputs, tabulated(inputs, self.F, self._transition_at), B)

    def _notes(self, dt: Floats) -> list[str]:
        if (
            callable(self.F)
            or callable(self.Q)
            or not len(steps := dt[dt > 0])
            or steps.max() <= 1.5 * steps.min()
        ):
            return []
        return [
            f"Steps vary from {steps.min():g} to {steps.max():g} s, but F and Q are fixed matrices and "
            "were applied once a step. Give them as functions of dt, or fill gaps with rows of NaN."
        ]
