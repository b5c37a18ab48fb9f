"""The innovation log: what every filter produces and every check consumes."""

from gating.innovations.log import LONGER, Innovations, pooled, silent_tails
from gating.innovations.source import Source, Suspect

__all__ = ["LONGER", "Innovations", "Source", "Suspect", "pooled", "silent_tails"]
