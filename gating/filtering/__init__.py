"""Filtering one target: a whole log at once, or step by step."""

from gating.filtering.batch import Run, estimate, smooth
from gating.filtering.online import Filter

__all__ = ["Filter", "Run", "estimate", "smooth"]
