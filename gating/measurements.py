"""Measurements from several sensors, each at its own times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gating._base import covariance, time
from gating._base.arguments import Floats, Ints, assign, floats, frozen, rows
from gating._base.printing import Printable, counted, plain
from gating._base.time import Times
from gating.controls import Controls
from gating.errors import GatingError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Stream:
    """One sensor's rows, in the order given."""

    t: Times
    z: Floats
    cov: Floats | None = None
    args: Sequence[Any] | None = None
    lines: Ints | None = None
    names: tuple[str, ...] = ()
    """Of the columns of z, if it came as a DataFrame."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Measurements(Printable):
    """Several sensors at their own rates. It goes wherever ``z`` goes.

    Rows are filtered in time order; at equal times, in the order of ``streams``.

    Parameters
    ----------
    streams : dict
        ``{name: (t, z)}``, where ``z`` is (N, m) and NaN marks a missing component.
    cov : dict, optional
        ``{name: covariances}``, one for each row, in place of the sensor's own: (N, m, m) matrices,
        (N, m) variances, or (N,) for one variance a row. A row of NaN keeps the sensor's own. So does
        a row of zeros, with a warning. A variance of 1e38 or more means that the component was not measured.
    args : dict, optional
        ``{name: values}``, one for each row. A `Sensor` receives it as ``h(x, arg)``; for a
        built-in sensor it is the place, in place of ``at``.
    lines : dict, optional
        ``{name: numbers}``: each row's line in the file that it came from, for messages.
    controls : Controls, optional
        The motion's inputs, which are used wherever no ``u`` is given.
    origin : (float, float), optional
        The latitude and longitude at which x and y are 0. It is kept for the reader, and changes nothing.
    """

    _streams: Mapping[str, Stream]
    controls: Controls | None
    origin: tuple[float, float] | None

    def __init__(
        self,
        streams: Mapping[str, tuple[Any, ArrayLike]],
        *,
        cov: Mapping[str, ArrayLike] | None = None,
        args: Mapping[str, Sequence[Any]] | None = None,
        lines: Mapping[str, ArrayLike] | None = None,
        controls: Controls | None = None,
        origin: tuple[float, float] | None = None,
    ) -> None:
        if not isinstance(streams, Mapping) or not streams:
            raise GatingError('Measurements takes a dict by sensor name, such as {"gps": (t, z)}.')
        extras: dict[str, Any] = {"cov": cov, "args": args, "lines": lines}
        for label, extra in extras.items():
            if extra is not None and not (isinstance(extra, Mapping) and set(extra) <= set(streams)):
                raise GatingError(f"{label} must be a dict whose keys are among {list(streams)}.")
        built = {
            name: _stream(name, pair, *((extra or {}).get(name) for extra in extras.values()))
            for name, pair in streams.items()
        }
        if not isinstance(controls, Controls | None):
            raise GatingError(f"controls must be Controls(t, u), got {type(controls).__name__}.")
        assign(self, _streams=built, controls=controls, origin=origin)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each measurement, in time order: ``t``, ``sensor``, and ``z0``, ``z1``, ..."""
        import pandas as pd

        parts = [
            pd.DataFrame({"t": own.t, "sensor": name, **{f"z{k}": z for k, z in enumerate(own.z.T)}})
            for name, own in self._streams.items()
        ]
        return pd.concat(parts).sort_values("t", kind="stable", ignore_index=True)

    def scans(self) -> list[tuple[Any, Floats, str, dict[str, Any]]]:
        """Return the rows as a `Tracker` takes them: a scan for each sensor and time, without any NaN."""
        found = []
        for name, own in self._streams.items():
            order = np.argsort(own.t, kind="stable")
            for at in np.split(order, np.unique(own.t[order], return_index=True)[1][1:]):
                seen = at[~np.isnan(own.z[at]).any(axis=1)]
                more: dict[str, Any] = {} if own.cov is None else {"cov": own.cov[seen]}
                places = [] if own.args is None else [own.args[k] for k in at if own.args[k] is not None]
                for place in (place for place in places if not np.isnan(place).all()):
                    if not np.array_equal(more.setdefault("args", place), place):
                        raise GatingError(
                            f"Sensor {name!r} has several places at {time.stamp(own.t[at[0]])}. "
                            "Give each platform a sensor of its own."
                        )
                found.append((own.t[at[0]], own.z[seen], name, more))
        return sorted(found, key=lambda scan: scan[0])

    def __len__(self) -> int:
        return sum(len(stream.t) for stream in self._streams.values())

    def __str__(self) -> str:
        parts = (f"{plain(name)} ({counted(len(stream.t), 'row')})" for name, stream in self._streams.items())
        return f"Measurements: {', '.join(parts)}"


def column_names(z: Any) -> tuple[str, ...]:
    return tuple(str(name).strip().lower() for name in getattr(z, "columns", ()))


def _stream(name: str, pair: Any, cov: Any, args: Any, lines: Any) -> Stream:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise GatingError(f"Sensor {name!r} must be given as a pair (t, z), got {type(pair).__name__}.")
    t = time.times(pair[0], f"t of sensor {name!r}")
    z = floats(pair[1], f"z of sensor {name!r}", missing=True)
    z = rows(z[None] if len(t) == 1 and z.ndim == 1 else z, f"z of sensor {name!r}", missing=True).copy()
    for label, value in (("z", z), ("args", args), ("lines", lines)):
        if value is None:
            continue
        if not isinstance(value, Sized):
            raise GatingError(f"{label} of sensor {name!r} must be a list, with one entry for each row.")
        if len(value) != len(t):
            raise GatingError(f"Sensor {name!r} has {len(t):,} times, but {label} has {len(value):,} rows.")
    if cov is not None:
        cov = frozen(
            np.array(
                covariance.expand_rows(
                    covariance.finite(cov), f"cov of sensor {name!r}", *z.shape, by_row=True
                )
            )
        )
    numbers = None if lines is None else frozen(np.array(lines, dtype=np.int64))
    if args is not None:
        args = [frozen(arg.copy()) if isinstance(arg, np.ndarray) else arg for arg in args]
    return Stream(frozen(t), frozen(z), cov, args, numbers, column_names(pair[1]))
