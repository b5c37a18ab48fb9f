"""Assertions for a filter's own tests."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gating._base.arguments import real
from gating._base.printing import counted, number, paragraph
from gating.comparing.result import Comparison
from gating.comparing.snapshot import Snapshot
from gating.diagnostics import Verdict, check
from gating.diagnostics.finding import CAUTIOUS
from gating.diagnostics.matching import asking
from gating.errors import GatingError
from gating.testing import baselines

_FLAG = "pytest --update-baselines (or, outside the fixture, update=True)"


def assert_consistent(
    log: Any,
    *,
    alpha: float = 0.001,
    tolerance: float = 1.0,
    must_detect: float | None = 1.5,
    allow_underconfidence: bool = False,
    truth: Any = None,
    margin: float | None = None,
    align: Any = None,
) -> Verdict:
    """Fail, with the verdict as the message, unless the filter is consistent.

    Parameters
    ----------
    log
        Anything that `check` takes.
    alpha : float
        The chance of failing a correct filter.
    tolerance : float
        Accept errors within this factor on a variance.
    must_detect : float or None
        Fail too if any sensor's log is too short to show, nine times in ten, errors with this many
        times the claimed variance.
    allow_underconfidence : bool
        Accept a filter that is more accurate than it claims.
    truth : optional
        As in `check`. A filter that is honest against it passes, even if its innovations are small.
        ``must_detect`` applies to the sensors only.
    margin, align : optional
        As in `check`.
    """
    __tracebackhide__ = True
    verdict = check(log, alpha=alpha, tolerance=tolerance, truth=truth, margin=margin, align=align)
    if must_detect is not None and real(must_detect, "must_detect") <= tolerance:
        raise GatingError(
            f"must_detect ({must_detect:g}) must be larger than tolerance ({tolerance:g}), or None."
        )
    faults = [f for f in verdict.findings if not (allow_underconfidence and f.cause in CAUTIOUS)]
    if faults or verdict.status == "inconclusive" or verdict._doubt:
        raise AssertionError(str(verdict))
    unjudged = {source.name for source in getattr(verdict._log, "_sources", ()) if source.unjudged}
    for name, sensor in verdict.sensors.items():
        if must_detect is not None and name not in unjudged and sensor.detectable > must_detect:
            ratio = math.log(sensor.detectable / tolerance) / math.log(must_detect / tolerance)
            more = (
                f"Run about {number(sensor.count * ratio**2 * 1.1, 2)} rows"
                if ratio < math.inf
                else "Run more rows"
            )
            short = (
                f"The log is too short: {counted(sensor.count, 'row')} of {name} could hide errors with "
                f"{must_detect:g} times the claimed variance. {more}, or raise must_detect."
            )
            raise AssertionError(paragraph(short))
    return verdict


def assert_no_worse(
    log: Any,
    baseline: str | os.PathLike[str],
    *,
    alpha: float = 0.001,
    tolerance: float = 1.1,
    update: bool = False,
    truth: Any = None,
    align: Any = None,
) -> Comparison:
    """Fail if the filter has become worse than a stored baseline. On fresh data, chance is allowed for.

    In pytest, use the ``gating_baseline`` fixture, which chooses the file and reads the flag.

    Parameters
    ----------
    log
        Anything that `check` takes.
    baseline : path-like
        A JSON file.
    alpha : float
        The chance of failing an unchanged filter on fresh data.
    tolerance : float
        Accept a change within this factor on a variance, and half its logarithm in the log-likelihood of a row.
    update : bool
        Write the baseline instead.
    truth : optional
        As in `check`. A rise in RMSE or in overconfidence then fails too. Give it both when the baseline is
        written and when it is compared. For a tracker it is as in `compare`, and adds GOSPA and switches.
    align : optional
        As in `check`.
    """
    __tracebackhide__ = True
    path = Path(baseline)
    if update:
        path.parent.mkdir(parents=True, exist_ok=True)
    found = baselines.against(
        path, partial(Snapshot.of, log, asking(truth, align)), alpha, tolerance, update, _FLAG
    )
    if found.worse:
        lines = [paragraph(own._sentence(), "- ") for own in found.worse]
        raise AssertionError(
            "\n".join(
                [f"The filter is worse than its baseline, {path}.", *lines, f"If that is meant, run {_FLAG}."]
            )
        )
    offer = [f"The filter is better than its baseline, {path}. To hold it to that, run {_FLAG}."] * bool(
        found.better
    )
    return replace(found, notes=(*offer, *found.notes))
