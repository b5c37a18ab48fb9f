"""Score tracks against identities that the tracker was not given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from gating._base.printing import counted


@dataclass(frozen=True)
class Score:
    """How well tracks follow identities.

    Attributes
    ----------
    identities, identities_tracked : int
        How many there are, and how many have a detection in some track.
    purity : float or None
        The share of tracked detections that have their track's commonest identity.
    fragmentation : float or None
        The mean number of tracks over which a tracked identity's detections are spread.
    """

    identities: int
    identities_tracked: int
    purity: float | None
    fragmentation: float | None

    def __str__(self) -> str:
        found = f"{self.identities_tracked:,} of {self.identities:,} identities tracked"
        if self.purity is None:
            return f"{found}."
        return f"{found}; purity {self.purity:.1%}; fragmentation {self.fragmentation:.2f} tracks each."


def score(tracks: NDArray[Any], truth: NDArray[Any]) -> Score:
    """Compare each detection's track (-1 for none) with its identity (empty for clutter)."""
    rows = pd.DataFrame({"track": tracks, "truth": truth})
    real = rows[rows.truth != ""]
    pairs = real[real.track >= 0].groupby(["track", "truth"]).size().reset_index(name="count")
    identities, tracked = real.truth.nunique(), pairs.truth.nunique()
    if not tracked:
        return Score(identities, 0, None, None)
    purity = pairs.groupby("track")["count"].max().sum() / (tracks >= 0).sum()
    return Score(identities, tracked, float(purity), len(pairs) / tracked)


def summary(tracks: NDArray[Any], scans: int) -> tuple[dict[str, int], str]:
    """The counts of a tracker's run, for JSON and as a sentence."""
    held = tracks[tracks >= 0]
    counts = {
        "scans": scans,
        "detections": len(tracks),
        "tracks": len(set(held.tolist())),
        "tracked": len(held),
    }
    return counts, (
        f"{counted(counts['tracks'], 'confirmed track')}, with {len(held):,} of "
        f"{counted(len(tracks), 'detection')} in {counted(scans, 'scan')}."
    )
