"""A chain of integrators on each axis, driven by white noise."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from gating._base import covariance
from gating._base.arguments import Floats, assign, one_of, whole
from gating._kernels.compile import inline
from gating._kernels.fields import Array
from gating._kernels.function import Function
from gating.models import arguments
from gating.models.motions.base import BaseMotion, chain_names
from gating.models.parameters import Covariance, shaped
from gating.models.part import Inputs
from gating.models.sampling import integrate

_R3, _R5 = math.sqrt(3), math.sqrt(5)


@inline
def _spread(G: Array, q: Array, axes: int, row: int, column: int, weight: float) -> None:
    """Set one block of G = Γ ⊗ root(q)."""
    for i in range(axes):
        for j in range(i + 1):
            G[row * axes + i, column * axes + j] = weight * q[i * axes + j]


@inline
def chain(F: Array, G: Array, q: Array, axes: int, order: int, discrete: bool, dt: float) -> None:
    """F and G = √Q for a chain of ``order`` integrators on each axis. Their other entries stay zero."""
    for i in range(order * axes):
        F[i, i] = 1.0
    for i in range((order - 1) * axes):
        F[i, i + axes] = dt
    for i in range((order - 2) * axes):
        F[i, i + 2 * axes] = dt * dt / 2
    s = math.sqrt(dt)
    if order == 1:
        _spread(G, q, axes, 0, 0, s)
    elif discrete:
        _spread(G, q, axes, 0, 0, dt * dt / 2)
        _spread(G, q, axes, 1, 0, dt)
        if order == 3:
            _spread(G, q, axes, 2, 0, 1.0)
    elif order == 2:  # the Cholesky factor of [[dt³/3, dt²/2], [dt²/2, dt]]
        _spread(G, q, axes, 0, 0, s * dt * (1 / _R3))
        _spread(G, q, axes, 1, 0, s * (_R3 / 2))
        _spread(G, q, axes, 1, 1, s / 2)
    else:  # and of [[dt⁵/20, dt⁴/8, dt³/6], [dt⁴/8, dt³/3, dt²/2], [dt³/6, dt²/2, dt]]
        _spread(G, q, axes, 0, 0, s * dt * dt * (_R5 / 10))
        _spread(G, q, axes, 1, 0, s * dt * (_R5 / 4))
        _spread(G, q, axes, 2, 0, s * (_R5 / 3))
        _spread(G, q, axes, 1, 1, s * dt * (_R3 / 12))
        _spread(G, q, axes, 2, 1, s * (1 / _R3))
        _spread(G, q, axes, 2, 2, s / 3)


@inline
def _step(f: Function, order: int) -> bool:
    """p is the root of q, padded to n × n, and then whether the noise is discrete."""
    chain(f.jacobian, f.noise, f.p, f.n // order, order, f.p[f.n * f.n] > 0, f.dt)
    return True


def _first_order(f: Function) -> bool:
    return _step(f, 1)


def _second_order(f: Function) -> bool:
    return _step(f, 2)


def _third_order(f: Function) -> bool:
    return _step(f, 3)


class Kinematic(BaseMotion):
    _order: ClassVar[int]
    _noise_keys = ("q",)
    ndim: int
    q: Any
    noise: str = "continuous"

    def __post_init__(self) -> None:
        ndim = whole(self.ndim, "ndim")
        one_of(self.noise, "noise", ("continuous", "discrete"))
        assign(self, ndim=ndim, q=arguments.noise(self.q, "q", ndim), _axes=ndim, _size=ndim * self._order)

    def _state_names(self) -> tuple[str, ...]:
        return chain_names(self.ndim, self._order)

    def _function(self, inputs: Inputs) -> Function:
        n, root = self._size, covariance.root_of(self.q, "q", self.ndim)
        p = np.zeros(n * n + 1)
        p[: root.size], p[-1] = root.ravel(), self.noise == "discrete"
        code = (_first_order, _second_order, _third_order)[self._order - 1]
        return Function.of(code, n, n, p, sized=inputs.sized, linear=True)

    def _matrices(self, dt: float) -> tuple[Floats, Floats]:
        F, root, q = (
            np.eye(self._size),
            np.zeros((self._size, self._size)),
            covariance.root_of(self.q, "q", self.ndim),
        )
        chain(F, root, q.ravel(), self.ndim, self._order, self.noise == "discrete", dt)
        return F, root @ root.T

    def _parameters(self) -> list[Covariance]:
        start, names = covariance.expand(self.q, "q", self.ndim), self._state_names()[: self.ndim]
        return [Covariance("Q", start, names, self.ndim, lambda q, mode: {"q": shaped(q, self.q, mode)})]

    def _simulate(self, x: Floats, dt: float, turn: Floats, factor: float, rng: Any) -> Floats:
        return integrate(x.reshape(len(x), self._order, -1), dt, turn, self.q, self.noise, factor, rng)


@dataclass(frozen=True, eq=False)
class Driven(Kinematic):
    """A chain of two or more, whose noise may be held over each step."""

    _keys: ClassVar = {"ndim": int, "q": Covariance, "noise": Literal["continuous", "discrete"]}
    ndim: int
    q: Any
    noise: Literal["continuous", "discrete"] = "continuous"
