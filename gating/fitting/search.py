"""The stepwise search over extensions, which `diagnose` and `improve` share. They differ in how they judge."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from gating.fitting import budget
from gating.models.model import Model

Fitted = TypeVar("Fitted")


@dataclass(frozen=True, eq=False)
class Move:
    """A model to try. It is fitted from the best of ``starts``, with the sensor errors in ``free``."""

    name: str
    starts: tuple[Model, ...]
    free: tuple[str, ...] = ()
    floors: dict[str, float] = field(default_factory=dict)
    """The least variance of a sensor, besides that of its rounding."""
    error: str = ""
    """The kind of sensor error that it adds, as the last of ``free``."""


class Judge(Protocol[Fitted]):
    def richer(self, best: Fitted) -> Fitted | None:
        """The model with the one further extension that earns its place, if any does."""

    def poorer(self, best: Fitted) -> Fitted | None:
        """The model without an extension that only stood in for a later one, if any did."""


def stepwise(best: Fitted, judge: Judge[Fitted], most: int) -> Fitted:
    """Forward selection of so many extensions at most, and then backward elimination, for as long as time allows."""
    for _ in range(most):
        if budget.spent() or (richer := judge.richer(best)) is None:
            break
        best = richer
    while not budget.spent() and (poorer := judge.poorer(best)) is not None:
        best = poorer
    return best
