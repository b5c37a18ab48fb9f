"""What the commands that fit a model make of their flags."""

from __future__ import annotations

import math
import shlex
from contextlib import suppress
from typing import Any

from gating._base.arguments import real
from gating.errors import GatingError
from gating.fitting.extensions import SENSOR_ERRORS
from gating.fitting.extensions.extension import Pace
from gating.fitting.fit import Fit
from gating.fitting.space import Freedom, Space
from gating.gate import RECOVERY, USUAL_GATE
from gating.io.formats.model_file import ModelFile
from gating.io.formats.schemas import GateSpec
from gating.io.readers.recording import Series
from gating.jobs.job import CONSUMER_STD, Job
from gating.jobs.options import Fitting, Inputs
from gating.presenting.degrees import Radians, angular

_Limits = tuple[float | None, float | None]


def check_start(inputs: Inputs, fitting: Fitting) -> None:
    """Refuses what is wrong before any file is read. Noise that was not given is guessed, so it cannot be held."""
    if fitting.max_time is not None:
        real(fitting.max_time, "--max-time", least=0)
    unknown_q, unknown_r = (inputs.model is None and own is None for own in (inputs.q, inputs.std))
    if (unknown_q and fitting.fit_q == "fixed") or (unknown_r and "fixed" in "".join(fitting.fit_r or ())):
        raise GatingError("what is fixed needs a value. Give it in --q or --std.")


def freedom_of(job: Job, fitting: Fitting) -> dict[str, Any]:
    """``Q``, ``R``, ``free`` and ``bounds``, as `tune` takes them."""
    free = {"Q": str(fitting.fit_q), "R": _freedoms(job, fitting.fit_r or []), "free": fitting.free or ()}
    bounds = dict(map(_bound, fitting.bound or ()))
    return free | {
        "bounds": (_in_radians(job, free, bounds) if bounds and radians_of(job) else bounds) or None
    }


def is_guess(job: Job, inputs: Inputs) -> bool:
    """Whether the start's R stands for no accuracy at all."""
    return job.unstated(inputs) and not job.geodetic


def notes_on(job: Job, parts: list[Series], inputs: Inputs, fitting: Fitting) -> list[str]:
    """What was passed over in reading, and what was taken for granted."""
    notes = [*job.recording.notes, *(note for series in parts for note in series.notes)]
    if job.unstated(inputs) and job.geodetic and not fitting.white and job.reference is None:
        notes.append(
            f"No accuracy is stated, so a consumer receiver's {CONSUMER_STD:g} m was assumed. Give yours in --std."
        )
    return [
        *notes,
        *(job.recording.doubt_about_identity() if job.group is None and not job.has_birth else ()),
    ]


def needs_accuracy(inputs: Inputs, scatter: str) -> GatingError:
    return GatingError(
        f"{inputs.spelled}: the readings scatter with {scatter}, but may have slow error too. "
        "Give the sensor's accuracy in --std, or --white if its errors are white."
    )


def check_settled(inputs: Inputs, fit: Fit) -> None:
    """Refuses to write noise that was only guessed, and that the data left open."""
    noise = (own for name, own in fit.parameters.items() if name.partition("[")[0] not in SENSOR_ERRORS)
    if (
        fit._guessed
        and not math.isnan(fit.log_likelihood)
        and any(own.interval == (0, math.inf) for own in noise)
    ):
        raise GatingError(f"{inputs.spelled}: no model was written. {' '.join(fit.warnings)}")


def sources_of(job: Job) -> dict[str, str | None]:
    """The sensors whose units are known, each with its topic if it has one."""
    topics = job.recording.topics
    return {
        name: topics.get(name)
        for name, own in job.spec.sensors.items()
        if name in topics or own.latitude is not None
    }


def spec_for(job: Job, fit: Fit) -> ModelFile:
    """The file that was read, with all else that the fitted model needs to be run on these rows."""
    changes: dict[str, Any] = {}
    if fit._held:
        changes["data"] = job.spec.data.model_copy(update={"skip_held": True})
    if fit.outliers and job.gate is None:
        changes["gate"] = GateSpec(probability=USUAL_GATE, recover_after=RECOVERY)
    return job.spec.model_copy(update=changes)


def radians_of(job: Job) -> Radians:
    """The sensors that the model file writes in degrees."""
    return {
        name: own.to_radians(job.model.sensors[name], job.model.motion)
        for name, own in job.spec.sensors.items()
        if own.degrees
    }


def tuning_command(job: Job, inputs: Inputs) -> str:
    """For advice on these scans."""
    life = job.spec.tracker
    given = {"--model": inputs.model, "--birth-speed": life.birth_speed, "--max-coast": life.max_coast}
    flags = (
        f" {flag} {f'{value:g}' if isinstance(value, float) else shlex.quote(str(value))}"
        for flag, value in (given | {"--confirm-within": life.confirm_within}).items()
        if value is not None
    )
    return f"gating tune {inputs.spelled}{''.join(flags)}"


def _in_radians(job: Job, free: dict[str, Any], bounds: dict[str, _Limits]) -> dict[str, _Limits]:
    """Bounds are given as the fit prints them. One name may cover angles and other parameters alike."""
    any_pace = dict.fromkeys(job.model.sensors, Pace(1.0, 100.0))  # the names do not depend on it
    space = Space(job.model, Freedom(**free), any_pace)
    units = angular(job.model, radians_of(job), dict(zip(space.names, space.kinds, strict=True)))
    found: dict[str, _Limits] = {}
    for given, limits in bounds.items():
        for name in [own for own in space.names if own.startswith(f"{given}[")] or [given]:
            low, high = (
                earlier if own is None else own * units.get(name, 1.0)
                for own, earlier in zip(limits, found.get(name, (None, None)), strict=True)
            )
            found[name] = low, high
    return found


def _freedoms(job: Job, given: list[str]) -> dict[str, str]:
    modes: dict[str, str] = {}
    for item in sorted(given, key=lambda item: "=" in item):
        name, _, mode = item.rpartition("=")
        modes |= dict.fromkeys([name] if name else job.model.sensors, mode)
    return modes


def _bound(text: str) -> tuple[str, _Limits]:
    name, _, limits = text.rpartition("=")
    with suppress(ValueError):
        low, high = (float(part) if part.strip() else None for part in limits.split(","))
        if name:
            return name.strip(), (low, high)
    raise GatingError(f"--bound should be like 'delay[gps]=0,0.5' or 'R[gps]=1,', not {text!r}.")
