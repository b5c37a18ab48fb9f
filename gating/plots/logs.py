"""Pictures of one sensor's innovations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import ndtri

from gating._base import chi2
from gating._base.arguments import Bools, Floats, Ints, floats, whole
from gating.diagnostics.checking import log_of
from gating.diagnostics.distribution import SumOfNis
from gating.diagnostics.limits import Step
from gating.diagnostics.rejections import locked_rows
from gating.diagnostics.sample import Sample, sample_of
from gating.diagnostics.whiteness import correlations
from gating.errors import GatingError
from gating.plots import trends
from gating.plots.style import (
    BLUE,
    CYCLE,
    GREEN,
    GREY,
    RED,
    axes,
    finish,
    plain_log,
    text,
    thinned,
    time_label,
)


def _sample(subject: Any, sensor: str | None, needs_residuals: bool = False) -> Sample:
    log = log_of(subject)
    if sensor is None and len(log.sensors) > 1:
        raise GatingError(f"Say which sensor to draw: {', '.join(map(repr, log.sensors))}.")
    sample = sample_of(log[sensor or log.sensors[0]])
    if needs_residuals and sample.z is None:
        raise GatingError("This log holds only NIS, and the picture needs residuals.")
    return sample


def _title(sample: Sample, what: str) -> str:
    return what if sample.source.name == "sensor" else f"{text(sample.source.name)}: {what}"


def _running(t: Any, values: Floats, window: int | None) -> tuple[Any, Floats, int]:
    """The mean over a window, at its middle."""
    size = min(
        whole(window, "window") if window else min(max(len(values) // 15, 8), 500), max(len(values), 1)
    )
    totals = np.r_[0.0, np.cumsum(values)]
    means = (totals[size:] - totals[:-size]) / size
    some = np.arange(0, len(means), len(means) // 1500 + 1)
    return t[some + size // 2], means[some], size


def _in_time(sample: Sample, rows: Any) -> Ints:
    index = np.flatnonzero(rows)
    return index[np.argsort(sample.log.t[index], kind="stable")]


def _levels(sample: Sample, dof: int, limit: float, per_axis: bool) -> tuple[Floats, Bools, float]:
    """What the running mean averages, over which rows, and where their law is cut off.

    Accepted rows alone would look honest while the gate rejects most, so known rejections count too.
    """
    levels, rejected = sample.nis * dof / sample.log.dof, sample.log.rejected
    if sample.gate is None or sample.source.dropped or sample.source.associated:
        return levels, sample.kept, limit
    levels[rejected] = Step(1, limit).stand_in + dof - 1 if per_axis else Step(dof, limit).stand_in
    shaken = np.r_[False, rejected[:-1]] & (sample.gate.on_reject == "coast")
    return levels, ~np.isnan(levels) & (~shaken | locked_rows(sample, 0.05)), np.inf


def nis(log: Any, sensor: str | None = None, *, window: int | None = None, ax: Any = None) -> Any:
    """NIS over time, with the gate, the rejections, and the running mean inside its 95% bounds."""
    sample, ax = _sample(log, sensor), axes(ax)
    t, values, rejected = sample.log.t, sample.nis, sample.log.rejected
    positive = values[values > 0] if (values > 0).any() else np.ones(1)
    dof = int(np.bincount(sample.log.dof, minlength=2)[1:].argmax()) + 1
    limit = np.inf if sample.gate is None else sample.gate.threshold(dof)
    low = min(float(np.quantile(positive, 0.05)), dof / 10)
    high = max(positive.max(), limit if limit < np.inf else dof * 5)
    low = max(low, min(dof / 1000, float(np.quantile(positive, 0.75)) / 30))
    for rows, look in (
        (~rejected, {"marker": ".", "color": GREY, "markersize": 3, "alpha": 0.6, "label": "NIS"}),
        (rejected, {"marker": "x", "color": RED, "markersize": 5, "label": f"rejected ({rejected.sum():,})"}),
    ):
        if len(index := _in_time(sample, rows)):
            shown = np.nan_to_num(values[index], nan=high).clip(low)  # the least lie on the floor
            some = thinned(shown, 4000 if look["marker"] == "." else 1000)
            ax.plot(t[index[some]], shown[some], linestyle="", **look)
    per_axis = sample.gate is not None and sample.gate._sigmas is not None
    if limit < np.inf:
        ax.axhline(
            limit, color=RED, linestyle="--", linewidth=1, label="gate, on each axis" if per_axis else "gate"
        )
    levels, averaged, cut = _levels(sample, dof, limit, per_axis)
    if len(used := _in_time(sample, averaged)):
        middle, means, size = _running(t[used], levels[used], window)
        law = SumOfNis(np.array([dof]), np.array([size]), np.array([cut]), per_axis)
        ax.plot(middle, means.clip(low), color=BLUE, linewidth=2, label=f"mean of {size:,}")
        ax.axhspan(
            *(law.quantile(p) / size for p in (0.025, 0.975)),
            color=GREEN,
            alpha=0.3,
            linewidth=0,
            label="honest mean (95%)",
        )
    ax.set(yscale="log", ylim=(low / 1.3, high * 1.5))
    plain_log(ax.yaxis)
    label = "NIS" if sample.margin == 1 else f"NIS × margin of {sample.margin:.3g}"
    return finish(ax, _title(sample, "NIS over time"), time_label(ax, t, sample.source.seconds), label)


def _components(sample: Sample, component: str | None) -> list[int]:
    names = sample.source.components
    if component is not None and component not in names:
        raise GatingError(f"There is no component {component!r}. The sensor has {', '.join(names)}.")
    return list(range(len(names))) if component is None else [names.index(component)]


def residuals(
    log: Any,
    sensor: str | None = None,
    component: str | None = None,
    *,
    against: str = "time",
    ax: Any = None,
) -> Any:
    """Each component's residual in standard deviations, with its running mean.

    ``against`` may also be ``"measurement"``, its ``"rate"`` of change or, for a `Run`, a state's name.
    The picture then shows means in bins. A wrong scale slopes against the first, and a delay against the second.
    """
    sample, ax = _sample(log, sensor, True), axes(ax)
    if against != "time":
        trends.binned(log, sample, _components(sample, component), against, ax)
        label = trends.LABELS.get(against) or f"{text(against)}, as estimated before the row"
        return finish(ax, _title(sample, "Mean residuals"), label, "mean of residual / σ")
    assert sample.z is not None
    t = sample.log.t
    for i in _components(sample, component):
        z, colour = sample.z[i], CYCLE[i % len(CYCLE)]
        index, kept = (_in_time(sample, rows & ~np.isnan(z)) for rows in (True, ~sample.outside))
        some = index[thinned(z[index], 2000)]
        ax.plot(t[some], z[some], ".", color=colour, markersize=3, alpha=0.35)
        ax.plot(
            *_running(t[kept], z[kept], None)[:2],
            color=colour,
            linewidth=2,
            label=f"{text(sample.label(i))}, mean",
        )
    ax.axhspan(-1.96, 1.96, color=GREY, alpha=0.15, linewidth=0, label="95% of honest values")
    ax.axhline(0, color="black", linewidth=0.8)
    if np.ptp(ax.get_ylim()) > 20:
        ax.set_yscale("symlog", linthresh=2)
        ax.yaxis.set_major_formatter("{x:g}")
    return finish(
        ax, _title(sample, "Whitened residuals"), time_label(ax, t, sample.source.seconds), "residual / σ"
    )


def autocorrelation(log: Any, sensor: str | None = None, *, lags: int = 20, ax: Any = None) -> Any:
    """The correlation of each component's residuals with earlier ones. An honest filter has none."""
    sample, ax = _sample(log, sensor, True), axes(ax)
    count, parts = int(sample.kept.sum()), _components(sample, None)
    lags = max(min(whole(lags, "lags"), count // 4), 1)
    for i in parts:
        values, width = [own.value for own in correlations(sample, lags, i)], 0.8 / len(parts)
        places = np.arange(1, lags + 1) + (i + 0.5) * width - 0.4
        ax.bar(places, values, width, color=CYCLE[i % len(CYCLE)], label=text(sample.label(i)))
    bound = float(ndtri(0.975)) / max(count, 1) ** 0.5
    ax.axhspan(-bound, bound, color=GREY, alpha=0.3, linewidth=0, zorder=0, label="chance (95%)")
    ax.axhline(0, color="black", linewidth=0.8)
    ax.locator_params(axis="x", integer=True)
    return finish(ax, _title(sample, "Autocorrelation"), "rows apart", "correlation")


def qq(log: Any, sensor: str | None = None, *, ax: Any = None) -> Any:
    """NIS against the χ² quantiles, cut off where the gate cuts them. An honest filter follows the line."""
    sample, ax = _sample(log, sensor), axes(ax)
    dof = int(np.bincount(sample.log.dof[sample.kept], minlength=2)[1:].argmax()) + 1
    values, degrees = np.sort(sample.nis[sample.kept & (sample.log.dof == dof)]), dof
    limit = np.inf if sample.gate is None else sample.gate.threshold(dof)
    if sample.gate is not None and sample.gate._sigmas is not None and sample.z is not None:
        squares = sample.z[:, sample.kept].ravel() ** 2  # a box cuts each axis on its own
        values, degrees = np.sort(squares[~np.isnan(squares)]), 1
    count = len(values)
    ranks = np.unique(
        np.r_[np.linspace(0, count - 1, 400), count - np.geomspace(1, max(count, 1), 200)].astype(int)
    )[: count or 0]
    expected = chi2.isf(1 - (ranks + 0.5) / max(count, 1) * chi2.cdf(limit, degrees), degrees)
    ax.plot(
        expected,
        values[ranks],
        ".",
        color=BLUE,
        markersize=4,
        label="accepted rows" if sample.gate else "rows",
    )
    ax.plot(*[[0, expected.max(initial=1)]] * 2, color="black", linewidth=1, label="honest")
    if values.max(initial=0) > 10 * expected.max(initial=1):
        ax.set_yscale("symlog", linthresh=expected.max())
        ax.yaxis.set_major_formatter("{x:g}")
    law = f"χ² quantile, {degrees} degree{'s' * (degrees > 1)} of freedom" + (
        ", within the gate" if sample.gate else ""
    )
    return finish(ax, _title(sample, "Q-Q plot"), law, "NIS" if degrees == dof else "(residual / σ)²")


def alarms(values: Any, raised: Iterable[Any], *, ax: Any = None) -> Any:
    """The NIS ``values`` that a `Monitor` was given, and the alarms that it ``raised``. ``None`` is passed over."""
    series, ax = floats(values, "values", missing=True).ravel(), axes(ax)
    some, known = thinned(series), np.flatnonzero(~np.isnan(series))
    ax.plot(some, series[some], ".", color=GREY, markersize=3, alpha=0.6, label="NIS")
    ax.plot(*_running(known, series[known], None)[:2], color=BLUE, linewidth=2, label="running mean")
    found = [alarm for alarm in raised if alarm is not None]
    if found:
        across = ax.get_xaxis_transform()
        spells = [(alarm.start, alarm.index - alarm.start) for alarm in found[:: len(found) // 2000 + 1]]
        ax.broken_barh(
            spells,
            (0, 1),
            transform=across,
            color=RED,
            alpha=0.15,
            linewidth=0,
            label="fault, since its start",
        )
        ax.plot(
            [sum(spell) for spell in spells],
            [0.97] * len(spells),
            "v",
            transform=across,
            color=RED,
            label=f"alarm ({len(found):,})",
        )
    ax.set_yscale("symlog", linthresh=1)
    ax.set_ylim(0, 3 * np.nanmax(series, initial=1))
    ax.yaxis.set_major_formatter("{x:g}")
    return finish(ax, "Monitor alarms", "update", "NIS")
