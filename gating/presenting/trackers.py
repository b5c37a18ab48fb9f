"""What is said of a tracker that was tuned to labelled targets."""

from __future__ import annotations

from gating._base.data import as_json
from gating._base.printing import counted, number
from gating.fitting.scans.search import ScoredFit
from gating.presenting import fits
from gating.presenting.summary import Part, Shown, Summary

_METHOD = (
    "The noise, gate, confirmation and track life are stepped up and down in turn, for the least mean GOSPA plus a "
    "cost for each identity switch. R is never put below the sensor's true error. The held-out scans take no part."
)


def scored_at(cutoff: float, near: bool) -> str:
    return f"The cut-off is {cutoff:g}" + (
        f", and only tracks within {2 * cutoff:g} of a target count." if near else "."
    )


def summarise(fit: ScoredFit) -> Summary:
    assert fit.tracks is not None
    part, (before, after) = list(fit.scores.items())[-1]
    headline = (
        f"On the {part.replace(' ', '-')} scans, GOSPA goes from {number(before.gospa)} to {number(after.gospa)}, "
        f"and the switches from {before.switches} to {after.switches}."
    )
    if fit.tracks.kept:
        headline = "The search found no tracker that beats yours, so yours is kept."
    rows = [
        (f"{when}, {name}", f"{own.scans:,}", number(own.gospa), own.switches)
        for name, pair in fit.scores.items()
        for when, own in zip(("before", "searched" if fit.tracks.kept else "after"), pair, strict=True)
    ]
    fitted = "; ".join(fits.noise_of(fit))
    parts = [
        Part(texts=[fitted], shown=Shown.TERMINAL, lead="Noise: "),
        *fits.tracker_of(fit),
        Part(
            "Against the truth",
            [f"Tried {counted(fit.runs, 'setting')}.", scored_at(fit.cutoff, fit.near)],
            table=(["", "scans", "GOSPA", "switches"], rows),
            shown=Shown.ALWAYS,
        ),
        fits.in_a_line("Its residuals", fit.after, Shown.IN_FULL),
    ]
    more = {name: as_json(getattr(fit, name)) for name in ("scores", "cutoff", "near", "runs")}
    return Summary(
        headline,
        parts=parts,
        method=[_METHOD],
        values=[f"Noise: {fitted}"],
        warnings=fit.warnings,
        data=lambda: {"summary": headline, **fits.data_of(fit), **more},
    )
