"""Which measurement belongs to which track: gate first, then assign."""

from gating.association.assignment import Assignment, associate

__all__ = ["Assignment", "associate"]
