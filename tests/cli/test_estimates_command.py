"""``gating check --reference``, and ``--align``."""

import json

import pandas as pd
import pytest


@pytest.fixture
def files(cli):
    cli("simulate mistuned --out z.csv --out-truth x.csv")
    cli("filter z.csv --q 0.5 --std 4 --out good.csv")
    cli("filter z.csv --q 0.5 --std 1.5 --out bad.csv")
    truth = pd.read_csv("x.csv")[["t", "x", "y"]]
    truth.to_csv("x.csv", index=False)
    truth.assign(t=truth.t + 18).to_csv("late.csv", index=False)


def test_what_filter_writes_is_judged_as_the_run_is(cli, files):
    (run,) = cli("filter z.csv --q 0.5 --std 4 --reference x.csv --json")["runs"]
    (file,) = cli("check good.csv --reference x.csv --json")["files"]
    for key in ("rmse", "factor", "count"):
        assert file["verdict"]["accuracy"][key] == pytest.approx(run["verdict"]["accuracy"][key])
    cli("check bad.csv --reference x.csv --report r.html", code=1)
    assert cli("compare bad.csv good.csv --reference x.csv --json")["status"] == "better"
    cli("check good.csv --reference x.csv --baseline b.json --update-baseline")
    cli("check bad.csv --reference x.csv --baseline b.json", code=1)


def test_a_late_reference_is_named_refused_and_aligned(cli, files):
    (file,) = json.loads(cli("check good.csv --reference late.csv --json", code=1))["files"]
    assert file["verdict"]["findings"][0]["remedy"]["clock"] == pytest.approx(18, abs=0.1)
    assert "--align clock" in cli("tune z.csv --std 3 --reference late.csv", code=2)
    (fit,) = cli("tune z.csv --std 3 --reference late.csv --align clock --json")["fits"]
    assert fit["sensors"]["sensor"]["cov"][0][0] == pytest.approx(16, rel=0.25)
