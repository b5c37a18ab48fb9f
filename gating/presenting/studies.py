"""What a report says of a Monte Carlo study."""

from __future__ import annotations

import numpy as np

from gating._base.printing import counted, number, percent
from gating.diagnostics.cause import headline_of
from gating.diagnostics.rejections import excess
from gating.presenting.summary import Part, Summary, picture
from gating.simulation.study import Result, Study
from gating.simulation.sweeps import of_world

_MOSTLY = 0.8  # NEES within its bounds at a smaller share of scans earns a remark


def _judgement(result: Result) -> tuple[str, str]:
    """The status of many runs, and its reasons. Findings count only if they are more than chance gives."""
    shares = dict(result.verdicts)
    passed, unjudged = shares.pop("consistent", 0.0), shares.pop("inconclusive", 0.0)
    flagged = sum(shares.values())
    if excess(round(flagged * result.runs), result.runs, 0.05) < 0.01:
        commonest = headline_of(next(iter(shares)))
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


def summarise(study: Study) -> Summary:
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
        Part(metric.upper(), [text], picture("studies.study", study, metric))
        for metric, text in texts.items()
        if (over_time if metric == "gospa" else not np.isnan(getattr(best, metric).mean).all())
    ]
    if len(done) > 1:
        parts.insert(0, Part("The sweep", [texts["gospa"]], picture("studies.sweep", study)))
    for k, (name, group) in enumerate(study._groups().items()):
        heading = f"Figures{f' at {name}' if name else ''}, with 95% intervals"
        parts.append(Part(heading, [] if k else study._failures(), table=study._table(group)))
    method = (
        "Each run simulates the scenario afresh, and every setting of a sweep has the same seeds. Intervals are "
        "Student's t across runs. Bands hold an honest filter's average at 95% of scans; for NIS they allow "
        "for the gate, and widen where few measurements pass it."
    )
    return Summary(
        conclusion, status, parts, [method], [judgement.strip()] * bool(judgement), name=study.scenario
    )
