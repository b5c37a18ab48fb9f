"""``gating check``."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from trials.simulate import positions, spoil


def test_our_own_output_reads_back_whole(cli):
    rng = np.random.default_rng(0)
    z = spoil(rng, positions(rng, 400, r=6), 0.02).round(0)
    z[rng.random(z.shape) < 0.05] = np.nan
    pd.DataFrame({"t": np.arange(400), "x": z[:, 0], "y": z[:, 1]}).to_csv("z.csv", index=False)
    (run,) = cli("filter z.csv --q 0.5 --std 2 --gate 0.99 --out log.csv --json")["runs"]
    (file,) = json.loads(cli("check log.csv --json", code=1))["files"]
    assert file["verdict"] == run["verdict"]


def test_many_files_worst_first_past_an_unreadable_one(cli):
    for name, scale, count in (("good", 1, 500), ("bad", 2, 500), ("worst", 9, 500), ("short", 1, 3)):
        np.savetxt(name, np.random.default_rng(0).chisquare(2, count) * scale)
    lines = cli("check good absent bad short worst --dof 2 --alpha 0.001", code=2).splitlines()
    assert [line.split()[1] for line in lines[:5]] == ["worst", "bad", "absent", "short", "good"]
    assert cli("check short --dof 2", code=3).startswith("INCONCLUSIVE")


def test_baseline(cli):
    for name, scale in (("old", 3), ("new", 4)):
        np.savetxt(name, np.random.default_rng(0).chisquare(2, 500) * scale)
    assert "--update-baseline" in cli("check old --dof 2 --baseline b.json", code=2)
    cli("check old --dof 2 --baseline b.json --update-baseline")
    assert "No worse" in cli("check old --dof 2 --baseline b.json")
    assert "overconfident" in cli("check new --dof 2 --baseline b.json", code=1)
    kept = Path("old").read_text()
    cli("check new --dof 2 --baseline old --update-baseline", code=2)
    assert Path("old").read_text() == kept


def test_real_logs(cli, data):
    said = cli("check", data / "px4/ekf_failure.ulg", code=1)
    assert "\n1. gnss_pos was rejected 19 times from 117.4 s" in said
    assert "NIS reaches 74.5" in cli("check --dof 3", data / "nis/NISvals_radar.txt")
    assert "1.75" in cli("check --dof 2", data / "nis/NISvals_laser.txt")
