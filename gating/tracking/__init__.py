"""Many targets: birth, association, confirmation and deletion."""

from gating.tracking.tracker import Tracker

__all__ = ["Tracker"]
