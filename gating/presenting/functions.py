"""What is said of a fit of the user's own filter."""

from __future__ import annotations

import math
from typing import Any

from gating._base.data import as_json
from gating._base.printing import counted, number, percent, span
from gating.fitting.shipped.tuning import FunctionFit
from gating.presenting import fits
from gating.presenting.summary import Part, Shown, Summary, picture, printed

_METHOD = (
    "The values are those under which the filter's residuals, or its true errors, are likeliest. They are found by "
    "Fisher's scoring, with slopes from one more run for each parameter. Intervals come from the information, and are "
    "widened for misfit."
)


def _data(fit: FunctionFit) -> dict[str, Any]:
    names = ("values", "runs", "margin", "parameters", "log_likelihood", "warnings")
    judged = {name: getattr(fit, name) for name in ("before", "after", "held_out")}
    return {name: as_json(getattr(fit, name)) for name in names} | {
        name: None if own is None else own.to_dict() for name, own in judged.items()
    }


def summarise(fit: FunctionFit) -> Summary:
    left, headline = fits.what_is_left(fit.after, "After tuning", ours=False), fits.headline_of(fit)
    fitted = "; ".join(f"{name} = {own:.4g}" for name, own in fit.values.items())
    rows = [
        (
            name,
            number(fit._start[name], 4),
            number(own.value, 4),
            "any" if math.isinf(own.interval[0]) else span(own.interval),
        )
        for name, own in fit.parameters.items()
    ]
    table = ["parameter", "start", "value", f"{percent(1 - fit._alpha, 4)} interval"], rows
    paths = 2 * (not fit.after.sensors)
    parts = [
        *left.parts[:paths],
        Part("Parameters", picture=picture("likelihoods.moves", fit), table=table, shown=Shown.ALWAYS),
        printed(f"  {counted(fit.runs, 'run')} of the filter; log-likelihood {fit.log_likelihood:.2f}"),
        Part(texts=fits.margin_of(fit.margin), shown=Shown.TERMINAL),
        *([] if fit.held_out is None else [fits.in_a_line("Held out", fit.held_out, Shown.ALWAYS)]),
        *fits.against_truth(fit),
        *left.parts[paths:],
        fits.in_a_line("Before", fit.before, Shown.ALWAYS),
    ]
    return Summary(
        headline,
        fit.after.status,
        parts,
        (_METHOD, *left.method),
        [f"Fitted: {fitted}", *fits.margin_of(fit.margin)],
        fit.warnings,
        left.notes,
        data=lambda: {"summary": headline, **_data(fit)},
        row={"fitted": fitted, **left.row},
        order=left.order,
    )
