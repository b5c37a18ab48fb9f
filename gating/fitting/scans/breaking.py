"""A fit on scans must not break the tracks that the given tracker holds."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from gating._base.printing import number
from gating.fitting.fit import Fit
from gating.fitting.parameters import Parameter
from gating.models.model import Model
from gating.tracking import Tracker

_MORE = 1.1  # the factor on the number of tracks, and on their length, that counts


def unbroken(fit: Fit, given: Model, scans: Any, settings: dict[str, Any]) -> Fit:
    """The fit or, if its tracks are more and shorter, the given model. ``settings`` are the `Tracker`'s."""
    (count, length), (fitted, shorter) = (
        Tracker(own, **settings).run(scans)._lengths() for own in (given, fit.model)
    )
    if fitted <= _MORE * count + 1 or shorter * _MORE >= length:
        return fit
    note = (
        f"The likeliest Q and R give {fitted:,} tracks of about {number(shorter)} detections, where yours give "
        f"{count:,} of about {number(length)}. So yours are kept."
    )
    kept = {
        name: Parameter(1.0, (0.0, float("inf")), own.kind)
        for name, own in fit.parameters.items()
        if own.kind == "factor"
    }
    return replace(
        fit, model=given, parameters=kept, warnings=(note,), outliers=(), after=fit.before, _top=None
    )
