"""Scenarios, and Monte Carlo studies of them."""
