"""``gating demo``."""

from __future__ import annotations

from gating.cli.running import run
from gating.jobs import options
from gating.jobs.ahead import compiling_ahead


def demo(output: options.Output) -> None:
    """Take a tour of the program, on simulated data.

    It tracks targets in clutter. Then it finds what is wrong with a mistuned filter, and mends it.
    Last, it finds a better model for a target that tuning cannot fit.
    """
    with compiling_ahead():
        from gating.jobs.demo import demo

        run(demo, output, [])
