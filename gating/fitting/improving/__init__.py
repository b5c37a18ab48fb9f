"""The search for a richer model."""
