"""Is the filter honest? Tests on the innovation log, which know nothing of filters."""

from gating.consistency.checking import check
from gating.consistency.monitor import Monitor
from gating.consistency.verdict import Verdict

__all__ = ["Monitor", "Verdict", "check"]
