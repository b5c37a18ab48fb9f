"""Tune a user's program, and write its configuration."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gating.errors import GatingError
from gating.fitting import tune
from gating.fitting.shipped.program import PLACE, Program, filled, no_orphans, spelled
from gating.fitting.shipped.tuning import FunctionFit
from gating.io.output import claim
from gating.io.readers.estimates import origin_for, read_estimates, reference_of, table_of
from gating.io.readers.logs import read_innovations
from gating.io.text import quoted, read_text
from gating.jobs.options import Fitting, Inputs, Shipped, Times
from gating.jobs.workers import Workers
from gating.presenting.functions import summarise
from gating.presenting.summary import Summary

_RESERVED = ("log", "out", "config")
_VALUE = re.compile(r"(?m)[:=][ \t]*\{([A-Za-z_]\w*)\}[ \t]*(?:#|$)")  # a place that is a key's whole value
_TEMPLATE_LIMIT = 10_000_000  # bytes


def _parameters(given: list[str]) -> tuple[dict[str, float], dict[str, Any]]:
    starts, bounds = dict[str, float](), dict[str, Any]()
    for text in given:
        name, _, numbers = text.partition("=")
        try:
            start, *limits = (float(own) if own.strip() else None for own in numbers.split(","))
        except ValueError:
            start = None
        if start is None or len(limits) not in (0, 2) or not PLACE.fullmatch(f"{{{name}}}"):
            raise GatingError(f"--param should be like gyro=1e-4 or lag=0,-0.2,0.2; not {quoted(text)}.")
        if name in (*starts, *_RESERVED):
            raise GatingError(
                f"--param {name} is taken. Give each parameter a name of its own, other than log, out and config."
            )
        starts[name], bounds[name] = start, tuple(limits) or (None, None)
    if not starts:
        raise GatingError("--run needs the parameters to tune. Give --param NAME=START for each.")
    return starts, bounds


def _words(asked: Shipped, template: str | None, names: list[str], logs: list[Path]) -> list[str]:
    """The command's arguments, once each of its places is known to be filled and each parameter to have one."""
    try:
        words = shlex.split(asked.run or "")
    except ValueError as error:
        raise GatingError(f"--run cannot be split into arguments: {error}.") from None
    in_command = {name for own in words for name in PLACE.findall(own)}
    places = in_command | {*PLACE.findall(template or "")}
    if unused := [name for name in names if name not in places]:
        raise GatingError(
            f"neither --run nor a --template holds {{{unused[0]}}}, so that parameter would change nothing."
        )
    if unknown := sorted(name for name in in_command - {*names, *_RESERVED} if name.isidentifier()):
        raise GatingError(f"--run holds {{{unknown[0]}}}, but there is no --param {unknown[0]}.")
    if unknown := sorted({*_VALUE.findall(template or "")} - {*names, *_RESERVED}):
        raise GatingError(f"the template holds {{{unknown[0]}}}, but there is no --param {unknown[0]}.")
    if ("config" in in_command) != (template is not None):
        raise GatingError("--template goes with {config} in --run, which stands for the filled file.")
    if ("log" in places) != bool(logs):
        raise GatingError("DATA goes with {log} in --run, which stands for each file in turn.")
    if missing := [own for own in logs if not own.exists()]:
        raise GatingError(f"{missing[0]}: there is no such file.")
    return words


def _reader(inputs: Inputs, times: Times) -> tuple[Callable[[Path], Any], Any]:
    """What reads the program's output, and the truth."""
    if inputs.reference is None:
        columns = {"time": times.time} if times.time else None
        return partial(read_innovations, gate=inputs.gate, columns=columns, time_unit=times.time_unit), None
    origin = origin_for(table := table_of(inputs.reference, inputs.reference_topic))
    truth = reference_of(table, origin, None, times.time_unit)
    return partial(read_estimates, time_unit=times.time_unit, origin=origin), truth


def tune_program(
    asked: Shipped,
    inputs: Inputs,
    times: Times,
    fitting: Fitting,
    holdout: float | None,
    out: Path | None,
    force: bool,
    workers: Workers,
) -> Summary:
    """``out`` gets the filled template or, with none, the values as JSON."""
    if any((inputs.model, inputs.motion, inputs.q, inputs.std, fitting.free, fitting.bound, fitting.fit_r)):
        raise GatingError(
            "--run tunes your own filter, so it takes --param, and no flag that describes a model."
        )
    if inputs.reference is not None and len(inputs.data) > 1:
        raise GatingError("--reference is the truth for one log, so give one DATA file.")
    starts, bounds = _parameters(asked.param or [])
    template = None if asked.template is None else read_text(asked.template, _TEMPLATE_LIMIT)
    words = _words(asked, template, [*starts], inputs.data)
    destination = out and claim(out, force=force, inputs=[*inputs.files, *filter(None, [asked.template])])
    if asked.resume is not None:
        try:
            asked.resume.mkdir(exist_ok=True)
        except OSError as error:
            raise GatingError(f"{asked.resume}: cannot make the folder: {error.strerror}.") from None
    read, truth = _reader(inputs, times)
    suffix = "".join(
        own for own in (asked.template or Path()).suffixes if own not in (".in", ".template", ".tmpl")
    )
    program: Any = Program(words, read, inputs.data, template, suffix, asked.resume)
    limits: dict[str, Any] = {
        "max_runs": asked.max_runs,
        "max_time": fitting.max_time,
        "timeout": asked.timeout,
    }
    limits |= {
        "white": fitting.white,
        "robust": fitting.robust,
        "holdout": holdout,
        "workers": workers.workers,
    }
    with no_orphans(), workers.client() as client:
        fit = tune(
            program,
            starts,
            truth=truth,
            align=inputs.align,
            bounds=bounds,
            client=client,
            progress=True,
            **limits,
        )
    assert isinstance(fit, FunctionFit)
    if destination:
        with destination.open() as file:
            file.write(
                json.dumps(fit.values, indent=2) + "\n"
                if template is None
                else filled(template, spelled(fit.values))
            )
    return replace(
        summarise(fit),
        name=Path(words[0]).name,
        closing=f"Wrote {out}" * bool(out),
        data=lambda: {"fits": [{"group": None, **fit.to_dict()}], "notes": []},
    )
