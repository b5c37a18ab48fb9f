"""Fits to a reference."""
