"""What a tracker keeps of each scan."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gating._base.arguments import Bools, Floats, Ints
from gating._base.printing import Printable, counted, table
from gating._base.time import stamp
from gating.tracking.detections import Detections


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Printable):
    """The confirmed tracks after one scan.

    Attributes
    ----------
    t : float or datetime64
    track : ndarray
        Their IDs.
    detection : ndarray
        The index in the scan of each one's detection, or −1 where it coasted.
    nis : ndarray
        That detection's NIS, or NaN.
    x, P : ndarray
        Their means, (K, n), and covariances, (K, n, n).
    score : ndarray or None
        Their log-likelihood ratios, if the tracker knows Pd and the clutter density.
    """

    t: Any
    track: Ints
    detection: Ints
    nis: Floats
    x: Floats
    P: Floats
    score: Floats | None

    def __str__(self) -> str:
        title = f"Scan at {stamp(self.t)}: {counted(len(self.track), 'confirmed track')}"
        states = (", ".join(f"{value:.5g}" for value in x) for x in self.x[:20])
        rows = zip(self.track, self.detection, states, strict=False)
        return f"{title}\n{table(('track', 'detection', 'state'), rows)}" if len(self.track) else title


@dataclass(frozen=True, eq=False)
class LogRows:
    """One scan's part of the innovation log. A row with no detection near it is NaN."""

    track: Ints
    nis: Floats
    accepted: Bools
    residual: Floats
    S: Floats
    expected: Floats
    declined: Ints
    """The serials of the tracks that missed with a free detection in the gate."""
    other_detections: float


@dataclass(frozen=True, eq=False)
class Record:
    """What the history keeps of a scan."""

    t: Any
    number: int
    scan: Detections
    track: Ints
    serial: Ints
    detection: Ints
    nis: Floats
    x: Floats
    P: Floats | None
    score: Floats | None
    owners: Ints
    """The serial of each detection's track, confirmed or not."""
    log: LogRows

    @property
    def sensor(self) -> int:
        return self.scan.sensor
