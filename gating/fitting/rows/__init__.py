"""Fits to one target's own measurements, with no reference."""
