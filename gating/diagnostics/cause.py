"""The seam through which a cause of faults enters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from gating._base.arguments import Bools
from gating.diagnostics.bursts import Burst, find_burst
from gating.diagnostics.change import ChangePoint, find_change
from gating.diagnostics.finding import Finding
from gating.diagnostics.sample import Sample

REGISTRY: list[type[Cause]] = []


@dataclass(eq=False)
class Audit:
    """One sensor's log on its way through the tests. Each takes what it explains out of ``sample``."""

    whole: Sample
    sample: Sample
    levels: Mapping[str, float]
    """By the names in each cause's ``weights``: the chance at which that test may raise a false alarm."""
    alpha: float
    """Intervals have confidence 1 − alpha."""
    tolerance: float
    usable: Bools
    """The rows that belong to no lock-out, transient or burst."""
    level_explained: bool = False
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def change(self) -> ChangePoint | None:
        """Where the level of NIS changes, if it does."""
        return find_change(self.sample, self.levels["drift"])

    @cached_property
    def burst(self) -> Burst | None:
        return find_burst(self.whole, 0.01 * self.alpha, self.tolerance)

    def leave_out(self, rows: Bools) -> None:
        if rows.any():
            self.usable = self.usable & ~rows
            self.sample = self.whole.without(~self.usable)

    def has(self, *causes: str) -> bool:
        return any(own.cause in causes for own in self.findings)


class Cause:
    """A subclass enters the registry, and `check` then makes one for each sensor's log.

    A cause that some other code finds needs only ``headlines``, and perhaps `explain`.
    """

    headlines: ClassVar[Mapping[str, str]] = {}
    """By the name of each cause that it finds: a short clause."""
    stage: ClassVar[float] = 65
    """Tests run in this order. The default is after outliers, bias and the level, and before correlation."""

    def __init_subclass__(cls) -> None:
        REGISTRY.append(cls)
        REGISTRY.sort(key=lambda own: own.stage)

    def weights(self, sample: Sample) -> Mapping[str, float]:
        """Its tests' claims on the false-alarm rate, where the built-in ones claim 100 in all."""
        return {}

    def prepare(self, audit: Audit) -> None:
        """Leave out rows that no test should see."""

    def test(self, audit: Audit) -> None:
        """Add to ``audit.findings``."""

    @staticmethod
    def explain(mine: Finding, other: Finding) -> tuple[Finding, Finding | None]:
        """What becomes of its own finding and of a lesser one. None drops that one."""
        return mine, other


def cause_of(name: str) -> type[Cause]:
    return next(own for own in REGISTRY if name in own.headlines)


def headline_of(name: str) -> str:
    return cause_of(name).headlines[name]
