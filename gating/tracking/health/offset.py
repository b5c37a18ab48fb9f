"""A sensor's offset, which can be worded for a Python program or for a file and a command."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gating._base.arguments import Floats
from gating._base.printing import listed, number, span
from gating.diagnostics.finding import Finding


@dataclass(frozen=True)
class Offset:
    """In the model's units."""

    sensor: str
    others: str
    parts: tuple[tuple[int, str, float, float], ...]
    """The index, name, size and margin of each component that is off."""
    whole: tuple[float, ...]
    """The offset to give, which includes any that the sensor has."""
    angles: tuple[int, ...]
    remarks: str
    """What else the tracks show."""

    def words(self, radians: Floats | None = None, command: str | None = None) -> dict[str, str]:
        """The evidence and the advice. ``radians`` takes a row from degrees, and ``command`` runs ``gating tune``."""
        units, angle = ([1.0] * len(self.whole), "rad") if radians is None else (radians.tolist(), "degrees")
        sizes = [
            f"{name} by {number(b / units[k])}{f' {angle}' * (k in self.angles)} "
            f"({span(((b - half) / units[k], (b + half) / units[k]), 3)})"
            for k, name, b, half in self.parts
        ]
        values = ", ".join(f"{value / unit:.4g}" for value, unit in zip(self.whole, units, strict=True))
        free = f"offset[{self.sensor}]"
        fit = f'let tune fit it on the scans with free=["{free}"].'
        if command is not None:
            fit = f"fit it with `{command} --free {shlex.quote(free)}`."
        angles = f", with angles in {angle}" * bool(self.angles)
        return {
            "evidence": f"On the same targets, it differs from {self.others} in {listed(sizes)}.{self.remarks}",
            "advice": f"Give {self.sensor} offset=[{values}]{angles}, or {fit}",
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class Misregistration(Finding):
    _offset: Offset = field(compare=False)

    def _as_written(self, radians: Mapping[str, Floats], command: str | None) -> Finding:
        words = self._offset.words(radians.get(self._offset.sensor), command)
        return replace(self, evidence=words["evidence"], advice=words["advice"])
