"""`diagnose`: which of Q, R and the sensors' models is wrong, and by how much."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gating._base.arguments import fraction, real
from gating._base.notes import detail
from gating._base.progress import showing
from gating.diagnostics.checking import doubt_of
from gating.diagnostics.conclusion import conclude
from gating.diagnostics.matching import asking
from gating.diagnostics.verdict import Verdict
from gating.fitting import runs
from gating.fitting.budget import limited, stopped
from gating.fitting.diagnosing import tracks
from gating.fitting.diagnosing.noise import judge_noise
from gating.fitting.diagnosing.precedence import ranked
from gating.fitting.diagnosing.sensors import mend
from gating.fitting.diagnosing.truth import diagnose_truth
from gating.fitting.fit import Fit
from gating.fitting.rows.tuning import Asked
from gating.fitting.space import Freedom
from gating.fitting.tuner import Given, screened, search, with_references
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.models.model import Model

if TYPE_CHECKING:
    from gating.tracking import Tracker


def _on_scans(model: Model, given: Given, asked: Asked, white: bool) -> tuple[Verdict, Fit]:
    evidence = search(model, Freedom.scaled(model), given, asked, white).conclude()
    if (shifted := tracks.misregistration(evidence.fit)) and shifted.sensor:
        freedom = Freedom.scaled(model)._replace(free=[f"offset[{shifted.sensor}]"])
        evidence = search(model, freedom, given, asked, white).conclude()
    if evidence.lacking and evidence.among_clutter and evidence.fit.before.status != "inconclusive":
        before = evidence.fit.before  # its tolerance allows for what the likelihood cannot
        return replace(
            before, notes=(f"Q and R were not fitted: {evidence.lacking.headline}.", *before.notes)
        ), evidence.fit
    fit, noise = evidence.fit, judge_noise(evidence, asked.alpha, asked.tolerance)
    findings, notes = [*noise.factors, *noise.outliers, *noise.left], noise.notes
    if first := tracks.leading(fit, {own.cause for own in findings}, shifted):
        findings.append(first)
        notes += [detail("Q and R were tested with the sensor's offset fitted.")] * bool(shifted)
    lacking = dict.fromkeys(noise.sensors, evidence.lacking) if evidence.lacking else None
    doubt, log = doubt_of(fit.after._log, findings), fit.before._log
    if doubt and doubt.voids:  # fitted scores may confirm no track where the user's rule does
        doubt = doubt_of(log, findings)
    return conclude(
        log, findings, noise.sensors, notes, asked.alpha, asked.tolerance, lacking=lacking, doubt=doubt
    ), fit


def _on_rows(model: Model, given: Given, asked: Asked, white: bool) -> tuple[Verdict, Fit]:
    plain = search(model, Freedom.scaled(model), given, asked, True).conclude()
    problems = runs.problems_of(model, given.z, given.t, given.u, given.prior, given.t0, as_gate(given.gate))
    faults, before = mend(plain, screened(problems)[0], asked, white), plain.fit.before
    findings, notes = ranked(judge_noise(faults.evidence, asked.alpha, asked.tolerance), faults, asked.alpha)
    verdict = conclude(before._log, findings, before.sensors, notes, asked.alpha, asked.tolerance)
    return verdict, plain.fit if faults.sure or faults.slight else faults.evidence.fit


def diagnose(
    model: Model | Tracker,
    z: Any,
    *,
    t: Any = None,
    u: Any = None,
    prior: Any = None,
    t0: Any = None,
    gate: Gate | float | None = None,
    birth: Gaussian | None = None,
    field_of_view: Any = None,
    max_range: float | Mapping[str, float] | None = None,
    max_coast: float | None = None,
    confirm_within: float | None = None,
    truth: Any = None,
    align: str | Iterable[str] | None = None,
    robust: bool = True,
    white: bool = False,
    alpha: float = 0.05,
    tolerance: float = 1.0,
    max_time: float | None = None,
    progress: bool = False,
) -> Verdict:
    """Say which of Q and each R is wrong, and the factor that mends it.

    It fits one factor to each, as `tune` does, and tests the model's own values against the fit. The
    arguments are those of `tune` and `check`. Noise that is exactly 0 is taken as known. As in `tune`, the stated
    accuracy is kept unless the errors are white, and the factors are those to use.

    Except on scans, it weighs a sensor's delay, offset, scale or wander, and a duplicated source, against Q
    and R. Those come first, and Q and R are then tested inside the mended model. On scans, a misregistered
    sensor or broken tracks come first.
    With ``truth``, the filter is judged against the truth, and the factors and any delay, offset or scale
    are fitted to it. If ``max_time`` runs out, or at Ctrl-C, the verdict is that of `check`.

    Returns
    -------
    Verdict
    """
    alpha, tolerance = fraction(alpha, "alpha"), real(tolerance, "tolerance", least=1)
    life = {"field_of_view": field_of_view, "max_range": max_range, "confirm_within": confirm_within}
    model, given = Given.of(model, z, t, u, prior, t0, gate, birth=birth, max_coast=max_coast, **life)
    truth = asking(truth, align)
    model = model._labelled(1.0) if white or truth is not None else model
    with limited(max_time), showing(progress, "passes over the data") as advance:
        if truth is not None:
            verdict, fit = diagnose_truth(
                model, *with_references(model, given, truth), robust, alpha, tolerance, advance
            )
        else:
            asked = Asked(robust, 0.0, alpha, tolerance, advance)
            verdict, fit = (_on_scans if runs.are_scans(given.z) else _on_rows)(model, given, asked, white)
        if notes := stopped():  # a fit that fell short of its top is no test
            verdict = replace(fit.before, notes=(*notes, *fit.before.notes))
    return replace(verdict, _fit=fit)
