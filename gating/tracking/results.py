"""What a tracker reports: one scan, and a whole run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gating._base.arguments import Ints, frozen
from gating._base.printing import counted
from gating._base.results import Plottable
from gating.innovations import Innovations, Source
from gating.models.model import Model
from gating.tracking.health.blind import blind
from gating.tracking.health.breaks import broken
from gating.tracking.health.doubts import unshared, untested
from gating.tracking.health.gates import just_outside, neighbours_reports
from gating.tracking.health.history import History
from gating.tracking.health.registration import misregistered
from gating.tracking.life import Life
from gating.tracking.records import Record
from gating.tracking.sensing import Sensing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Tracking(Plottable):
    """Everything that a tracker did over a run of scans.

    Attributes
    ----------
    late : int
        How many scans came more than ``max_delay`` late, and were left out.
    """

    _records: tuple[Record, ...]
    _model: Model
    _sources: tuple[Source, ...]
    _sensing: tuple[Sensing, ...]
    _life: Life
    late: int = 0

    def _by_scan(self, name: str, counts: list[int], kind: type) -> Any:
        return np.repeat(np.array([getattr(r, name) for r in self._records] or np.empty(0, kind)), counts)

    @cached_property
    def _history(self) -> History:
        return History(self._records, self._model, self._sources, self._sensing, self._life)

    @cached_property
    def innovations(self) -> Innovations:
        """The log of tracks from the scan after their confirmation, which is itself a selection.

        It also carries what the tracks themselves show, for `check` to judge.
        """
        log, history = self._log(), self._history
        if self._life.by_report:
            log = log._take(~neighbours_reports(history))
        signs, doubts = tuple[Any, ...](), tuple(untested(history))
        if history.records and not doubts:
            signs = (*misregistered(history), *blind(history), *broken(history), *just_outside(history, log))
            doubts = tuple(unshared(history))
        first = self._sources[0].name
        sources = (
            replace(
                own, signs=tuple(each for each in signs if (each.sensor or first) == own.name), doubts=doubts
            )
            for own in self._sources
        )
        return replace(log, _sources=tuple(sources))

    def _log(self) -> Innovations:
        logs, m = [r.log for r in self._records], max(len(source.components) for source in self._sources)
        counts = [len(log.track) for log in logs]
        residual, nis = _joined(logs, "residual", np.empty((0, m))), _joined(logs, "nis", np.empty(0))
        return Innovations(
            t=self._by_scan("t", counts, float),
            nis=nis,
            dof=(~np.isnan(residual)).sum(axis=1),
            accepted=_joined(logs, "accepted", np.empty(0, bool)),
            residual=residual,
            S=_joined(logs, "S", np.empty((0, m, m))),
            track=_joined(logs, "track", np.empty(0, np.int64)),
            _codes=self._by_scan("sensor", counts, int),
            _sources=self._sources,
        )

    @cached_property
    def assignments(self) -> list[Ints]:
        """For each scan, the track of each detection: −1 if its track was never confirmed."""
        none = np.empty(0, np.int64)
        serials, first = np.unique(_joined(self._records, "serial", none), return_index=True)
        ids = np.append(_joined(self._records, "track", none)[first], -1)
        serials = np.append(serials, np.iinfo(np.int64).max)
        places = (np.searchsorted(serials, record.owners) for record in self._records)
        return [
            frozen(np.where(serials[place] == record.owners, ids[place], -1))
            for place, record in zip(places, self._records, strict=True)
        ]

    def to_frame(self, *, coasting: bool = True) -> pd.DataFrame:
        """Return one row for each confirmed track and scan.

        The columns are ``t``, ``scan``, ``track``, ``detection`` (the index in the scan, −1 when
        coasting), ``nis`` the state by name, and any ``score``. ``coasting=False`` keeps only rows with a detection.
        """
        import pandas as pd

        records, none = self._records, np.empty(0, np.int64)
        counts = [len(record.track) for record in records]
        columns = {"t": self._by_scan("t", counts, float), "scan": self._by_scan("number", counts, int)}
        columns |= {name: _joined(records, name, none) for name in ("track", "detection")}
        columns["nis"] = _joined(records, "nis", np.empty(0))
        states = _joined(records, "x", np.empty((0, len(self._model.state_names))))
        columns |= dict(zip(self._model.state_names, states.T, strict=True))
        if records and records[0].score is not None:
            columns["score"] = _joined(records, "score", np.empty(0))
        keep = slice(None) if coasting else columns["detection"] >= 0
        return pd.DataFrame({name: column[keep] for name, column in columns.items()})

    def __str__(self) -> str:
        owners = np.concatenate([np.empty(0, np.int64), *self.assignments])
        return (
            f"Tracking: {counted(len(self._records), 'scan')}, "
            f"{counted(len(np.unique(owners[owners >= 0])), 'confirmed track')}, "
            f"holding {(owners >= 0).sum():,} of {counted(len(owners), 'detection')}"
            + (f"; {counted(self.late, 'scan')} came too late" if self.late else "")
        )


def _joined(parts: Sequence[Any], name: str, empty: Any) -> Any:
    return np.concatenate([empty, *(getattr(part, name) for part in parts)])
