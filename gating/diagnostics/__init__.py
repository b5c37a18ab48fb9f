"""Is the filter honest? Tests on the innovation log, which know nothing of filters."""

from gating.diagnostics.checking import check
from gating.diagnostics.monitor import Monitor
from gating.diagnostics.verdict import Verdict

__all__ = ["Monitor", "Verdict", "check"]
