"""What a tracker's tracks show, beside the Q and R that fit its scans."""

from __future__ import annotations

from dataclasses import replace

from gating.diagnostics.finding import Basis, Finding, Rank
from gating.fitting.fit import Fit

_EXPLAINED_BY = {"manoeuvres": {"r_too_small"}, "narrow_gate": {"r_too_small", "q_too_small"}}
"""Noise that is too small breaks tracks too. It is the cause, if the tuned tracker's tracks are sound."""


def misregistration(fit: Fit) -> Finding | None:
    """In the given tracker or, where wrong noise hides it there, in the tuned one."""
    found = (*fit.before.findings, *fit.after.findings)
    return next((own for own in found if own.cause == "misregistration"), None)


def leading(fit: Fit, causes: set[str], shifted: Finding | None) -> Finding | None:
    """A misregistered sensor, or else broken tracks, unless the ``causes`` in the noise or the clutter explain them."""
    first = shifted or next((own for own in fit.before.findings[:1] if own._basis is Basis.TRACKS), None)
    if first is None:
        return None
    remains = any(own._basis is Basis.TRACKS for own in fit.after.findings)
    cluttered = any(own.kind == "density" and own.interval[0] > 0 for own in fit.parameters.values())
    by_clutter = first.cause == "narrow_gate" and cluttered and not causes
    if not remains and (by_clutter or causes & _EXPLAINED_BY.get(first.cause, set())):
        return None
    return replace(first, _rank=Rank.TRACKS, _harm=10.0)
