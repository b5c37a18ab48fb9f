"""A transient that begins with the log and dies away within its first quarter. It is no fault, and is left out."""

from __future__ import annotations

import numpy as np

from gating._base import chi2
from gating._base.notes import About, Note
from gating._base.printing import counted
from gating.diagnostics.cause import Audit, Cause
from gating.diagnostics.level import typical_scale
from gating.diagnostics.sample import Sample
from gating.innovations.wording import nis_text

_START_ROWS = 3  # a spike in so many first rows may be a start-up transient
_START_TAIL = 1e-4  # the χ² tail probability of such a spike
_QUIET_ROWS = 5  # ordinary rows in succession that end the transient


def transient(sample: Sample) -> int:
    """How many rows it takes."""
    count = len(sample.nis)
    head, limit = count // 4 + _QUIET_ROWS, chi2.isf(_START_TAIL, sample.log.dof[:_START_ROWS])
    if count < 20 or sample.log.track is not None or not (sample.nis[:_START_ROWS] > limit).any():
        return 0
    level = sample.nis[:head] / max(typical_scale(sample.relative), 1.0)
    if not (spikes := level[:_START_ROWS] > limit).any():
        return 0
    quiet = np.lib.stride_tricks.sliding_window_view(level <= sample.quantile(0.01)[:head], _QUIET_ROWS)
    ends = np.flatnonzero(quiet.all(axis=1))
    return int(ends[0]) if len(ends := ends[ends > spikes.argmax()]) else 0


class StartUp(Cause):
    def prepare(self, audit: Audit) -> None:
        if count := transient(whole := audit.whole):
            audit.leave_out(np.arange(len(whole.nis)) < count)
            text = (
                f"Start-up transient: NIS reaches {nis_text(np.nanmax(whole.nis[:count]))} in the first "
                f"{counted(count, 'row')}, which the tests leave out. Widen the initial covariance to remove it."
            )
            audit.notes.append(Note(text, About.START_UP))
