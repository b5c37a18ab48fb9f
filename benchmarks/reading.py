"""Reading a large CSV, against pandas.read_csv: python -m benchmarks.reading [ROWS] [SEED]"""

from benchmarks.timing import best, header, row, settings  # isort: skip

import multiprocessing
import re
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gating as g

ROWS, SEED = settings(runs=500_000)


def resident(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def growth(read, small, path):
    read(small)
    before = resident("VmRSS")
    read(path)
    return resident("VmHWM") - before


def peak_memory(*args):
    """The most MB that a read adds to a fresh Linux process. tracemalloc does not see pandas' buffers."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(growth, args) / 1e6


def main():
    rng = np.random.default_rng(SEED)
    x, y = rng.normal(size=(2, ROWS)).cumsum(axis=1)
    ticks = 1_700_000_000 * 10**9 + 10**8 * np.arange(ROWS) + rng.integers(10**6, size=ROWS)
    clocks = {
        "Seconds": ("t", 0.1 * np.arange(ROWS), None),
        "ISO dates": ("t", np.datetime_as_string(ticks.view("M8[ns]"), "ms"), ["t"]),
        "Unix nanoseconds": ("t_ns", ticks, None),
    }
    readers = {
        "read_measurements": (g.read_measurements, {"x": x, "y": y}),
        "read_innovations": (
            g.read_innovations,
            {f"residual_{i}": rng.normal(size=ROWS) for i in range(2)}
            | {f"S_{i}_{j}": (i == j) + rng.random(ROWS) / 2 for i, j in ((0, 0), (0, 1), (1, 1))},
        ),
    }
    header("Reader", "Times", "Time", "pandas", "Ratio", "Peak memory", "pandas", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path, small = Path(folder, "log.csv"), Path(folder, "small.csv")
        for reader, (read, columns) in readers.items():
            for clock, (name, t, dates) in clocks.items():
                frame = pd.DataFrame({name: t, **columns})
                frame.to_csv(path, index=False)
                frame[:100].to_csv(small, index=False)
                reads = read, partial(pd.read_csv, parse_dates=dates)
                # Processor time, since pandas may use several threads.
                mine, peer = best(*(partial(own, path) for own in reads), rounds=7, clock=time.process_time)
                held, theirs = (peak_memory(own, small, path) for own in reads)
                row(
                    f"`{reader}`",
                    clock,
                    *(f"{mine:.2f} s", f"{peer:.2f} s", f"{mine / peer:.1f}×"),
                    *(f"{held:.0f} MB", f"{theirs:.0f} MB", f"{held / theirs:.1f}×"),
                )


if __name__ == "__main__":
    main()
