"""`compare`: two versions of a filter, paired on one log or on many."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gating._base import time
from gating._base.arguments import Floats, fraction, real
from gating._base.printing import listed
from gating.comparing.difference import Difference
from gating.comparing.measures import BATCHES, likelihood_terms
from gating.comparing.replay import by_time, nearest
from gating.comparing.result import Comparison, Row, outcome_of
from gating.comparing.sensors import LIKELIHOOD, Rules, log_likelihood
from gating.comparing.snapshot import Snapshot, by_log
from gating.diagnostics.matching import asking
from gating.diagnostics.sample import sample_of
from gating.errors import GatingError
from gating.innovations import Innovations
from gating.io.readers.estimates import read_estimates
from gating.io.readers.logs import read_innovations
from gating.reference import Reference

_GRAVE = 0.5  # a fall in log-likelihood a row that no gain on other logs makes up for


class Pair(NamedTuple):
    name: str
    a: Snapshot
    b: Snapshot
    replay: bool
    worse: list[Difference]
    better: list[Difference]

    @classmethod
    def of(cls, name: str, a: Snapshot, b: Snapshot, rules: Rules) -> Pair:
        rules = rules._replace(replay=a.is_replayed_in(b))
        worse = a.regressions_in(b, rules)
        better = [] if any(own._lost for own in worse) else a.gains_in(b, rules)
        return cls(
            name, a, b, rules.replay, *([replace(own, log=name) for own in each] for each in (worse, better))
        )

    def rows(self) -> Iterator[Row]:
        for sensor in [name for name in self.a.sensors if name in self.b.sensors] or [""]:
            mine = (
                [own for own in each if own.sensor in (sensor, None)] for each in (self.worse, self.better)
            )
            figures = zip(_figures(self.a, sensor), _figures(self.b, sensor), strict=True)
            row = Row(self.name, sensor, outcome_of(*mine), self.replay, *figures)
            if self.replay and self.a.log is not None and self.b.log is not None and sensor:
                row = _with_times(row, self.a.log[sensor], self.b.log[sensor])
            yield row

    def notes(self) -> Iterator[str]:
        if self.a.truth and self.a.sketches and not self.replay:
            yield "These are taken for fresh data, where only a large change in slow errors can be told from chance."
        if bare := [name for name, own in self.a.sensors.items() if "level" in own and "spread" not in own]:
            yield (
                f"Only the size of the NIS of {listed(bare)} is compared, so a filter that predicts worse and knows it "
                + (
                    "would pass. Log the residuals and S to see that."
                    if self.a.sketches
                    else "would pass. Update the baseline."
                )
            )


def _figures(own: Snapshot, sensor: str) -> tuple[float, float, float]:
    profile, errors = own.sensors.get(sensor, {}), (own.truth or {}).get("errors", {})
    terms = log_likelihood(profile)
    return (
        math.nan if terms is None else float(terms.mean()),
        float(np.mean(profile.get("level", math.nan)) * np.mean(profile.get("dof", math.nan))),
        math.sqrt(next(iter(errors.values()))["mean"]) if errors else math.nan,
    )


def _terms(log: Innovations, whole: bool) -> tuple[Floats, Floats]:
    misfit, spread = likelihood_terms(sample := sample_of(log))
    return by_time(sample.log.t, -(misfit + spread if whole else misfit) / 2)


def _with_times(row: Row, a: Innovations, b: Innovations) -> Row:
    """The stretch is that in which the change most exceeds half of its mean."""
    whole = not np.isnan(row.log_likelihood).any()
    (t, old), (times, new) = _terms(a, whole), _terms(b, whole)
    if not (len(t) and len(times)):
        return row
    gains = new[nearest(times, t + (times[0] - t[0]) * (times[0] > t[-1] or times[-1] < t[0]))] - old
    stamps = (t * 1e9).astype("M8[ns]") if time.is_date(a.t) else t
    excess = np.r_[0, np.cumsum(np.sign(gains.sum()) * (gains - gains.mean() / 2))]
    end = int(np.argmax(excess - np.minimum.accumulate(excess)))
    if row.status == "same" or not end:
        return replace(row, _gains=(stamps, gains))
    return replace(row, start=stamps[np.argmin(excess[:end])], end=stamps[end - 1], _gains=(stamps, gains))


def concluded(pairs: list[Pair], rules: Rules) -> Comparison:
    """Over several logs, the test that is paired by log decides if it can. Otherwise each log speaks for itself."""
    worse, better = ([own for pair in pairs for own in getattr(pair, side)] for side in ("worse", "better"))
    if pairs[1:]:
        first, second = [own.a for own in pairs], [own.b for own in pairs]
        a, b = by_log(first, second), by_log(second, first)
        if any(overall := (a.regressions_in(b, rules), a.gains_in(b, rules))):
            grave = (
                own
                for own in worse
                if own._lost
                or own.sensor is None
                or (own.measure == LIKELIHOOD and own.before - own.after > _GRAVE)
            )
            worse, better = [*overall[0], *grave], overall[1]
    if any(
        own.measure == LIKELIHOOD for own in worse
    ):  # the converse of the rule for a filter that predicts better
        better = [own for own in better if own.measure.partition(" ")[0] not in ("bias", "correlation")]
    rows = tuple(row for pair in pairs for row in pair.rows())
    notes = dict.fromkeys(note for pair in pairs for note in pair.notes())
    return Comparison(outcome_of(worse, better), tuple(worse), tuple(better), rows, tuple(notes))


def _by_name(given: Any) -> dict[str, Any]:
    if isinstance(given, str | os.PathLike):
        if not (path := Path(given)).is_dir() or (path / "metadata.yaml").exists():
            return {"": path}
        return {own.name: own for own in sorted(path.iterdir()) if own.is_file() and own.name[0] != "."}
    if isinstance(given, Mapping):
        return {str(name): own for name, own in given.items()}
    return {str(k): own for k, own in enumerate(given)} if isinstance(given, list | tuple) else {"": given}


def _require_partners(first: Mapping[str, Any], second: Mapping[str, Any], a: Any, b: Any) -> None:
    names = [
        str(own) if isinstance(own, str | os.PathLike) else letter for own, letter in ((a, "a"), (b, "b"))
    ]
    if ("" in first) != ("" in second):
        raise GatingError(
            f"{' and '.join(names)} do not pair. Give two logs, or two folders, lists or dicts of them."
        )
    for (here, mine), (there, theirs) in (
        zip(names, (first, second), strict=True),
        zip(names[::-1], (second, first), strict=True),
    ):
        if not mine:
            raise GatingError(f"{here} holds no log.")
        if alone := [name for name in mine if name not in theirs]:
            raise GatingError(f"{here} has {listed(alone)}, and {there} does not. Logs are paired by name.")


def _require_alike(place: str, a: Snapshot, b: Snapshot) -> None:
    shared = [name for name in a.sensors if name in b.sensors]
    if (a.sensors or b.sensors) and not shared:
        sensors = (listed([*own.sensors] or ["none"]) for own in (a, b))
        raise GatingError(
            f"{place}: the logs share no sensor. The first has {', and the second '.join(sensors)}."
        )
    if shared and not any("level" in a.sensors[name] for name in shared):
        raise GatingError(f"{place}: a comparison needs at least {BATCHES} scored rows of one sensor.")
    for name in shared if a.log is not None and b.log is not None else ():
        then, now = (int(own.log[name].dof.max(initial=0)) for own in (a, b) if own.log is not None)
        if then and now and then != now:
            raise GatingError(
                f"{place}: {name} has {then} components in the first log, and {now} in the second."
            )


def compare_with(
    read: Callable[[Path], Any], a: Any, b: Any, truth: Any, alpha: float, tolerance: float
) -> Comparison:
    """`compare`, with files opened by ``read``."""
    first, second = _by_name(a), _by_name(b)
    _require_partners(first, second, a, b)
    rules = Rules(
        fraction(alpha, "alpha") / (4 if len(first) > 1 else 2), real(tolerance, "tolerance", least=1)
    )
    truths = (
        dict.fromkeys(first, truth)
        if truth is None or "" in first or isinstance(truth, Reference)
        else _by_name(truth)
    )
    if lacking := [name for name in first if name not in truths]:
        raise GatingError(
            f"truth has nothing for {listed(lacking)}. Give one for each log, or one Reference for all."
        )
    pairs = []
    for name, given in first.items():
        one, other = (
            read(Path(own)) if isinstance(own, str | os.PathLike) else own for own in (given, second[name])
        )
        old = Snapshot.of(one, truths[name])
        new = Snapshot.of(other, truths[name], like=old)
        _require_alike(str(second[name]) if other is not second[name] else name or "compare", old, new)
        pairs.append(Pair.of(name, old, new, rules._replace(alpha=rules.alpha / len(first))))
    return concluded(pairs, rules)


def compare(
    a: Any, b: Any, *, truth: Any = None, align: Any = None, alpha: float = 0.05, tolerance: float = 1.1
) -> Comparison:
    """Say whether version ``b`` of a filter is better than version ``a``, worse, the same, or mixed.

    Parameters
    ----------
    a, b
        Anything that `check` takes, or a log's path. With ``truth``, a path is that of estimates.
        Several logs are two lists, two dicts or two folders, and are paired by position, key or file name.
    truth : optional
        As in `check`, for both versions: one for all logs, or one for each. A tracker's is a simulation, or a
        table of ``t``, ``target`` and the position.
    align : optional
        As in `check`. Each version is aligned on its own.
    alpha : float
        The chance of a status other than ``same``, for one filter on fresh data. A replay gets no such allowance.
    tolerance : float
        Accept a change within this factor on a variance, and half its logarithm in the log-likelihood of a row.

    Returns
    -------
    Comparison
    """
    return compare_with(
        read_innovations if truth is None else read_estimates, a, b, asking(truth, align), alpha, tolerance
    )
