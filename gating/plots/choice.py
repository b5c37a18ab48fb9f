"""The picture that suits a result, or a finding."""

from __future__ import annotations

from typing import Any

import numpy as np

from gating.comparing.result import Comparison
from gating.diagnostics.checking import log_of
from gating.diagnostics.finding import Finding, Rank
from gating.diagnostics.verdict import Verdict
from gating.estimates import Estimates
from gating.filtering import Run
from gating.fitting.fit import Fit
from gating.fitting.improving.result import Improvement
from gating.fitting.shipped.tuning import FunctionFit
from gating.mahalanobis.fitted import CovarianceFit
from gating.mahalanobis.t2 import Chart, T2Chart
from gating.plots import (
    comparisons,
    flights,
    improvements,
    likelihoods,
    logs,
    multivariate,
    paths,
    references,
    scenes,
    studies,
    switching,
    truth,
)
from gating.plots.style import SIZE, axes, finish
from gating.reference import Reference
from gating.simulation.scenario import Simulation
from gating.simulation.study import Study
from gating.tracking.results import Tracking

_PANELS = 6  # the most sensors in one figure


def finding(verdict: Verdict, found: Finding, ax: Any) -> Any:
    if verdict.accuracy is not None and found.cause == "misaligned" and found.component is None:
        first = verdict.accuracy._runs[0]
        return paths.path(first.run, first.truth, ax=ax)
    if not verdict.sensors and (
        errors := verdict.attitude if found.component == "attitude" else verdict.accuracy
    ):
        return references.state_error(errors, ax=ax)
    log, sensor = verdict._log, found.sensor or next(iter(verdict.sensors))
    if verdict.nees is not None and found.sensor is None:
        if verdict.accuracy is not None and isinstance(verdict.accuracy._runs[0].truth, Reference):
            return references.state_error(verdict.accuracy, ax=ax)
        return truth.nees(verdict.nees, axes(ax))
    if verdict.accuracy is not None and found.cause in ("delay", "wander"):
        return references.state_error(
            verdict.accuracy, ax=ax
        )  # the residuals need not show what the truth did
    if verdict._fit is not None and found.cause[:2] in ("q_", "r_") and found._rank is not Rank.ZERO:
        return likelihoods.likelihood(verdict._fit, found.sensor, ax=ax)
    if found.cause in ("correlated", "wander"):
        return logs.autocorrelation(log, sensor, ax=ax)
    if (against := found._against) and log_of(log)._measured is not None:
        return logs.residuals(log, sensor, found.component, against=against, ax=ax)
    if found.component is not None:
        return logs.residuals(log, sensor, found.component, ax=ax)
    ax = logs.nis(log, sensor, ax=ax)
    if found.cause == "outliers" and np.isfinite((own := log[sensor]._at_scatter()).nis).any():
        worst = np.nanargmax(own.nis)
        ax.plot(
            own.t[worst],
            own.nis[worst],
            "o",
            color="black",
            markersize=11,
            fillstyle="none",
            label="the worst",
        )
    if found.start is not None:
        ax.axvline(found.start, color="black", linestyle=":", linewidth=1.2, label="start of the fault")
    return finish(ax, ax.get_title("left"), ax.get_xlabel(), ax.get_ylabel())


def _panels(count: int) -> list[Any]:
    import matplotlib.pyplot as plt

    return list(
        np.ravel(plt.subplots(count, figsize=(SIZE[0], 0.8 * SIZE[1] * count), layout="constrained")[1])
    )


def _improvement(found: Improvement) -> list[Any]:
    panels = _panels(2 if found._run.modes is None else 3)
    drawn = [improvements.coverage(found, ax=panels[0]), improvements.candidates(found, ax=panels[1])]
    return drawn + [switching.modes(found._run, ax=own) for own in panels[2:]]


def plot(result: Any, ax: Any = None) -> Any:
    """Returns the axes or, where there are several panels, a list of them."""
    if isinstance(result, Verdict) and result.flight is not None and result.flight.sources:
        return flights.timeline(result.flight, ax)
    if isinstance(result, Verdict) and result.findings:
        return finding(result, result.findings[0], axes(ax))
    if isinstance(result, Verdict) and not result.sensors and result.accuracy is not None:
        return references.state_error(result.accuracy, ax=ax)
    if isinstance(result, Improvement):
        return _improvement(result) if ax is None else improvements.coverage(result, ax=ax)
    if isinstance(result, Study):
        if ax is not None:
            return studies.study(result, ax=ax)
        return [
            studies.study(result, m, ax=own)
            for m, own in zip(("nis", "nees", "gospa"), _panels(3), strict=True)
        ]
    drawers: dict[Any, Any] = {
        Comparison: comparisons.comparison,
        Estimates: paths.path,
        FunctionFit: likelihoods.moves,
        Fit: likelihoods.likelihood,
        Tracking | Simulation: scenes.tracks,
        Chart | T2Chart: multivariate.t2,
        CovarianceFit: multivariate.distances,
    }
    for kind, draw in drawers.items():
        if isinstance(result, kind):
            return draw(result, ax=ax)
    log = log_of(result._log if isinstance(result, Verdict) else result)
    if ax is None and isinstance(result, Run) and result.modes is not None:
        *panels, last = _panels(len(log.sensors[:_PANELS]) + 1)
        drawn = [logs.nis(log, name, ax=own) for name, own in zip(log.sensors, panels, strict=False)]
        for own in drawn:
            own.sharex(last)
        return [*drawn, switching.modes(result, ax=last)]
    if ax is not None or len(log.sensors) == 1:
        return logs.nis(log, log.sensors[0], ax=ax)
    names = log.sensors[:_PANELS]
    return [logs.nis(log, name, ax=own) for name, own in zip(names, _panels(len(names)), strict=True)]
