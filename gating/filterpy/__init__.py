"""Audit and tune a filter that is written in filterpy. filterpy itself is never imported."""

from gating.filterpy.convert import set_noise, to_innovations, to_model
from gating.filterpy.watching import watch

__all__ = ["set_noise", "to_innovations", "to_model", "watch"]
