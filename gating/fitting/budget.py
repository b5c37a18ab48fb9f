"""How long a fit may take. When time runs out, or at the first Ctrl-C, every search gives its best so far."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from gating._base.arguments import real
from gating._base.notes import About, Note


@dataclass
class _Budget:
    deadline: float
    interrupted: bool = False
    cut_short: bool = False


_BUDGET: ContextVar[_Budget | None] = ContextVar("budget", default=None)


def seconds_left() -> float:
    if (budget := _BUDGET.get()) is None:
        return math.inf
    return 0.0 if budget.interrupted else max(budget.deadline - time.monotonic(), 0.0)


def spent() -> bool:
    """Whether to stop. Ask only where there is more to do, since a yes marks the result as cut short."""
    if (budget := _BUDGET.get()) is not None and not seconds_left():
        budget.cut_short = True
    return budget is not None and budget.cut_short


def interrupt() -> None:
    """Take a Ctrl-C as the end of the budget. A second one, or one outside any budget, is raised."""
    if (budget := _BUDGET.get()) is None or budget.interrupted:
        raise KeyboardInterrupt
    budget.interrupted = True


def stopped() -> list[str]:
    """A note, if some search was cut short."""
    if (budget := _BUDGET.get()) is None or not budget.cut_short:
        return []
    why = "was interrupted" if budget.interrupted else "ran out of time"
    return [Note(f"The fit {why}, so this is its best result so far, with no intervals.", About.STOPPED)]


@contextmanager
def limited(max_time: float | None, own: bool = True) -> Iterator[None]:
    """Give the searches in this block so many seconds. Unless it is their ``own``, a budget that is in force stays."""
    if not own and _BUDGET.get() is not None:
        yield
        return
    seconds = math.inf if max_time is None else real(max_time, "max_time", least=0)
    token = _BUDGET.set(_Budget(time.monotonic() + seconds))
    ours = threading.current_thread() is threading.main_thread()
    if ours := ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: interrupt())
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        _BUDGET.reset(token)
