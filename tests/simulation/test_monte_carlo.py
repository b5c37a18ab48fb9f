import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import gating as g


def test_workers_and_clusters_change_nothing():
    def study(**where):
        return g.monte_carlo("crossing", 6, sweep={"gate": [0.9, 0.99]}, **where).to_dict()

    alone = study(workers=1)
    assert study(workers=2) == alone
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        assert study(client=client) == alone


def test_a_sweep_changes_the_filter_and_not_the_world():
    low, same, right, again = g.monte_carlo(
        "straight", 20, sweep={"q": [0.05, 0.05, 0.5, 0.5]}, workers=1
    ).results
    assert (low.metrics, right.metrics) == (same.metrics, again.metrics)
    assert low.nees.inside < 0.1
    assert (right.nis.inside, right.nees.inside) == pytest.approx((0.95, 0.95), abs=0.05)


def test_a_users_tracker_and_its_failures():
    def echo(scans):
        if scans[0][1][0, 0] > 0:
            raise RuntimeError("east")
        return pd.DataFrame([(t, 0, *z[0]) for t, z in scans], columns=["t", "track", "x", "y"])

    study = g.monte_carlo("straight", 12, tracker=echo, workers=1)
    assert 0 < len(study.failures) == 12 - study.runs
    assert g.load_scenario("straight").simulate(study.failures[0].seed).scans[0][1][0, 0] > 0
    assert study.metrics["rmse"].mean == pytest.approx(2 * np.sqrt(2), rel=0.05)
    assert "RuntimeError: east" in str(study)
