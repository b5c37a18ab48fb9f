"""From a fit to a verdict on what was wrong."""
