"""What a report says of each kind of result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gating import plots
from gating._base.printing import counted, number, percent
from gating.consistency import Verdict, check
from gating.consistency.conclusion import headline_of
from gating.consistency.rejections import excess
from gating.consistency.verdict import Accuracy, Finding
from gating.errors import GatingError
from gating.filtering import Run
from gating.improving.result import Improvement
from gating.mahalanobis.fitted import CovarianceFit
from gating.mahalanobis.listing import Listing, outlying
from gating.mahalanobis.t2 import Chart, T2Chart
from gating.plots import choice, improvements, references, studies
from gating.reporting.flights import flight_page
from gating.reporting.parts import Page, Part
from gating.simulation.study import Result, Study
from gating.simulation.sweeps import of_world
from gating.tracking.results import Tracking
from gating.tuning.evidence import beyond_tuning
from gating.tuning.fit import Fit

_PICTURES = 12  # findings that get a picture
_PAGES = 4  # results, or sound sensors, shown in full
_ROWS = 200  # rows shown of a table
_MOSTLY = 0.8  # NEES within its bounds at a smaller share of scans earns a remark
_CHECK = (  # the report's account of how a filter is checked
    "NIS is the squared gap between a measurement and its prediction, in units of the covariance S that the filter "
    "claims. In an honest filter it averages the number of components measured, and one gap says nothing of the next.",
    "Each sensor is tested for the level of NIS, and for correlation, bias, outliers, drift and lock-outs. Behind a "
    "gate the tests use the truncated χ² law, and skip the 8 rows after a rejection. They assume Gaussian noise, "
    "which real data seldom have: on a long log, read the size of each finding.",
)
_TUNE = (  # and of how it is tuned
    "Q and R are those under which the measurements are likeliest, rejected ones included. The likelihood allows for "
    "outliers or clutter. Intervals come from its curvature."
)

_TUNE_TO_TRUTH = (
    "The parameters are those under which the reference is likeliest, given the filter's estimates and covariances. "
    "Errors against a reference are correlated from row to row, so the intervals are wider than the curvature implies."
)
_IMPROVE = (
    "Richer models are tried one part at a time. A part is kept only if it predicts rows that its fit did not use "
    "clearly better. The held-out rows take no part in the fit or the choice."
)


def _tuning(verdict: Verdict) -> str:
    return _TUNE if verdict.accuracy is None else _TUNE_TO_TRUTH


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _finding(verdict: Verdict, rank: int, found: Finding) -> Part:
    where = f"{found.sensor}: " if found.sensor and len(verdict.sensors) > 1 else ""
    what = headline_of(found.cause, "likely " if verdict._fit is None else "")
    picture = partial(choice.finding, verdict, found) if rank <= _PICTURES else None
    return Part(
        f"{rank}. {where}{what if where else _capital(what)}", [found.evidence], picture, found.advice
    )


def _accuracy(accuracy: Accuracy) -> list[Part]:
    text = "An honest filter's error is in the band 95% of the time."
    text += " The least honest run is shown." * (len(accuracy._runs) > 1)
    return [
        Part("Against the truth", [accuracy._sentences()]),
        *(
            Part(f"Error in {name}", [text], partial(references.state_error, accuracy, name))
            for name in accuracy.states[:_PAGES]
        ),
    ]


def _verdict(verdict: Verdict) -> Page:
    if verdict.flight is not None:
        return flight_page(verdict, verdict.flight)
    parts = [_finding(verdict, rank, found) for rank, found in enumerate(verdict.findings, 1)]
    parts += [] if verdict.accuracy is None else _accuracy(verdict.accuracy)
    blamed = {found.sensor for found in verdict.findings}
    for name in [name for name, own in verdict.sensors.items() if own.count and name not in blamed][:_PAGES]:
        text = "An honest filter's running mean is in the band 95% of the time."
        heading = f"No finding for {name}" if len(verdict.sensors) > 1 else "NIS over time"
        parts.append(Part(heading, [text], partial(plots.nis, verdict._log, name)))
    if len(verdict.sensors) == 1 and next(iter(verdict.sensors.values())).count:
        text = "A right mean can hide a wrong shape. Points above the line at the right are heavy tails."
        parts.append(Part("The spread of NIS", [text], partial(plots.qq, verdict._log)))
    parts.append(Part("Sensors", table=verdict._table()))
    chance = (
        f"A correct filter gets a false alarm in at most {percent(verdict.alpha)} of logs. "
        "A lock-out that really happened is reported even if the filter is correct."
    )
    method = (*_CHECK, chance, *([] if verdict._fit is None else [_tuning(verdict)]))
    conclusion = f"{verdict.status.capitalize()}: {verdict._headline}"
    return Page(conclusion, verdict.status, parts, method, "", verdict.notes, verdict._harm, verdict._brief())


def _against_truth(fit: Fit) -> list[Part]:
    return [Part("True errors", table=truth)] if (truth := fit._truth_table()) else []


def _fit(fit: Fit, again: Callable[[], Fit] | None = None) -> Page:
    after = _verdict(replace(fit.after, findings=tuple(map(beyond_tuning, fit.after.findings))))
    texts = [*fit._warnings, *([fit._outlier_list()] if fit.outliers else [])]
    texts += [fit._margin()] * (fit.model.margin > 1)
    if fit.held_out is not None:
        texts.insert(
            0,
            f"On the held-out rows it is {fit.held_out.status}: {fit.held_out._headline}",
        )
    if not fit._guessed:
        texts.insert(0, f"Before, the filter was {fit.before.status}: {fit.before._headline}")

    def likelihood(ax: Any) -> Any:
        return plots.likelihood(fit if again is None else again(), ax=ax)

    parts = [
        Part("The best Q and R", texts, likelihood if fit._top or again else None),
        Part("Parameters", table=fit._table()),
        *_against_truth(fit),
        *(replace(part, heading=f"After tuning. {part.heading}") for part in after.parts),
    ]
    conclusion = f"Fitted: {'; '.join(fit._noise())}. The tuned filter is {fit.after.status}."
    brief = {"fitted": "; ".join(fit._noise()), "outliers": len(fit.outliers), **after.brief}
    return replace(
        after, conclusion=conclusion, parts=parts, method=(_tuning(fit.after), *after.method), brief=brief
    )


def _improvement(found: Improvement) -> Page:
    judged, rows = (found.after, "fitted") if found.held_out is None else (found.held_out, "held-out")
    after = _verdict(replace(judged, findings=tuple(map(beyond_tuning, judged.findings))))
    texts = [] if found._guessed else [f"Before: {found.before._headline}"]
    texts += filter(None, [found._unseen, *found.warnings, found._outlier_list() if found.outliers else ""])
    modes = None if found._run.modes is None else partial(plots.modes, found._run)
    parts = [
        Part("Before and after", texts, partial(improvements.coverage, found)),
        *_against_truth(found),
        Part("The new model", found._sentences, modes),
        Part("What was tried", picture=partial(improvements.candidates, found)),
        Part("Candidates", table=found._candidate_table()),
        Part("Parameters", table=found._table()),
        *(replace(part, heading=f"On the {rows} rows. {part.heading}") for part in after.parts),
    ]
    return replace(
        after,
        conclusion=f"{found._headline} On the {rows} rows it is {judged.status}.",
        parts=parts,
        method=(_IMPROVE, *after.method),
        notes=(*found.notes, *after.notes),
        brief={"added": ", ".join(found.added), **after.brief},
    )


def _judgement(result: Result) -> tuple[str, str]:
    """The status of many runs, and its reasons. Findings count only if they are more than chance gives."""
    shares = dict(result.verdicts)
    passed, unjudged = shares.pop("consistent", 0.0), shares.pop("inconclusive", 0.0)
    flagged = sum(shares.values())
    if excess(round(flagged * result.runs), result.runs, 0.05) < 0.01:
        commonest = headline_of(next(iter(shares)), "likely ")
        status = "inconsistent"
        text = f" {percent(flagged)} of them are inconsistent; most often, {commonest}."
    elif passed or unjudged:
        status = "consistent" if passed > unjudged else "inconclusive"
        text = f" {percent(max(passed, unjudged))} of them are {status}."
    else:
        status, text = "", ""
    if result.nees.inside < _MOSTLY:
        text += f" NEES is within its bounds at only {percent(result.nees.inside)} of scans."
        status = "" if status == "consistent" else status
    return status, text


def _study(study: Study) -> Page:
    done = [result for result in study.results if result.runs]
    best = min(done, key=lambda result: result.metrics["gospa"].mean)
    conclusion = f"Mean GOSPA is {number(best.metrics['gospa'].mean)} over {counted(best.runs, 'run')}"
    conclusion += f" at {best._label()}, the least of the sweep." if best.setting else "."
    if len(done) > 1 and any(map(of_world, best.setting)):  # a world is not chosen, so its worst is judged
        best = max(done, key=lambda result: result.metrics["gospa"].mean)
        conclusion += (
            f" The greatest is {number(best.metrics['gospa'].mean)}, over the runs at {best._label()}."
        )
    status, judgement = _judgement(best)
    texts = {
        "nis": "The errors of prediction, in units of what the filter claims. It needs no truth.",
        "nees": "The true errors of the state, in units of what the filter claims. Above the band it is overconfident.",
        "gospa": "Position error, with a penalty for each missed or false track. Lower is better.",
    }
    over_time = len(done) == 1 or len(best.setting) < 2  # or the picture of GOSPA is that of the sweep
    parts = [
        Part(metric.upper(), [text], partial(plots.study, study, metric))
        for metric, text in texts.items()
        if (over_time if metric == "gospa" else not np.isnan(getattr(best, metric).mean).all())
    ]
    if len(done) > 1:
        parts.insert(0, Part("The sweep", [texts["gospa"]], partial(studies.sweep, study)))
    for k, (name, group) in enumerate(study._groups().items()):
        heading = f"Figures{f' at {name}' if name else ''}, with 95% intervals"
        parts.append(Part(heading, [] if k else study._failures(), table=study._table(group)))
    method = (
        "Each run simulates the scenario afresh, and every setting of a sweep has the same seeds. Intervals are "
        "Student's t across runs. Bands hold an honest filter's average at 95% of scans; for NIS they allow "
        "for the gate, and widen where few measurements pass it."
    )
    return Page(conclusion + judgement, status, parts, [method], study.scenario)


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
    makers: dict[type, Any] = {
        Verdict: _verdict,
        Fit: _fit,
        Refit: lambda own: _fit(*own),
        Improvement: _improvement,
        Study: _study,
        Listing: _outliers,
        Chart: _chart,
    }
    if type(result) in makers:
        page: Page = makers[type(result)](result)
        return page
    subject, verdict = result if isinstance(result, Judged) else (result, check(result))
    page = _verdict(verdict)
    if isinstance(subject, Run) and subject.modes is not None:
        text = "Each band is the chance of one mode of the motion."
        page.parts.insert(len(verdict.findings), Part("Modes", [text], partial(plots.modes, subject)))
    if isinstance(subject, Tracking | Run):
        model = subject.model if isinstance(subject, Run) else subject._model
        if (model.motion._axes or 0) > 1:
            texts = [f"{subject}."] if isinstance(subject, Tracking) else []
            scene = scans if isinstance(scans, Scene) else Scene(scans)
            picture = partial(plots.tracks, subject, **scene._asdict())
            page.parts.insert(len(verdict.findings), Part("Tracks", texts, picture))
    return page


class Scene(NamedTuple):
    """Scans, with how their picture is framed. The fields are arguments of `gating.plots.tracks`."""

    scans: Any
    region: Any = None
    unit: str | None = None


class Refit(NamedTuple):
    """A fit from another process. Its likelihood stayed there, so it is made again if its picture is drawn."""

    fit: Fit
    again: Callable[[], Fit]


class Judged(NamedTuple):
    """A run with a verdict that is already made."""

    subject: Any
    verdict: Verdict


def pages_of(result: Any, scans: Any) -> list[Page]:
    """A dict of verdicts, or of many results, gets an overview. A string in it is an error's message."""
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
    alike = len(pages) > 1 and all(isinstance(own, Verdict | str) for own in result.values())
    return _with_overview(pages) if alike or len(pages) > _PAGES else pages


def _with_overview(pages: list[Page]) -> list[Page]:
    order = {"fault": 0, "inconsistent": 1, "healthy": 3, "consistent": 3}
    pages = sorted(pages, key=lambda page: (order.get(page.status, 2), -page.harm))
    statuses = [page.status or "done" for page in pages]
    tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
    briefs = [page.brief or {"verdict": page.conclusion} for page in pages]
    columns = list(dict.fromkeys(name for brief in sorted(briefs, key=len, reverse=True) for name in brief))
    rows = [
        [page.name, *(brief.get(name, "") for name in columns)]
        for page, brief in zip(pages, briefs, strict=True)
    ]
    texts = [f"The first {_PAGES} are shown in full below."] if len(pages) > _PAGES else []
    overview = Part("Overview, the worst first", texts, table=(["name", *columns], rows))
    return [
        Page(f"{counted(len(pages), 'result')}: {tally}.", pages[0].status, [overview], []),
        *pages[:_PAGES],
    ]
