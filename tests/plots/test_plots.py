import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import gating as g
from gating import mahalanobis, plots
from trials.check import base, fusion
from trials.simulate import base_model, positions

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _closing():
    yield
    plt.close("all")


def line(ax, label):
    return next(own for own in ax.lines if own.get_label().startswith(label))


def test_nis_shows_the_gate_and_every_rejection():
    run = base(np.random.default_rng(0), gate=0.95)
    ax = run.plot()
    assert line(ax, "gate").get_ydata()[0] == pytest.approx(5.991, abs=1e-3)
    np.testing.assert_array_equal(line(ax, "rejected").get_xdata(), run.t[run.innovations.rejected])


@pytest.mark.parametrize("gate", [None, 0.99, 0.95, g.Gate(0.99, "coast")])
def test_the_running_mean_keeps_to_its_band_if_the_filter_is_honest(gate):
    rng, inside = np.random.default_rng(0), []
    for _ in range(20):
        plt.close("all")
        ax = base(rng, gate=gate).plot()
        (band,), means = ax.patches, line(ax, "mean").get_ydata()
        heights = band.get_patch_transform().transform(band.get_path().vertices)[:, 1]
        inside.append(np.mean((means > heights.min()) & (means < heights.max())))
    assert 0.9 < np.mean(inside) < 0.99


def test_the_running_mean_rises_where_the_gate_rejects():
    values = np.random.default_rng(0).chisquare(2, 1000) * np.repeat([1, 1000], 500)
    t, means = line(plots.nis(g.Innovations.from_nis(values, 2, gate=0.99)), "mean").get_data()
    assert means[t > 600].min() > 9.21


def test_a_wild_detection_does_not_shrink_the_track():
    z = positions(np.random.default_rng(0), 200)
    z[100] = 1e7
    ax = plots.tracks(g.estimate(base_model(), z, gate=0.99))
    assert ax.dataLim.x1 < 1e5
    assert "1 further off" in line(ax, "detections").get_label()


def test_qq_follows_the_line_behind_a_gate():
    log = g.Innovations.from_nis(np.random.default_rng(0).chisquare(2, 100_000), 2, gate=0.9)
    np.testing.assert_allclose(*line(plots.qq(log), "accepted").get_data(), atol=0.08)


def test_a_million_points_are_thinned_and_keep_their_spike():
    values = np.random.default_rng(0).chisquare(2, 1_000_000)
    values[123_457] = 500
    t, shown = line(plots.nis(g.Innovations.from_nis(values, 2)), "NIS").get_data()
    assert len(t) < 5000
    assert t[shown.argmax()] == 123_457


def test_the_likelihood_marks_the_best_point():
    fit = g.tune(base_model(3, 1), positions(np.random.default_rng(0)))
    assert np.ravel(line(fit.plot(), "best").get_data()) == pytest.approx(
        [p.value for p in fit.parameters.values()]
    )


def test_every_result_draws_with_labelled_axes(tmp_path):
    rng, scenario = np.random.default_rng(0), g.load_scenario("crossing")
    simulation, run = scenario.simulate(), fusion(rng)
    frame = pd.DataFrame(rng.normal(size=(60, 2)), columns=[r"$\bad{$", "_b"])
    tracking, monitor, short = (
        scenario.run(simulation),
        g.Monitor(2),
        g.Innovations.from_arrays([[1.0, 2]], 1, gate=0.5),
    )
    drawn = [
        *run.plot(),
        *g.monte_carlo(scenario, 2, workers=1).plot(),
        *(
            own.plot()
            for own in (simulation, tracking, g.check(base(rng, q=0.1)), mahalanobis.fit(frame, "mcd"))
        ),
        *(
            draw(log, name)
            for draw in (plots.nis, plots.residuals, plots.autocorrelation, plots.qq)
            for log, name in ((run, "radar"), (short, None))
        ),
        plots.alarms([9.0] * 20, map(monitor.update, [9.0] * 20)),
        mahalanobis.T2Chart(frame).monitor(frame[:3] + np.array([9, 0])).plot(),
        g.tune(base_model(), positions(rng, 100), Q="fixed").plot(),
    ]
    for ax in drawn:
        ax.figure.draw_without_rendering()
        assert ax.get_xlabel()
        assert ax.get_ylabel()
    few = g.Tracker(scenario.model, birth=g.Gaussian(np.zeros(4), 144)).run(simulation.scans[:6])
    plots.animate(few, simulation).save(tmp_path / "tracks.gif", writer="pillow")
    assert (tmp_path / "tracks.gif").read_bytes().startswith(b"GIF")
