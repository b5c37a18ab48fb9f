"""Hold a command's result to a baseline."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gating._base.progress import doing
from gating.comparing.snapshot import Snapshot
from gating.jobs.options import Baseline
from gating.presenting.comparisons import for_the_better
from gating.presenting.summary import Part, Shown, Summary
from gating.testing.baselines import against

_FLAG = "--update-baseline"


def held_to(
    asked: Baseline,
    alone: Summary,
    take: Callable[[Snapshot | None], Snapshot],
    alpha: float | None = None,
    tolerance: float | None = None,
) -> Summary:
    """``alone`` is the result with no baseline. Its JSON gains ``worse`` and ``better``."""
    if (path := asked.baseline) is None:
        return replace(alone, data=lambda: {**alone.data(), "worse": None, "better": None})
    doing(f"Comparing with {path}")
    found = against(path, take, alpha or 0.001, tolerance or 1.1, asked.update, _FLAG)
    worse, better = [own._sentence() for own in found.worse], [*map(for_the_better, found.better)]
    verb = (
        "Wrote" if asked.update else "WORSE than" if worse else "Better than" if better else "No worse than"
    )
    lines = worse or [*better, *[f"To hold the filter to that, add {_FLAG}."] * bool(better)]
    parts = [Part(texts=[own], shown=Shown.TERMINAL, lead="- ") for own in lines]
    parts += [Part("Judged alone", [alone.sentence], shown=Shown.IN_FULL, lead="Judged alone: ")]
    return replace(
        alone,
        headline=f"{verb} the baseline {path}.",
        status="worse" if worse else found.status,
        labelled=False,
        parts=[*parts, *(replace(own, shown=own.shown & Shown.IN_FULL) for own in alone.parts)],
        values=lines,
        notes=found.notes,
        data=lambda: {**alone.data(), "worse": worse, "better": better},
        exit_code=int(bool(worse)),
    )
