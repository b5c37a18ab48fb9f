"""What every motion tells the rest of the package."""

from __future__ import annotations

import functools
from typing import Any, ClassVar

from gating._base.arguments import Floats
from gating._kernels.function import Function
from gating.errors import GatingError
from gating.models.callbacks import called
from gating.models.parameters import Covariance, Setting
from gating.models.part import Inputs, Part


@functools.cache
def chain_names(ndim: int, order: int) -> tuple[str, ...]:
    """The positions, and then their derivatives: (x, y, vx, vy) for 2 and 2."""
    axes = "xyz"[:ndim] if ndim <= 3 else [f"x{i}" for i in range(ndim)]
    return tuple(prefix + axis for prefix in ("", "v", "a")[:order] for axis in axes)


def needing_input(reason: str, n: int, inputs: Inputs) -> Function:
    """A function that refuses its first step. It cannot refuse sooner, since a `Filter` meets u only then."""

    def refuse(*_: Any) -> None:
        raise GatingError(
            f"{reason}, but there is no control input. Give u=Controls(t, u), or predict(dt, u) in a Filter. "
            "Tracked targets have no inputs, so a Tracker needs a motion such as CTRV."
        )

    return called(refuse, "f", (n,), n, n, inputs, True)


class BaseMotion(Part):
    _size: int
    _axes: int | None = None
    """The number of position states, where the motion knows it."""
    _noise_keys: tuple[str, ...]
    """The attributes that hold its noise."""
    _named = True
    """Whether the names of its states say what they are."""
    _starts_exactly = True
    """Whether, with no prior, it may be linearised with its undetermined states at 0."""
    _mode_count = 1
    _takes_input = False
    _input_names: ClassVar[tuple[str, ...]] = ()
    _tabulated = False
    """Whether `_function` serves only the steps that it was told of."""

    def _state_names(self) -> tuple[str, ...]:
        return tuple(f"x{i}" for i in range(self._size))

    def _angles(self) -> tuple[int, ...]:
        return ()

    def _rates(self) -> list[int]:
        """For each state, the index of its derivative, or −1."""
        names = self._state_names()
        rates = [
            "omega" if name == "heading" else f"a{name[1:]}" if name[0] == "v" else f"v{name}"
            for name in names
        ]
        return [names.index(rate) if rate in names else -1 for rate in rates]

    def _functions(self, inputs: Inputs) -> list[Function]:
        """One for each mode."""
        return [self._function(inputs)]

    def _settings(self) -> list[Setting]:
        """What `tune` can be told to fit besides Q."""
        return []

    def _function(self, inputs: Inputs) -> Function:
        """f, with F and the root of Q."""
        raise NotImplementedError

    def _matrices(self, dt: float) -> tuple[Floats, Floats]:
        """F and Q."""
        raise GatingError(
            f"{type(self).__name__} is not one linear motion, so it has no F and Q that hold for every state."
        )

    def _parameters(self) -> list[Covariance]:
        """Its Q, or each mode's."""
        raise NotImplementedError

    def _notes(self, dt: Floats) -> list[str]:
        """What its user should know of a run with these steps."""
        return []

    def _vague_states(self, step: float) -> dict[int, float]:
        """With no prior: the states that start at 0 with this standard deviation, given a typical step."""
        return {}

    def _simulate(self, x: Floats, dt: float, turn: Floats, factor: float, rng: Any) -> Floats:
        """Rows of true states after a step with ``factor`` times Q, and these further rates of turn.

        It shares no arithmetic with `_function`, so that each tests the other.
        """
        raise NotImplementedError
