"""Fits to a tracker's scans."""
