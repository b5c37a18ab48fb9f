"""One self-contained HTML file for any result."""

from gating.reporting.page import report

__all__ = ["report"]
