"""The PX4 reader, on ULogs that are built here."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from pyulog import ULog

import gating as g
from trials.ulogs import Topic, aid_source, ulog

N = 300
T = 10 + np.arange(N) / 5
VARIANCE = np.tile(np.float32([0.25, 4.0]), (N, 1))
HONEST = np.float32(np.random.default_rng(0).normal(size=(N, 2)) * np.sqrt(VARIANCE))
INNOVATION = HONEST.copy()
INNOVATION[[40, 200], 0] = 2.25, -3.0  # 4.5σ and 6σ
SIGMAS = 4.0


@pytest.fixture
def read(tmp_path):
    def read(raw):
        (tmp_path / "flight.ulg").write_bytes(raw)
        return g.read_innovations(tmp_path / "flight.ulg")

    return read


def newest(innovation=INNOVATION, instance=0):
    return [aid_source("gnss_pos", T, innovation, VARIANCE, sigmas=SIGMAS, instance=instance)]


def middle(innovation=INNOVATION, instance=0):
    """Three topics, published a moment apart. The airspeed is unused."""
    values = {"s": innovation, "_variances": VARIANCE, "_test_ratios": innovation**2 / SIGMAS**2 / VARIANCE}
    return [
        Topic(
            f"estimator_innovation{end}", T + k / 1e4, {"gps_hpos": own, "airspeed": np.float32(0)}, instance
        )
        for k, (end, own) in enumerate(values.items())
    ]


def oldest(innovation=INNOVATION, instance=0):
    """Velocity, position and height share one field, of which only the position is used."""
    fields = {
        "vel_pos_innov": np.pad(innovation, [(0, 0), (3, 1)]),
        "vel_pos_innov_var": np.pad(VARIANCE, [(0, 0), (3, 1)], constant_values=1),
    }
    return [Topic("ekf2_innovations", T, fields, instance)]


def flight(topics):
    return ulog(topics, parameters={"EKF2_GPS_P_GATE": SIGMAS})


layouts = pytest.mark.parametrize(
    ("layout", "name"), [(newest, "gnss_pos"), (middle, "gps_hpos"), (oldest, "position")]
)


def test_pyulog_reads_back_all_that_was_written():
    fields = {
        "v": np.float32([[1, 2], [3, 4]]),
        "ok": [True, False],
        "mode": np.int8(-3),
        "lat": [50.1, 50.2],
    }
    raw = ulog(
        [Topic("any", [1, 3], fields), Topic("any", [2, 4], fields, instance=1)],
        parameters={"COUNT": 3, "GAIN": 0.5},
        info={"sys_name": "PX4"},
        messages=[(2.5, 3, "compass 0 fault")],
        changes=[(3, "GAIN", 0.25)],
    )
    parsed = ULog(io.BytesIO(raw))
    assert not parsed.file_corruption
    assert {name: own.tolist() for name, own in parsed.get_dataset("any", 1).data.items()} == {
        "timestamp": [2_000_000, 4_000_000],
        "v[0]": [1, 3],
        "v[1]": [2, 4],
        "ok": [1, 0],
        "mode": [-3, -3],
        "lat": [50.1, 50.2],
    }
    assert parsed.initial_parameters == {"COUNT": 3, "GAIN": 0.5}
    assert parsed.changed_parameters == [(3_000_000, "GAIN", 0.25)]
    assert parsed.msg_info_dict == {"sys_name": "PX4"}
    (said,) = parsed.logged_messages
    assert (said.timestamp, said.log_level_str(), said.message) == (2_500_000, "ERROR", "compass 0 fault")


@layouts
def test_each_layout_gives_the_innovations(read, layout, name):
    log = read(flight(layout()))
    assert log.sensors == (name,)
    np.testing.assert_allclose(log.t, T)
    np.testing.assert_array_equal(log.residual, -INNOVATION)
    np.testing.assert_array_equal(log.S, VARIANCE[:, :, None] * np.eye(2))
    np.testing.assert_allclose(log.nis, (INNOVATION**2 / VARIANCE).sum(axis=1), rtol=1e-6)
    assert np.flatnonzero(log.rejected).tolist() == [40, 200]


@layouts
def test_instances_are_judged_apart(read, layout, name):
    log = read(flight([*layout(HONEST), *layout(2 * INNOVATION, 1)]))
    assert log.sensors == (f"{name}[0]", f"{name}[1]")
    np.testing.assert_array_equal(log[f"{name}[1]"].residual, -2 * INNOVATION)
    assert {finding.sensor for finding in g.check(log, alpha=0.001).findings} == {f"{name}[1]"}


def test_a_source_belongs_to_the_instance_that_it_names(read):
    only_second = replace(aid_source("mag", T, INNOVATION, VARIANCE, instance=1), instance=0)
    assert read(ulog([*newest(), only_second])).sensors == ("gnss_pos[0]", "mag[1]")


def test_the_newest_layout_is_preferred_and_stand_ins_are_left_out(read):
    fake = aid_source("fake_pos", T, INNOVATION, VARIANCE)
    assert read(flight([*oldest(), *middle(), *newest(), fake])).sensors == ("gnss_pos",)
    assert read(flight([*oldest(), *middle(), fake])).sensors == ("gps_hpos",)


def test_the_oldest_layout_takes_its_gate_from_the_parameters(read):
    log = read(ulog(oldest(), parameters={"EKF2_GPS_P_GATE": 5.0}))
    assert np.flatnonzero(log.rejected).tolist() == [200]


@layouts
def test_held_values_count_once(read, layout, name):
    log = read(flight(layout(np.repeat(INNOVATION[:100], 3, axis=0))))
    np.testing.assert_array_equal(log[name].residual, -INNOVATION[:100])


def test_a_scalar_row_that_is_neither_fused_nor_rejected_is_not_scored(read):
    fused = np.arange(N) >= 50
    log = read(ulog([aid_source("baro_hgt", T, INNOVATION[:, 1], 4.0, fused=fused)]))
    np.testing.assert_array_equal(log.dof, fused)
    assert not log.rejected.any()


@layouts
@pytest.mark.filterwarnings("ignore::gating.GatingWarning")
def test_a_truncated_file_is_read_as_far_as_it_goes(read, layout, name):
    kept = [
        replace(own, t=own.t[:150], fields={k: v[:150] if np.ndim(v) else v for k, v in own.fields.items()})
        for own in layout()
    ]
    whole, end = flight(layout()), len(flight(kept))
    assert not any("truncated" in note for note in g.check(read(whole[:end])).notes)
    for extra in (1, 3, 12):  # within a message's header, just after it, and within its body
        log = read(whole[: end + extra])
        np.testing.assert_array_equal(log[name].residual, -INNOVATION[:150])
        assert any("truncated" in note for note in g.check(log).notes)


@pytest.mark.parametrize("size", [10, 30, 100])
def test_a_file_cut_before_its_data_is_an_error(read, size):
    with pytest.raises(g.GatingError, match="truncated"):
        read(ulog(newest())[:size])


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "empty"),
        (b"t,nis\n", "not a ULog"),
        (ulog([Topic("cpuload", T, {"load": 0.5})]), "SDLOG_PROFILE"),
    ],
    ids=["empty", "text", "no estimator"],
)
def test_a_file_with_no_innovations_says_why(read, raw, cause):
    with pytest.raises(g.GatingError, match=cause):
        read(raw)


def test_an_estimator_that_diverged_to_nan_does_not_pass(read):
    innovation = HONEST.copy()
    innovation[200:] = np.nan
    assert g.check(read(ulog(newest(innovation)))).status == "inconclusive"


@layouts
@pytest.mark.parametrize("flags", ["estimator_status_flags", "estimator_status"])
def test_a_source_is_judged_only_while_it_is_in_use(read, layout, name, flags):
    on = np.array([False, True])
    fields = {"cs_gps": on} if flags.endswith("flags") else {"control_mode_flags": np.uint32(4 * on)}
    wild = HONEST + np.float32(50) * (np.arange(N) < 100)[:, None]
    log = read(flight([*layout(wild), Topic(flags, T[[0, 100]], fields)]))
    np.testing.assert_array_equal(log.dof, 2 * (np.arange(N) >= 100))
    assert (g.check(log, alpha=0.001).status, g.check(log).health) == ("consistent", "healthy")
    never = g.check(read(flight([*layout(wild), Topic(flags, T[:1], {k: v[:1] for k, v in fields.items()})])))
    assert (never.findings, never.health, never.flight.not_in_use) == ((), "unknown", (name,))


def test_a_baseline_from_before_sources_were_left_out_still_compares(read, tmp_path):
    """Format 1 scored every row, as a log with no flags does."""
    path, on = tmp_path / "baseline.json", {"cs_gps": [False, True]}
    g.testing.assert_no_worse(read(flight(newest())), path, update=True)
    stored = json.loads(path.read_text())
    kept = {
        name: {key: own for key, own in profile.items() if key not in ("misfit", "spread", "dof")}
        for name, profile in stored["sensors"].items()
    }
    path.write_text(json.dumps({"format": 1, "kind": "baseline", "sensors": kept}))
    late = Topic("estimator_status_flags", T[[0, 60]], on)
    g.testing.assert_no_worse(read(flight([*newest(), late])), path)
    with pytest.raises(AssertionError, match="overconfident"):
        g.testing.assert_no_worse(read(flight([*newest(1.5 * INNOVATION), late])), path)
