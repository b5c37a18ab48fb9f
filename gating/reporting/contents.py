"""What a report says of each kind of result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gating import plots
from gating._display import counted, number, percent
from gating.consistency import Verdict, check
from gating.consistency.verdict import Finding, headline_of
from gating.errors import GatingError
from gating.filtering import Run
from gating.mahalanobis.fitted import CovarianceFit
from gating.mahalanobis.listing import Listing, outlying
from gating.mahalanobis.t2 import Chart, T2Chart
from gating.plots import choice
from gating.simulation.study import Study
from gating.tracking.results import Tracking
from gating.tuning.fit import Fit

_PICTURES, _PAGES, _ROWS = 12, 4, 200
_CHECK = (
    "NIS is the squared gap between a measurement and its prediction, in units of the covariance S that the filter "
    "claims. In an honest filter it averages the number of components measured, and one gap says nothing of the next.",
    "Each sensor is tested for the level of NIS, and for correlation, bias, outliers, drift and lock-outs. Behind a "
    "gate the tests use the truncated χ² law, and skip the 8 rows after a rejection. They assume Gaussian noise, "
    "which real data seldom have: on a long log, read the size of each finding.",
)
_TUNE = (
    "Q and R are those under which the measurements are likeliest, rejected ones included. The likelihood allows for "
    "outliers or clutter. Intervals come from its curvature."
)


@dataclass(frozen=True)
class Part:
    heading: str
    texts: Sequence[str] = ()
    picture: Callable[..., Any] | None = None
    advice: str = ""
    table: tuple[Sequence[str], Sequence[Sequence[object]]] | None = None


@dataclass(frozen=True)
class Page:
    conclusion: str
    status: str
    parts: list[Part]
    method: Sequence[str]
    name: str = ""


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _finding(verdict: Verdict, rank: int, found: Finding) -> Part:
    where = f"{found.sensor}: " if found.sensor and len(verdict.sensors) > 1 else ""
    what = headline_of(found.cause, "likely " if verdict._fit is None else "")
    picture = partial(choice.finding, verdict, found) if rank <= _PICTURES else None
    return Part(
        f"{rank}. {where}{what if where else _capital(what)}", [found.evidence], picture, found.advice
    )


def _verdict(verdict: Verdict) -> Page:
    parts = [_finding(verdict, rank, found) for rank, found in enumerate(verdict.findings, 1)]
    blamed = {found.sensor for found in verdict.findings}
    for name in [name for name, own in verdict.sensors.items() if own.count and name not in blamed][:_PAGES]:
        text = "An honest filter's running mean stays in the band, but for about a twentieth of the time."
        parts.append(Part(f"No finding for {name}", [text], partial(plots.nis, verdict._log, name)))
    if len(verdict.sensors) == 1 and next(iter(verdict.sensors.values())).count:
        text = "A right mean can hide a wrong shape. Points above the line at the right are heavy tails."
        parts.append(Part("The spread of NIS", [text], partial(plots.qq, verdict._log)))
    parts.append(Part("Sensors", verdict.notes, table=verdict._table()))
    chance = f"A correct filter gets any finding, but for a real lock-out, in at most {percent(verdict.alpha)} of logs."
    method = (*_CHECK, chance, *([] if verdict._fit is None else [_TUNE]))
    return Page(f"{verdict.status.capitalize()}: {verdict._headline}", verdict.status, parts, method)


def _fit(fit: Fit) -> Page:
    after, texts = _verdict(fit.after), [*fit.warnings, *([fit._outlier_list()] if fit.outliers else [])]
    before = [] if fit._guessed else [f"Before, the filter was {fit.before.status}: {fit.before._headline}"]
    held = (
        []
        if fit.held_out is None
        else [f"On the held-out rows it is {fit.held_out.status}: {fit.held_out._headline}"]
    )
    parts = [
        Part(
            "The best Q and R",
            [*before, *held, *texts],
            None if fit._top is None else partial(plots.likelihood, fit),
        ),
        Part("Parameters", table=fit._table()),
        *(replace(part, heading=f"After tuning. {part.heading}") for part in after.parts),
    ]
    conclusion = f"Fitted: {'; '.join(fit._noise())}. The tuned filter is {fit.after.status}."
    return Page(conclusion, fit.after.status, parts, (_TUNE, *after.method))


def _study(study: Study) -> Page:
    done = [result for result in study.results if result.runs]
    best = min(done, key=lambda result: result.metrics["gospa"].mean)
    conclusion = f"Mean GOSPA is {number(best.metrics['gospa'].mean)} over {counted(best.runs, 'run')}"
    conclusion += f" at {best._label()}, the least of the sweep." if best.setting else "."
    outcome, share = next(iter(best.verdicts.items()), ("", 0.0))
    if outcome:
        said = (
            f"the filter is {outcome}"
            if outcome in ("consistent", "inconclusive")
            else headline_of(outcome, "")
        )
        conclusion += f" In {percent(share)} of them {said}."
    texts = {
        "nis": "The errors of prediction, in units of what the filter claims. It needs no truth.",
        "nees": "The true errors of the state, in units of what the filter claims. Above the band it is overconfident.",
        "gospa": "Position error, with a penalty for each missed or false track. Lower is better.",
    }
    parts = [
        Part(metric.upper(), [text], partial(plots.study, study, metric))
        for metric, text in texts.items()
        if metric == "gospa" or not np.isnan(getattr(best, metric).mean).all()
    ]
    parts.append(Part("Figures, with 95% intervals", study._failures(), table=study._table()))
    method = (
        "Each run simulates the scenario afresh, and every value of a sweep sees the same runs. Intervals are "
        "Student's t across runs. Bands hold an honest filter's average at 95% of scans; for NIS they allow "
        "for the gate."
    )
    status = outcome if outcome in ("", "consistent", "inconclusive") else "inconsistent"
    return Page(conclusion, status, parts, [method], study.scenario)


def _outliers(listing: Listing) -> Page:
    fit = listing.fit
    texts = [listing.sentence(), *listing.notes, *fit.notes]
    parts = [Part("Distances", texts, partial(plots.distances, fit, listing.probability))]
    parts += [Part("Outliers, the worst first", table=listing.table(_ROWS))] if listing.rows else []
    method = (
        f"Mahalanobis distance from a mean and a covariance fitted by {fit.method}. Thresholds: {fit.law}."
    )
    return Page(
        f"{counted(len(listing.rows), 'outlier')} in {counted(fit.count, 'row')}.", "", parts, [method]
    )


def _chart(chart: Chart) -> Page:
    part = Part("T²", picture=partial(plots.t2, chart), table=chart._table(_ROWS) if chart.alarms else None)
    method = "T² is the squared Mahalanobis distance from the reference mean. Its limit is exact for Gaussian data."
    return Page(chart._title(), "inconsistent" if chart.alarms else "consistent", [part], [method])


def _page(result: Any, scans: Any) -> Page:
    result = result.reference if isinstance(result, T2Chart) else result
    result = outlying(result, 0.975) if isinstance(result, CovarianceFit) else result
    makers: dict[type, Any] = {Verdict: _verdict, Fit: _fit, Study: _study, Listing: _outliers, Chart: _chart}
    if type(result) in makers:
        page: Page = makers[type(result)](result)
        return page
    subject, verdict = result if isinstance(result, Judged) else (result, check(result))
    page = _verdict(verdict)
    if isinstance(subject, Tracking | Run):
        model = subject.model if isinstance(subject, Run) else subject._model
        if (model.motion._axes or 0) > 1:
            texts = [f"{subject}."] if isinstance(subject, Tracking) else []
            page.parts.insert(
                len(verdict.findings), Part("Tracks", texts, partial(plots.tracks, subject, scans))
            )
    return page


class Judged(NamedTuple):
    """A run with a verdict that is already made."""

    subject: Any
    verdict: Verdict


def pages_of(result: Any, scans: Any) -> list[Page]:
    """A dict of results gets a summary, and then the first few that are worst. A string in it is an error's message."""
    if not isinstance(result, Mapping):
        return [_page(result, scans)]
    if not result:
        raise GatingError("There is nothing to report: the dict is empty.")
    pages = [
        replace(
            Page(own, "unreadable", [], []) if isinstance(own, str) else _page(own, scans), name=str(name)
        )
        for name, own in result.items()
    ]
    if len(pages) <= _PAGES:
        return pages
    pages.sort(key=lambda page: page.status != "inconsistent")
    statuses = [page.status or "done" for page in pages]
    tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
    rows = [(page.name, page.conclusion) for page in pages]
    summary = Part(
        "Each", [f"The first {_PAGES} are shown in full below."], table=(("name", "conclusion"), rows)
    )
    return [Page(f"Of {len(pages):,}: {tally}.", pages[0].status, [summary], []), *pages[:_PAGES]]
