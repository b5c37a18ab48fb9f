"""Run a user's filter: side by side, within a budget, and so that one bad run spoils nothing."""

from __future__ import annotations

import math
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from gating._base.arguments import Floats
from gating._base.printing import number
from gating._base.progress import Advance, doing
from gating.errors import GatingError
from gating.fitting import budget
from gating.fitting.objectives.outcomes import Outcome
from gating.fitting.shipped.program import Program
from gating.fitting.shipped.settings import Settings

_PATIENCE, _GRACE = 10, 20.0  # a run may take this many times as long as the first, and these seconds more


class Failure(NamedTuple):
    text: str


class _OverdueError(BaseException):
    """No ``except Exception`` in the user's function can swallow it."""


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Only a process's main thread can be interrupted, and only where there are such timers."""

    def ring(*_: Any) -> None:
        raise _OverdueError

    if (
        math.isinf(seconds)
        or not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    handler, timer = (
        signal.signal(signal.SIGALRM, ring),
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-3)),
    )
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _attempt(run: Callable[..., Any], seconds: float, values: dict[str, float]) -> Any:
    try:
        if isinstance(run, Program):
            return run(values, seconds)
        with _alarm(seconds):
            return run(values)
    except _OverdueError:
        return Failure(f"It was stopped after {number(seconds)} s.")
    except GatingError as error:
        return Failure(str(error))
    except Exception as error:
        lines = "".join(
            traceback.format_exception(
                error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
            )
        )
        return Failure("\n  ".join(["It raised an error:", *lines.splitlines()[-20:]]))


@dataclass(eq=False)
class Runner:
    """``read`` makes an outcome of some values and what the filter gave for them."""

    run: Callable[..., Any]
    read: Callable[[Floats, Any], Outcome]
    settings: Settings
    advance: Advance
    max_runs: float
    timeout: float | None
    workers: int | None
    client: Any = None
    count: int = 0
    failures: list[str] = field(default_factory=list)
    is_spent: bool = False

    def can_run(self, count: int) -> bool:
        """Ask only where there is more to do."""
        self.is_spent = self.is_spent or budget.spent() or self.count + count > self.max_runs
        return not self.is_spent

    def announce(self, best: Outcome) -> None:
        doing(
            f"Best so far: {', '.join(f'{k} = {number(own)}' for k, own in self.settings.named(best.values).items())}"
        )

    def first(self) -> Outcome:
        start, self.count = time.monotonic(), 1
        given = _attempt(self.run, self.timeout or math.inf, self.settings.named(self.settings.start))
        self.timeout = self.timeout or _PATIENCE * (time.monotonic() - start) + _GRACE
        if isinstance(given, Failure):
            raise GatingError(f"The filter's first run, at its starting values, failed. {given.text}")
        self.advance()
        return self.read(self.settings.start, given)

    def _outcome(self, values: Floats, given: Any) -> Outcome | None:
        self.count += 1
        self.advance()
        try:
            if not isinstance(given, Failure):
                return self.read(values, given)
        except GatingError as error:
            given = Failure(str(error))
        self.failures += [] if budget.spent() else [given.text]
        return None

    def each(self, points: Sequence[Floats]) -> list[Outcome | None]:
        """None for a run that failed. A program's runs share the cores by default, and a function's do not."""
        external, named = isinstance(self.run, Program), [*map(self.settings.named, points)]
        job = partial(_attempt, self.run, min(self.timeout or math.inf, budget.seconds_left()))
        workers = self.workers or (-1 if external else 1)
        if self.client is not None:
            results = self.client.gather(self.client.map(job, named, pure=False))
        elif workers == 1 or len(named) < 2:
            results = (Failure("") if budget.spent() else job(own) for own in named)
        else:
            pool = Parallel(
                workers, prefer="threads" if external else "processes", batch_size=1, return_as="generator"
            )
            results = pool(delayed(job)(own) for own in named)
        try:
            return [self._outcome(*own) for own in zip(points, results, strict=True)]
        except KeyboardInterrupt:  # from a worker, or else the second
            if external or workers == 1:
                raise
            budget.interrupt()
            return [None] * len(points)
