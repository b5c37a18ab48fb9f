"""The summary of any result, and `report`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gating._base.results import Summarised
from gating.diagnostics import Verdict, check
from gating.errors import GatingError
from gating.io.output import claim
from gating.mahalanobis.fitted import CovarianceFit
from gating.mahalanobis.listing import outlying
from gating.mahalanobis.t2 import Chart, T2Chart
from gating.presenting import multivariate, studies
from gating.presenting.html import html, require_html
from gating.presenting.pages import PAGES, with_overview
from gating.presenting.runs import Scene, of_run
from gating.presenting.summary import Summary
from gating.simulation.study import Study


def summarise(result: Any, scene: Scene) -> Summary:
    result = result.reference if isinstance(result, T2Chart) else result
    if isinstance(result, Summarised):
        summary: Summary = result._summary()
        return summary
    if isinstance(result, CovarianceFit):
        return multivariate.of_outliers(outlying(result, 0.975))
    if isinstance(result, Chart):
        return multivariate.of_chart(result)
    return studies.summarise(result) if isinstance(result, Study) else of_run(result, check(result), scene)


def pages_of(result: Any, scene: Scene | None = None) -> list[Summary]:
    """A dict of verdicts, or of many results, gets an overview."""
    scene = scene or Scene()
    if not isinstance(result, Mapping):
        return [summarise(result, scene)]
    if not result:
        raise GatingError("There is nothing to report: the dict is empty.")
    pages = [replace(summarise(own, scene), name=str(name)) for name, own in result.items()]
    alike = len(pages) > 1 and all(isinstance(own, Verdict) for own in result.values())
    return with_overview(pages) if alike or len(pages) > PAGES else pages


def report(
    result: Any,
    path: str | os.PathLike[str],
    *,
    title: str = "gating report",
    scans: Any = None,
    region: Any = None,
    unit: str | None = None,
) -> None:
    """Write one self-contained HTML file: the conclusion, each finding beside its picture, and the method.

    Parameters
    ----------
    result
        A verdict, anything that `check` takes, a fit, a study, a T² chart, or a dict of them by name.
    path : path-like
        It must end with ``.html``, and is replaced if it exists.
    title : str
    scans : optional
        For a tracker's result: its scans or its simulation, to draw with the tracks.
    region, unit : optional
        For the picture of the tracks, as in `gating.plots.tracks`.
    """
    require_html(Path(path))
    destination = claim(Path(path), force=True)
    text = html(pages_of(result, Scene(scans, region, unit)), title)
    with destination.open() as file:
        file.write(text)
