"""Latitude and longitude to local metres, and back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pymap3d
from numpy.typing import NDArray

from gating._base.printing import listed
from gating.io.tables.table import Table

Floats = NDArray[np.float64]

EARTH = "earth"  # the frame of latitudes and longitudes
_RADIUS = 6_371_000.0  # the Earth's mean radius, in metres
# Here the plane shortens radial distances by 0.3%.
REACH = 500_000.0


@dataclass(frozen=True)
class LocalPlane:
    """The east-north plane that touches the WGS 84 ellipsoid at one point, given in degrees."""

    latitude: float
    longitude: float

    @classmethod
    def amid(cls, fixes: Floats) -> LocalPlane:
        """The plane at the fix nearest the median, which neither wild rows nor the date line can move."""
        points = np.column_stack(pymap3d.geodetic2ecef(fixes[:, 0], fixes[:, 1], np.zeros(len(fixes))))
        middle = np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()
        return cls(float(fixes[middle, 0]), float(fixes[middle, 1]))

    def to_metres(self, fixes: Floats) -> Floats:
        """Rows of (latitude, longitude) to rows of (east, north, up). Half a fix is no fix."""
        known = np.isfinite(fixes).all(axis=1)
        local = np.full((len(fixes), 3), np.nan)
        if known.any():
            lat, lon = fixes[known].T
            enu = pymap3d.geodetic2enu(lat, lon, np.zeros_like(lat), self.latitude, self.longitude, 0.0)
            local[known] = np.column_stack(enu)
        return local

    def turns(self, fixes: Floats) -> Floats:
        """For each fix, the 2 × 2 matrix that takes a vector from its own east and north to the plane's."""
        axes = (pymap3d.enu2uvw(east, 1 - east, 0.0, fixes[:, 0], fixes[:, 1]) for east in (1.0, 0.0))
        columns = [pymap3d.uvw2enu(*own, self.latitude, self.longitude)[:2] for own in axes]
        return np.asarray(np.reshape(columns, (2, 2, -1)).T)

    def to_degrees(self, points: Floats) -> Floats:
        """Rows of (east, north) to rows of (latitude, longitude); NaN beyond the edge of the globe."""
        sine = np.hypot(points[:, 0], points[:, 1]) / _RADIUS
        known = sine < 0.99
        fixes = np.full((len(points), 2), np.nan)
        if known.any():
            east, north = points[known].T
            cosine = np.sqrt(1 - sine[known] ** 2)
            # The ground falls away from the plane: start on a sphere and step down to the ellipsoid.
            up = _RADIUS * (cosine - 1)
            for _ in range(4):
                lat, lon, height = pymap3d.enu2geodetic(east, north, up, self.latitude, self.longitude, 0.0)
                up = up - height / cosine
            fixes[known] = np.column_stack([lat, lon])
        return fixes


def check_degrees(
    table: Table, columns: list[str | int], fixes: NDArray[np.float64], placeholders: bool = True
) -> list[str]:
    """Refuse what is no latitude and longitude. What receivers write for no fix becomes NaN, in place, with a note."""
    zero = (fixes == 0).all(axis=1)
    if zero.all() or (abs(fixes[~zero]) < 1).all(axis=1).any():  # the track itself is there
        zero[:] = False
    none = (zero | (fixes[:, 0] == 91)) & placeholders  # AIS writes 91, 181
    fixes[none] = np.nan
    limits = (("latitude", -90, 90), ("longitude", -180, 360))
    for column, values, (what, low, high) in zip(columns, fixes.T, limits, strict=True):
        if (bad := (values < low) | (values > high)).any():
            cause = f"is not a {what} in degrees, {low} to {high}. Leave the cell empty if it is unknown."
            raise table.fault(int(bad.argmax()), column, cause)
    lines = f"{table.place} {listed(table.lines[none].tolist())}"
    return [f"Rows at 0, 0 or at latitude 91 have no fix, and were taken as missing: {lines}."] * bool(
        none.any()
    )
