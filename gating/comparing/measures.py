"""What is kept of a sensor's log, to compare it by: the means of 20 batches of rows, for each measure."""

from __future__ import annotations

import numpy as np

from gating._base.arguments import Floats
from gating.diagnostics.sample import Sample, sample_of
from gating.diagnostics.silence import unexplained
from gating.gate import NEAR_MISS_TAIL
from gating.innovations import Innovations

BATCHES = 20  # batch means kept of each measure
Profile = dict[str, list[float]]
"""One sensor's measures by name, such as ``"bias x"``."""
_CLIP = 5.0  # standardised residuals are clipped to this


def batches(values: Floats) -> list[float]:
    values = values[~np.isnan(values)]
    return [float(part.mean()) for part in np.array_split(values, BATCHES)] if len(values) >= BATCHES else []


def likelihood_terms(sample: Sample) -> tuple[Floats, Floats]:
    """Each row's NIS and log |2πS|, whose sum is −2 times its log-likelihood. The second is NaN if S is unknown.

    Far out, NIS grows only as its logarithm, so that no one wild row decides. A rejected row counts too.
    """
    log, knee = sample.log, sample.quantile(NEAR_MISS_TAIL)
    nis = np.where(np.isnan(sample.nis), knee, sample.nis)
    misfit = np.minimum(nis, knee) + knee * np.log(np.maximum(nis / knee, 1))
    if log.S is None or log.residual is None:
        return misfit, np.full(len(nis), np.nan)
    seen = ~np.isnan(log.residual)
    S = np.where(seen[:, :, None] & seen[:, None, :], 2 * np.pi * log.S, np.eye(seen.shape[1]))
    spread, known = np.linalg.slogdet(np.nan_to_num(S))[1], seen.any(axis=1)
    return misfit, np.where(known, spread, np.median(spread[known]) if known.any() else np.nan)


def _profile(sample: Sample) -> Profile:
    log = sample.log
    edges = np.flatnonzero(np.diff(np.r_[0, log.rejected, 0]))
    cap = sample.quantile(NEAR_MISS_TAIL)
    found = {
        "rows": [float(len(log))],
        "longest run": [float(np.max(edges[1::2] - edges[::2], initial=0))],
        "rejections": batches(log.rejected.astype(float)),
        "level": batches(np.fmin(sample.nis, cap) / log.dof),
        **dict(zip(("misfit", "spread"), map(batches, likelihood_terms(sample)), strict=True)),
        "dof": batches(log.dof.astype(float)),
    }
    for name, z in zip(
        sample.source.components, () if sample.z is None else sample.z.clip(-_CLIP, _CLIP), strict=False
    ):
        if power := np.nansum(z**2) / max((~np.isnan(z)).sum(), 1):
            found |= {f"bias {name}": batches(z), f"correlation {name}": batches(z[1:] * z[:-1] / power)}
            found[f"level {name}"] = batches(z**2) if len(sample.source.components) > 1 else []
    return {name: values for name, values in found.items() if values}


def profiles(log: Innovations) -> dict[str, Profile]:
    """Each sensor's measures. If the log ends in silence, each also has the share of rows that it takes."""
    silent = unexplained(log)
    shared = {"silence": batches(silent.astype(float))} if silent.any() and len(log) >= BATCHES else {}
    return {name: _profile(sample_of(log[name])) | shared for name in log.sensors}
