"""The χ² law, whole and cut off at a gate. scipy is loaded on first use."""

from __future__ import annotations

from typing import Any

import numpy as np


def cdf(x: Any, dof: Any) -> Any:
    """P(χ² ≤ x)."""
    from scipy.special import chdtr

    return chdtr(dof, x)


def sf(x: Any, dof: Any) -> Any:
    """P(χ² > x)."""
    from scipy.special import chdtrc

    return chdtrc(dof, x)


def isf(tail: Any, dof: Any) -> Any:
    """The value that χ² exceeds with probability ``tail``."""
    from scipy.special import chdtri

    return chdtri(dof, tail)


def truncated_moment(order: int, limit: Any, dof: Any) -> Any:
    """E[dᵏ | d ≤ limit] for d ~ χ²ₘ, which is m (m + 2) … (m + 2k − 2) · Fₘ₊₂ₖ / Fₘ."""
    rising = np.prod([np.add(dof, 2.0 * i) for i in range(order)], axis=0)
    return rising * cdf(limit, np.add(dof, 2 * order)) / cdf(limit, dof)
