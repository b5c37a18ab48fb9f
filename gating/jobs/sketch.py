"""Draw detections and their tracks in text."""

from __future__ import annotations

from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray


def draw(points: NDArray[np.float64], tracks: NDArray[Any], width: int = 76, height: int = 19) -> str:
    """A letter for each track's detections and a dot for the rest, with y upwards."""
    scaled = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), np.finfo(float).tiny)
    cells = np.rint(scaled * [width - 1, height - 1]).astype(int)
    grid = np.full((height, width), " ")
    grid[cells[:, 1], cells[:, 0]] = "."
    for rank, track in enumerate(np.unique(tracks[tracks >= 0])):
        x, y = cells[tracks == track].T
        grid[y, x] = ascii_uppercase[rank % 26]
    edge = f"+{'-' * width}+"
    return "\n".join([edge, *(f"|{''.join(row)}|" for row in grid[::-1]), edge])
