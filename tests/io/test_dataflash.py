"""The ArduPilot reader, on logs that are built here."""

import sys

import numpy as np
import pytest

import gating as g
from trials.flight import advised, faults, flights
from trials.flights import CONSTANT_POSITION, ardupilot_messages, dataflash


@pytest.fixture
def read(tmp_path):
    def read(raw):
        (tmp_path / "00000042.BIN").write_bytes(raw)
        return g.read_innovations(tmp_path / "00000042.BIN")

    return read


def messages(**conditions):
    return ardupilot_messages(np.random.default_rng(0), **conditions)


@pytest.mark.parametrize("ekf", [2, 3])
def test_each_update_counts_once_and_the_range_holds_the_true_nis(read, ekf):
    logged, fused = messages(ekf=ekf)
    found = g.check(read(dataflash(logged))).flight
    assert (found.autopilot, found.health) == (f"ArduPilot EKF{ekf}", "healthy")
    for use, key in zip(found.sources, "PVH", strict=True):
        innovation, S = fused[key]
        assert use.updates == len(S)
        assert (
            use.mean_nis[0] < (innovation**2 / S).sum(axis=1).mean() < use.mean_nis[1] < 1.2 * use.mean_nis[0]
        )


def test_only_the_tests_that_rounded_ratios_allow_are_run(read):
    verdict = g.check(read(dataflash(messages(baro=4.0, jump=(50, 55))[0])))
    found = {(own.sensor, own.cause) for own in verdict.findings}
    assert found == {("baro_hgt", "overconfident"), ("gnss_pos", "lockout")}
    assert verdict.flight.events[0].start == pytest.approx(50, abs=0.1)
    assert verdict.flight.changes[0].parameter == "EK3_ALT_M_NSE"


def test_false_alarms_and_power():
    rng = np.random.default_rng(0)
    assert faults(flights(rng, 10, "ArduPilot", seconds=40)) <= 1
    assert advised(flights(rng, 10, "ArduPilot", seconds=40, baro=5.0), 5.0) >= 9


def test_made_up_positions_are_not_judged(read):
    found = g.check(read(dataflash(messages(status=CONSTANT_POSITION, jump=(50, 55))[0]))).flight
    assert (found.health, found.not_in_use) == ("healthy", ("gnss_pos", "gnss_vel"))


def test_only_the_primary_core_is_judged(read):
    healthy, faulty = messages()[0], messages(jump=(50, 55))[0]
    for primary, expected in ((0, "healthy"), (1, "fault")):
        both = dict(healthy)
        for name in ("XKF3", "XKF4"):
            cores = [own[name][1] | {"C": k} for k, own in enumerate((healthy, faulty))]
            count = len(cores[0]["TimeUS"])
            fields = {key: np.concatenate([np.resize(own[key], count) for own in cores]) for key in cores[0]}
            both[name] = healthy[name][0], fields | ({"PI": primary} if "PI" in fields else {})
        assert g.check(read(dataflash(both))).health == expected


@pytest.mark.filterwarnings("ignore::gating.GatingWarning")
def test_padding_is_passed_over_and_a_cut_is_noted(read, capfd):
    raw = dataflash(messages(seconds=20)[0])
    for content, cut in ((raw + bytes(100_000), False), (raw[:-5], True)):
        verdict = g.check(read(content))
        assert verdict.flight.sources[0].updates == 100
        assert any("truncated" in note for note in verdict.flight.notes) == cut
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "empty"),
        (b"\x00\x01\x02" * 50, "not an ArduPilot"),
        (dataflash({"BARO": ("QB", {"TimeUS": [1], "I": 0})}), "LOG_BITMASK"),
        (dataflash({"BARO": ("QB", {"TimeUS": [1], "I": 0})})[:40], "truncated"),
    ],
    ids=["empty", "other", "no estimator", "cut"],
)
def test_a_file_with_no_innovations_says_why(read, raw, cause):
    with pytest.raises(g.GatingError, match=cause):
        read(raw)


def test_the_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymavlink.DFReader", None)
    with pytest.raises(g.GatingError, match=r"pip install .*\[ardupilot\]"):
        read(dataflash(messages(seconds=5)[0]))
