"""Timing and reporting that the benchmarks share. Import it first: it limits everything to one thread."""

import os
import sys
import time
import tracemalloc

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_name] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"


def best(*calls, rounds=5, clock=time.perf_counter):
    """Each call's shortest warm time, in seconds. Calls take turns, so that they share any disturbance."""
    times = [float("inf")] * len(calls)
    for round_ in range(rounds + 1):
        for i, call in enumerate(calls):
            start = clock()
            call()
            if round_:
                times[i] = min(times[i], clock() - start)
    return times


def peak_memory(call):
    """The call's result, and the most bytes that it held at once."""
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


def row(*cells):
    """Print one row of a Markdown table."""
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))


def settings(runs):
    """The number of runs and the seed, from the command line. Develop on any seed but the default."""
    given = [int(value) for value in sys.argv[1:3]]
    return [*given, *(runs, 20261225)[len(given) :]]


def spread(trial, cells, seed):
    """``trial(rng, *cell)`` for each cell, on every core, each with a stream of its own."""
    import numpy as np
    from joblib import Parallel, delayed

    streams = np.random.default_rng(seed).spawn(len(cells))
    return Parallel(-1, batch_size=1)(
        delayed(trial)(rng, *cell) for rng, cell in zip(streams, cells, strict=True)
    )
