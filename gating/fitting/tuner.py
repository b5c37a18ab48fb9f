"""`tune`: the Q and R under which the measurements are likeliest."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from gating._base.arguments import collected, fraction, instance
from gating._base.notes import About, about
from gating._base.progress import showing
from gating.diagnostics.matching import asking
from gating.errors import GatingError, GatingWarning
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.budget import limited, stopped
from gating.fitting.evidence import Evidence
from gating.fitting.fit import Fit
from gating.fitting.objectives.reference import references_of
from gating.fitting.rows.placeholders import Placeholders
from gating.fitting.rows.readings import without_held
from gating.fitting.rows.stated import Stated
from gating.fitting.rows.tuning import Asked, Search, search_logs
from gating.fitting.shipped.outputs import Outputs
from gating.fitting.shipped.settings import Settings
from gating.fitting.shipped.tuning import Limits, limits_of, tune_function
from gating.fitting.space import Freedom, Space
from gating.fitting.truth.tuning import to_truth
from gating.gate import Gate, as_gate
from gating.gaussian import Gaussian
from gating.models.model import Model
from gating.reference import Reference


class Given(NamedTuple):
    """The data, as the caller gave them."""

    z: Any
    t: Any
    u: Any
    prior: Any
    t0: Any
    gate: Gate | float | None
    birth: Gaussian | None
    view: Any
    max_coast: float | None = None
    confirm_within: float | None = None

    @property
    def is_for_scans(self) -> bool:
        """Whether it has a setting that only scans take."""
        return any(own is not None for own in (self.birth, self.view, self.max_coast, self.confirm_within))


def with_references(
    model: Model, given: Given, truth: Any, thin: bool = True
) -> tuple[list[Problem], list[Reference]]:
    """The logs, and a reference for each."""
    z = collected(given.z) if isinstance(given.z, Iterator) else given.z
    if runs.are_scans(z) or given.is_for_scans:
        raise GatingError(
            "truth goes with one target's own measurements, and not with scans, birth, field_of_view or max_coast."
        )
    problems = runs.problems_of(model, z, given.t, given.u, given.prior, given.t0, as_gate(given.gate))
    return problems, references_of(truth, problems, thin)


def screened(problems: list[Problem]) -> tuple[list[Problem], Placeholders, list[str]]:
    """The logs without held readings and placeholders, those placeholders, and a note on each held sensor."""
    problems, held = without_held(problems)
    placeholders = Placeholders.of(problems)
    return placeholders.left_out(), placeholders, held


def search(model: Model, freedom: Freedom, given: Given, asked: Asked, white: bool) -> Search:
    z, gate = collected(given.z) if isinstance(given.z, Iterator) else given.z, as_gate(given.gate)
    if runs.are_scans(z):
        if given.t is not None or given.u is not None or asked.holdout:
            raise GatingError("A fit on scans takes no holdout, no control input and no separate times.")
        from gating.fitting.scans.tuning import Scans, gather_scans, space_of

        scans = Scans(
            z, given.birth, given.prior, given.t0, given.view, gate, given.max_coast, given.confirm_within
        )
        evidence = gather_scans(space_of(model, freedom), scans, asked, white)
        return Search(lambda: evidence)
    if given.is_for_scans:
        raise GatingError(
            "birth and field_of_view go with scans, as do max_coast and confirm_within: "
            "one list of (t, detections), which is not pooled."
        )
    problems, placeholders, held = screened(
        runs.problems_of(model, z, given.t, given.u, given.prior, given.t0, gate)
    )
    space = Space(model, freedom, runs.paces(problems) if freedom.free else {})
    found = search_logs(space, problems, asked, None if white else Stated.by(model, problems))

    def conclude() -> Evidence:
        fit = (evidence := found.conclude()).fit
        for note in [own for own in fit.warnings if about(own) is About.JACOBIAN][:1]:
            warnings.warn(note, GatingWarning, stacklevel=3)
        handed, notes = placeholders.handed(fit.model)
        fit = replace(fit, model=handed, warnings=(*held, *notes, *fit.warnings), _held=bool(held))
        return replace(evidence, fit=fit)

    return Search(conclude, None if placeholders.constant else found.sure)


def tune(
    model: Model | Callable[[dict[str, float]], Any],
    z: Any,
    *,
    t: Any = None,
    u: Any = None,
    prior: Any = None,
    t0: Any = None,
    gate: Gate | float | None = None,
    birth: Gaussian | None = None,
    field_of_view: Any = None,
    max_coast: float | None = None,
    confirm_within: float | None = None,
    truth: Any = None,
    align: str | Iterable[str] | None = None,
    Q: str = "scale",
    R: str | Mapping[str, str] = "scale",
    free: Iterable[str] = (),
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    robust: bool = True,
    white: bool = False,
    holdout: float | None = None,
    alpha: float = 0.05,
    max_time: float | None = None,
    max_runs: int | None = None,
    timeout: float | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> Fit:
    """Fit Q and R to measurements by maximum likelihood, or to a reference.

    With no reference, R is taken as each sensor's stated accuracy, and none of it is given up unless the data show
    the errors to be white. Q and R then carry a margin, which covers the slow error that the data cannot show.

    ``tune(run, {"gyro": 1e-4, ...})`` tunes a filter of your own. ``run(values)`` gives `Innovations` or, with
    ``truth``, `Estimates`, or a list of them. The fit then has ``values`` and ``runs``. A positive start is searched on
    a log scale, unless its ``bounds`` reach 0. It falls only if the log is white, or if ``bounds``, ``white`` or
    ``truth`` allows that.

    Parameters
    ----------
    model, z, t, u, prior, t0
        As for `estimate`. If ``z`` is a list of logs they are
        pooled, and each other argument is a list too, or one for all.
    gate : Gate or float, optional
        Used for the verdicts. The fit itself sees every measurement, unless it is to ``truth``.
    truth : Reference or array_like of shape (N, n), or a list with one for each log, optional
        Make the truth likeliest under the filter's estimates and covariances, behind ``gate``. The
        verdicts are then against the truth too. A reference that plainly does not match is refused.
    align : str or sequence of str, optional
        As for `check`. It is found from the run of the given model.
    birth, field_of_view : optional
        As for a `Tracker`, when ``z`` is a list of scans, ``(t, detections)``. One target may have a
        ``prior`` in place of ``birth``. Pd and the clutter density are then estimated too.
        Of ``free``, scans take offsets.
    max_coast, confirm_within : float, optional
        As for a `Tracker`. With ``max_coast``, reports come one at a time, and the fit is to their tracks.
    Q, R : {"fixed", "scale", "diagonal", "full"}
        What is free: nothing, one factor, each variance, or the correlations too. A variance that
        starts at 0 stays there. ``R`` may be a dict by sensor; those left out are scaled.
    free : sequence of str
        Sensor errors to fit too: ``"delay[gps]"``, ``"offset[radar]"``, ``"scale[odometer]"`` or ``"wander[gps]"``.
        ``"offset[radar][bearing]"`` is one component, and ``"wander[gps][std]"`` leaves tau as it is.
        There are also ``"outliers[gps]"``, ``"jitter[gps]"`` and, for a `Switching` motion, ``"dwell"``, ``"share"``
        and ``"sensor_scale[MODE]"``.
    bounds : dict, optional
        ``{name: (low, high)}``, in the units of ``fit.parameters``, with None for no bound.
    robust : bool
        Whether to allow for outliers, where no sensor has `Outliers` of its own. With ``truth`` that is the
        gate's job, and this only warns of a missing gate.
    white : bool
        The sensors' errors are known to be white, as in a simulation. The fit is plain maximum likelihood.
    holdout : float, optional
        Keep this last share of each log out of the fit, and check the result on it.
    alpha : float
        Intervals have confidence 1 − alpha.
    max_time : float, optional
        Stop the search after so many seconds, and give its best result so far. So does Ctrl-C.
    max_runs, timeout : optional
        For a function: the most runs, and the seconds after which one counts as hung. By default that is ten times
        the first run's time, and 20 s more.
    workers, client : optional
        For a function: the processes, or the Dask client, on which its runs go side by side.
    progress : bool
        Show progress on stderr, if the work is long.

    Returns
    -------
    Fit
    """
    share, alpha = 0.0 if holdout is None else fraction(holdout, "holdout"), fraction(alpha, "alpha")
    limits = limits_of(max_runs, timeout, workers, client)
    if not isinstance(model, Model) and callable(model):
        of_model = (t, u, prior, t0, gate, birth, field_of_view, max_coast, confirm_within)
        if any(own is not None for own in of_model) or (Q, R, [*free]) != ("scale", "scale", []):
            raise GatingError(
                "A function reads its own data, so it takes no t, u, prior, gate, birth, Q, R or free."
            )
        settings, outputs = Settings.of(z, bounds), Outputs(asking(truth, align), share, robust)
        with limited(max_time):
            return tune_function(model, settings, outputs, white, alpha, limits, progress)
    instance(model, "model", Model)
    if limits != Limits():
        raise GatingError("max_runs, timeout, workers and client go with a function, and not with a Model.")
    truth, free = asking(truth, align), [free] if isinstance(free, str) else list(free)
    given = Given(z, t, u, prior, t0, gate, birth, field_of_view, max_coast, confirm_within)
    model = model._labelled(1.0) if white or truth is not None else model
    freedom = Freedom(Q, R, free, bounds)
    with limited(max_time), showing(progress, "passes over the data") as advance:
        if truth is not None:
            problems, references = with_references(
                model, given, truth, not any("delay" in str(own) for own in free)
            )
            return to_truth(model, freedom, problems, references, robust, share, alpha, advance)._noting(
                stopped()
            )
        found = search(model, freedom, given, Asked(robust, share, alpha, 1.0, advance), white)
        if found.sure is None or progress or max_time is not None:
            return found.conclude().fit._noting(stopped())
    return Fit._deferred(*found.sure, lambda: found.conclude().fit)
