"""Compile on a second core what the demo will need later. The two processes meet only in the cache of kernels."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """For as long as the block runs."""
    if (os.cpu_count() or 1) < 2:
        yield
        return
    silent = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], **silent) as helper:  # type: ignore[call-overload]
        try:
            yield
        finally:
            helper.kill()


def _compile() -> None:
    """In the order of need, but for what the demo begins with."""
    gc.disable()
    import numpy as np

    import gating as g
    from gating.filters.extended import Extended

    Extended(1).compile(False, ("start",))
    g.associate(np.zeros((2, 2)), np.tile(np.eye(2), (2, 1, 1)), np.eye(2))
    straight, rest = g.ConstantVelocity(2, 1), g.RandomWalk(2, 1)
    for other, wander in ((straight, None), (rest, g.Wander(1, 9))):
        model = g.Model(g.Switching([other, straight], dwell=9), g.Position(std=1, wander=wander))
        g.estimate(model, np.eye(3, 2))


if __name__ == "__main__":
    _compile()
