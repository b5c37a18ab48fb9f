"""Tune a filter that can only be run: the user's own function or program."""
