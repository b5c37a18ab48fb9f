"""`tune`: the Q and R under which the measurements are likeliest."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from gating._base.arguments import collected, fraction, instance
from gating._base.notes import About, about
from gating._base.progress import showing
from gating.diagnostics.matching import asking
from gating.errors import GatingError, GatingWarning
from gating.filtering.engine import check_state
from gating.filtering.problem import Problem
from gating.fitting import runs
from gating.fitting.budget import limited, stopped
from gating.fitting.choices import chosen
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
from gating.gate import USUAL_GATE, Gate, as_gate
from gating.gaussian import Gaussian
from gating.models.model import Model
from gating.reference import Reference

if TYPE_CHECKING:
    from gating.fitting.scans.handover import Scene
    from gating.tracking import Tracker


class Given(NamedTuple):
    """The data, as the caller gave them."""

    z: Any
    t: Any
    u: Any
    prior: Any
    t0: Any
    gate: Gate | float | None
    life: Mapping[str, Any]
    """The arguments of a `Tracker` that were given, but for the model and the gate."""

    @classmethod
    def of(
        cls, model: Any, z: Any, t: Any, u: Any, prior: Any, t0: Any, gate: Any, **life: Any
    ) -> tuple[Model, Given]:
        """``model`` may be a `Tracker`, whose settings hold wherever no argument is given."""
        life = {key: own for key, own in life.items() if own is not None}
        if not isinstance(model, Model) and hasattr(model, "settings"):
            life = model.settings | life
            model, own = life.pop("model"), life.pop("gate")
            gate = own if gate is None else gate
        instance(model, "model", Model)
        return model, cls(collected(z) if isinstance(z, Iterator) else z, t, u, prior, t0, gate, life)

    def scene(self, model: Model, scans: Any) -> Scene:
        from gating.fitting.scans.handover import Scene
        from gating.tracking import Tracker

        if self.t is not None or self.u is not None:
            raise GatingError("A fit on scans takes no control input and no separate times.")
        if ("birth" in self.life) == (self.prior is not None):
            raise GatingError("Scans need either birth=, as a Tracker does, or prior=, for a single target.")
        if self.prior is not None:
            check_state(model, self.prior, "prior")
        own = {"birth": self.prior, **self.life, "gate": self.gate or USUAL_GATE, "history": None}
        return Scene(scans, Tracker(model, **own).settings)


def with_references(
    model: Model, given: Given, truth: Any, thin: bool = True
) -> tuple[list[Problem], list[Reference]]:
    """The logs, and a reference for each."""
    if runs.are_scans(given.z) or given.life:
        raise GatingError(
            "Here truth goes with one target's own measurements. For scans and their truth, use tune."
        )
    problems = runs.problems_of(model, given.z, given.t, given.u, given.prior, given.t0, as_gate(given.gate))
    return problems, references_of(truth, problems, thin)


def screened(problems: list[Problem]) -> tuple[list[Problem], Placeholders, list[str]]:
    """The logs without held readings and placeholders, those placeholders, and a note on each held sensor."""
    problems, held = without_held(problems)
    placeholders = Placeholders.of(problems)
    return placeholders.left_out(), placeholders, held


def search(model: Model, freedom: Freedom, given: Given, asked: Asked, white: bool) -> Search:
    z, gate = given.z, as_gate(given.gate)
    if runs.are_scans(z):
        if asked.holdout:
            raise GatingError("A fit on scans takes no holdout, unless it is to their truth.")
        from gating.fitting.scans.tuning import Scans, gather_scans, space_of

        scans = Scans(given.scene(model, z), given.prior, given.t0)
        evidence = gather_scans(space_of(model, freedom), scans, asked, white)
        return Search(lambda: evidence)
    if given.life:
        raise GatingError(
            "birth and field_of_view go with scans, as do max_coast and confirm_within: "
            "one list of (t, detections). Several scenes are pooled only with their truth."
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


def _to_labels(
    model: Model, freedom: Freedom, given: Given, truth: Any, holdout: float | None, **options: Any
) -> Fit:
    from gating.fitting.scans.search import HOLDOUT, to_labels

    several = isinstance(truth, list | tuple)
    scenes, truths = (collected(given.z), truth) if several else ([given.z], [truth])
    if len(scenes) != len(truths) or not all(map(runs.are_scans, scenes)) or not scenes:
        raise GatingError(
            "Give a list of scans and its truth, or a list of such scenes and a truth for each."
        )
    if freedom.free or "birth" not in given.life:
        raise GatingError("A fit of scans to their truth needs birth=, and takes no free=.")
    share = HOLDOUT if holdout is None else holdout and fraction(holdout, "holdout")
    found = [given.scene(model, own) for own in scenes]
    return to_labels(Space(model, freedom, {}), found, truths, share=share, **options)


def tune(
    model: Model | Tracker | Callable[[dict[str, float]], Any],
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
    cutoff: float | None = None,
    near: bool | None = None,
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
    birth, field_of_view, max_range : optional
        As for a `Tracker`, when ``z`` is a list of scans, ``(t, detections)``. One target may have a
        ``prior`` in place of ``birth``. Each sensor's Pd, clutter and reach are then fitted too, and
        ``fit.tracker`` is the whole tracker. ``model`` may be your `Tracker`. Of ``free``, scans take offsets.
    cutoff, near : optional
        For scans with ``truth``, which is then a table of ``t``, ``target`` and the position, or a list of them with
        a list of scenes. The tracker is searched for the least GOSPA, whose cut-off is by default four errors of a
        detection. With ``near``, only tracks within two cut-offs of a target count. That is the default where
        lasting tracks have no label. A quarter is held out, unless ``holdout`` says otherwise.
    max_coast, confirm_within : float, optional
        As for a `Tracker`. With ``max_coast``, reports come one at a time, and the fit is to their tracks.
    Q, R : {"fixed", "scale", "diagonal", "full"}
        What is free: nothing, one factor, each variance, or the correlations too. A variance that
        starts at 0 stays there. ``R`` may be a dict by sensor; those left out are scaled.
    free : sequence of str
        Sensor errors to fit too: ``"delay[gps]"``, ``"offset[radar]"``, ``"scale[odometer]"`` or ``"wander[gps]"``.
        ``"offset[radar][bearing]"`` is one component, and ``"wander[gps][std]"`` leaves tau as it is.
        There are also ``"outliers[gps]"``, ``"jitter[gps]"``, ``"mount[gps]"``, ``"sign[gyro]"``
        and, for a `Switching` motion, ``"dwell"``, ``"share"``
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
    share, alpha = 0.0 if not holdout else fraction(holdout, "holdout"), fraction(alpha, "alpha")
    limits = limits_of(max_runs, timeout, workers, client)
    if not isinstance(model, Model) and callable(model):
        of_model = (t, u, prior, t0, gate, birth, field_of_view, max_range, max_coast, confirm_within)
        if any(own is not None for own in of_model) or (Q, R, [*free]) != ("scale", "scale", []):
            raise GatingError(
                "A function reads its own data, so it takes no t, u, prior, gate, birth, Q, R or free."
            )
        settings, outputs = Settings.of(z, bounds), Outputs(asking(truth, align), share, robust)
        with limited(max_time):
            return tune_function(model, settings, outputs, white, alpha, limits, progress)
    life = {"field_of_view": field_of_view, "max_range": max_range, "confirm_within": confirm_within}
    model, given = Given.of(model, z, t, u, prior, t0, gate, birth=birth, max_coast=max_coast, **life)
    if limits != Limits():
        raise GatingError("max_runs, timeout, workers and client go with a function, and not with a Model.")
    free = [free] if isinstance(free, str) else list(free)
    model = model._labelled(1.0) if white or truth is not None else model
    freedom = Freedom(Q, R, free, bounds)
    if truth is not None and (given.life or runs.are_scans(given.z)):
        if align:
            raise GatingError(
                "align is for one target's reference. Put the truth in the scans' clock and frame."
            )
        with limited(max_time), showing(progress, "settings tried") as advance:
            options = {"cutoff": cutoff, "near": near, "alpha": alpha, "advance": advance}
            return _to_labels(model, freedom, given, truth, holdout, **options)._noting(stopped())
    if cutoff is not None or near is not None:
        raise GatingError("cutoff and near go with scans and their truth.")
    if free and not runs.are_scans(given.z):
        model = chosen(model, [*map(str, free)], runs.problems_of(model, given.z, t, u, prior, t0, None))
    truth = asking(truth, align)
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
