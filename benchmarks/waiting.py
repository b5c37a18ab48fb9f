"""What users wait for: python -m benchmarks.waiting DATA [improve bag writing python demo]"""

from benchmarks.timing import best  # isort: skip

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from gating.filtering import driver
from trials import fifteen_states, real_logs


def timed(call, *args, **options):
    start = time.perf_counter()
    return call(*args, **options), time.perf_counter() - start


def improve(data):
    total = 0
    for log in real_logs.every(data):
        better, seconds = timed(g.improve, log.guess, log.z, **log.given)
        score, total = real_logs.score(log, better.model), total + seconds
        print(
            f"{log.name}: {seconds:.1f} s, {score.rmse:.3g} m, {score.inside:.0%}", better.added, flush=True
        )
    print(f"improve takes {total:.0f} s on all the real logs.")


def bag(data):
    z, model = fifteen_states.read(data / "ros/test1.bag")
    better, seconds = timed(g.improve, model, z)
    print(f"improve takes {seconds:.0f} s on test1.bag, and adds {better.added}.")


def writing(_):
    with tempfile.TemporaryDirectory() as folder:
        x, y = np.random.default_rng(0).normal(size=(2, 400_000)).cumsum(axis=1)
        pd.DataFrame({"t": np.arange(len(x)) / 10, "x": x, "y": y}).to_csv(f"{folder}/log.csv", index=False)
        words = ["filter", f"{folder}/log.csv", "--q", "1", "--std", "1"]
        runs = words, [*words, "--out", f"{folder}/out.csv", "--force"]
        for name, call in (
            (
                "The command",
                lambda own: subprocess.run([sys.executable, "-m", "gating", *own], stdout=-1, check=True),
            ),
            ("Without its start-up, it", lambda own: CliRunner().invoke(app, own, catch_exceptions=False)),
        ):
            bare, whole = best(*(lambda own=own, call=call: call(own) for own in runs), rounds=3)
            print(f"{name} takes {bare:.2f} s on 400,000 rows, and {whole / bare:.1f}× that with --out.")


def python(data):
    z, prior = fifteen_states.read(data / "ros/test1.bag")[0], g.Gaussian(np.zeros(15), 1.0)
    with mock.patch.object(driver, "run", wraps=driver.run) as run:
        text, seconds = timed(lambda: f"{g.tune(fifteen_states.model(), z, prior=prior):verbose}")
    print(f"{text}\nA 15-state model in plain Python takes {run.call_count} runs, and {seconds:.0f} s.")


def demo(_):
    with tempfile.TemporaryDirectory() as folder:
        command, env = [sys.executable, "-m", "gating", "demo"], os.environ | {"NUMBA_CACHE_DIR": folder}
        first, second = (timed(subprocess.run, command, env=env, capture_output=True)[1] for _ in range(2))
    print(f"The first demo takes {first:.1f} s, and the second {second:.1f} s.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", g.GatingWarning)
    for name in sys.argv[2:] or ("improve", "bag", "writing", "python", "demo"):
        globals()[name](Path(sys.argv[1]))
