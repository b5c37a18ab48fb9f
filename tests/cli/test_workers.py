"""One process, several, and a cluster give the same output, warnings and errors."""

import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from gating._base import parallel
from gating._base.parallel import spread
from gating.errors import GatingError, GatingWarning
from trials.simulate import positions


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=True, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def places(address):
    return "--workers 1", "--workers 2", f"--scheduler {address}"


@pytest.fixture
def ships(cli):
    rng = np.random.default_rng(0)
    frame = pd.concat(
        pd.DataFrame(positions(rng, rows), columns=["x", "y"]).assign(t=1.0 * np.arange(rows), ship=name)
        for name, rows in (("c", 200), ("a", 60), ("b", 90))
    )
    frame.to_csv("ships.csv", index=False)
    return frame


def test_filtering_groups(cli, ships, places):
    command = "filter ships.csv --by ship --q 0.5 --std 2 --gate 0.99 --json --out out.csv --force"
    first, *rest = [(cli(f"{command} {where}"), Path("out.csv").read_text()) for where in places]
    assert [run["group"] for run in first[0]["runs"]] == ["c", "a", "b"]
    assert rest == [first, first]


def test_tuning_groups(cli, ships, places):
    first, *rest = [cli(f"tune ships.csv --by ship --q 2 --std 1 --json {where}") for where in places]
    assert [fit["before"]["status"] for fit in first["fits"]] == ["inconsistent"] * 3
    assert rest == [first, first]
    assert len({cli(f"tune ships.csv --by ship --white {where}") for where in places}) == 1


def test_a_report_keeps_the_likelihood_of_a_fit_made_elsewhere(cli, ships, places, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "gating.plots.likelihoods.likelihood",
        lambda fit, ax: drawn.append((fit.log_likelihood, bool(fit._top))),
    )
    monkeypatch.setattr(
        "gating.presenting.html._pictures",
        lambda own: (own.function.startswith("likelihoods") and own.draw(None), ("", ""))[1],
    )
    for where in places[:2]:
        cli(f"tune ships.csv --by ship --white --report r.html --force {where}")
    assert len(drawn) == 6
    assert drawn[:3] == drawn[3:]


def test_the_first_group_to_fail_gives_the_error(cli, ships, places):
    """Ship a fails in the filter. Ship b's clock is reset, which is found before any filtering."""
    ships.loc[(ships.ship == "a") & (ships.t == 30), "x"] = 1e200
    ships.loc[(ships.ship == "b") & (ships.t >= 45), "t"] -= 44.5
    ships.to_csv("ships.csv", index=False)
    first, *rest = [cli(f"filter ships.csv --by ship --q 0.5 --std 2 {where}", code=2) for where in places]
    assert "ship a" in first
    assert rest == [first, first]


def test_checking_files_from_a_folder_that_the_workers_are_not_in(cli, places):
    nis = np.random.default_rng(0).chisquare(2, 300)
    for name, factor in (("good.csv", 1), ("bad.csv", 3)):
        pd.DataFrame({"nis": factor * nis}).to_csv(name, index=False)
    Path("words.csv").write_text("a,b\nc,d\n")
    command = "check good.csv missing.csv words.csv bad.csv --dof 2 --json"
    first, *rest = [cli(f"{command} {where}", code=2) for where in places]
    assert first.count('"unreadable"') == 2
    assert rest == [first, first]


def test_no_workers_is_refused(cli, ships):
    assert "--workers" in cli("filter ships.csv --q 0.5 --std 2 --workers 0", code=2)


def test_warnings_and_the_error_come_in_order(address):
    def job(item):
        time.sleep(0.05 * (item == 2))
        warnings.warn(f"item {item}", GatingWarning, stacklevel=1)
        if item >= 2:
            raise GatingError(f"no {item}")
        return item

    with Client(address) as client:
        for where in ({"client": client}, {"workers": 1}, {"workers": 2}):
            got = []
            with pytest.warns(GatingWarning) as caught, pytest.raises(GatingError, match=r"^no 2$"):
                got.extend(spread(job, range(6), **where))
            assert got == [0, 1]
            assert [str(own.message) for own in caught] == ["item 0", "item 1", "item 2"]


@pytest.mark.parametrize(
    ("took", "least", "here"),
    [([0.01] * 50, 0, 50), ([30] + [0.01] * 49, 0, 50), ([1] * 50, 0, 2), ([60, 60], 10, 0)],
    ids=["short", "one compile", "proves long", "known to be long"],
)
def test_processes_start_only_where_they_pay(monkeypatch, took, least, here):
    done = []
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    monkeypatch.setattr(parallel.time, "perf_counter", lambda: sum(took[item] for item in done))
    monkeypatch.setattr(
        parallel, "_on_cores", lambda job, items, count: (parallel._Outcome(k) for k in items)
    )
    found = spread(lambda item: done.append(item) or item, range(len(took)), seconds=[least] * len(took))
    assert list(found) == list(range(len(took)))
    assert len(done) == here


def test_a_dead_process_is_an_error():
    with pytest.raises(GatingError, match="died"):
        list(spread(os._exit, [1, 1], workers=2))
