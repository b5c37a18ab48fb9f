"""Command lines that a user of the release could have typed, in a folder of the release's files."""

import json
import shlex

from release.programs import DIFFERENCED, SEARCHED
from typer.testing import CliRunner

from gating.cli import app

TURNED = 3e-2  # velocities are now turned into the local plane, which moves a residual of 0.012 by 0.0003
# Each command's name, line, exit code and tolerance. With no tolerance only the keys are pinned.
# A command comes after those that write its inputs.
COMMANDS = {
    "tune": ("tune positions.csv --white --gate 0.99 --holdout 0.3 --out {out}model-tuned.toml", 0, SEARCHED),
    "filter": ("filter positions.csv --model model-tuned.toml", 0, DIFFERENCED),
    "filter-every-key": ("filter ships.csv --model model-every-key.toml --out {out}log.csv", 0, TURNED),
    "filter-linear": (
        "filter positions.csv --model model-linear.toml --smooth --out {out}smoothed.csv",
        0,
        DIFFERENCED,
    ),
    "filter-flags": (
        "filter positions.csv --motion random-walk --q 4,2 --std 1 --columns x,y --time t",
        0,
        DIFFERENCED,
    ),
    "tune-flags": (
        "tune positions.csv --motion constant-acceleration --q 0.01 --std 2 --fit-q fixed --fit-r diagonal "
        "--no-robust --white",
        0,
        SEARCHED,
    ),
    "check": ("check log.csv log.npz", 1, DIFFERENCED),
    "check-baseline": ("check log.npz --baseline baseline.json", 0, DIFFERENCED),
    "simulate": (
        "simulate scenario.toml --out {out}detections.csv --out-truth {out}truth.csv",
        1,  # its verdict is not the one that it expects
        DIFFERENCED,
    ),
    "simulate-study": ("simulate scenario.toml --runs 2 --sweep gate=0.9,0.99 --workers 1", 0, DIFFERENCED),
    "track": (
        "track scans.csv --model model-tracker.toml --truth ship --out {out}tracks.csv",
        0,
        DIFFERENCED,
    ),
    "outliers": ("outliers bench.csv --method sample", 0, DIFFERENCED),
    "outliers-mcd": ("outliers bench.csv", 0, None),
    "demo": ("demo", 0, SEARCHED),
}


def run(line, code, out=""):
    """The JSON that a command prints. The names of the files that it writes begin with ``out``."""
    done = CliRunner().invoke(app, [*shlex.split(line.format(out=out)), "--json"], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout)
