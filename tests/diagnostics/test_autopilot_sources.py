"""What PX4 and ArduPilot do with their sources and parameters."""

import numpy as np
import pytest

import gating as g
from trials import flights
from trials.ulogs import Topic, aid_source, ulog

pytestmark = pytest.mark.filterwarnings("ignore::gating.errors.GatingWarning")
T = 10 + np.arange(500) / 5


@pytest.fixture
def judged(tmp_path):
    def judge(log):
        data, name = (flights.dataflash(log), "log.bin") if isinstance(log, dict) else (log, "log.ulg")
        (tmp_path / name).write_bytes(data)
        return g.check(g.read_innovations(tmp_path / name))

    return judge


def with_parameters(messages, **values):
    own = messages["PARM"][1]
    merged = dict(zip(own["Name"], own["Value"], strict=True)) | {
        f"EK3_{k}": float(v) for k, v in values.items()
    }
    own |= {"Name": list(merged), "Value": list(merged.values())}
    return messages


@pytest.mark.parametrize(
    ("std", "stated", "change"),
    [([1.2] * 3, 1.2, None), ([0.5, 0.5, 1.5], 0.1, None), ([0.5, 0.5, 4], 0.1, "EK3_VELD_M_NSE")],
)
def test_velocity_is_judged_by_the_noise_that_the_update_takes(judged, std, stated, change):
    rng = np.random.default_rng(0)
    messages = with_parameters(
        flights.ardupilot_messages(rng)[0], VELD_M_NSE=1.5 if stated < 1 else 0.5, VEL_I_GATE=2000
    )
    v = np.repeat(rng.normal(0, std, (500, 3)), 5, axis=0)
    messages["XKF3"][1].update(zip(("IVN", "IVE", "IVD"), v.T, strict=True))
    messages["XKF4"][1]["SV"] = np.sqrt((v**2).sum(axis=1) / (20**2 * 3 * (0.01 + 0.5**2)))
    messages["GPA"] = "Qc", {"TimeUS": T * 1e6, "SAcc": stated}
    assert [own.parameter for own in judged(messages).flight.changes] == [change] * bool(change)


@pytest.mark.parametrize(
    ("ratio", "parameters", "source"),
    [("SP", {"SRC2_POSXY": 6, "SRC2_POSZ": 1}, "ev_pos"),
     ("SM", {"SRC2_YAW": 2, "SRC2_POSZ": 1, "YAW_I_GATE": 300}, "gnss_yaw"),
     ("SVT", {"EAS_I_GATE": 400}, "airspeed")],
)  # fmt: skip
def test_a_source_that_is_rejected_is_a_fault_whichever_it_is(judged, ratio, parameters, source):
    messages = with_parameters(flights.ardupilot_messages(np.random.default_rng(1))[0], **parameters)
    letters, fields = messages["XKF4"]
    messages["XKF4"] = (
        letters + "c",
        fields | {"SVT": 0.0} | {ratio: np.where(fields["TimeUS"] > 70e6, 2.0, 0.2)},
    )
    messages |= {
        "XKFS": ("QB", {"TimeUS": T * 1e6, "SS": (T > 50) * (ratio != "SVT")}),
        "ARSP": ("Q", {"TimeUS": T * 1e6}),
    }
    verdict = judged(messages)
    assert verdict.health == "fault"
    assert source in verdict.flight.events[0].sources


def test_the_ratios_alone_are_judged(judged):
    messages = flights.ardupilot_messages(np.random.default_rng(2), jump=(50, 60))[0]
    del messages["XKF3"]
    assert judged(messages).flight.events[0].sources == ("gnss_pos",)


def test_one_newer_topic_hides_no_older_field(judged):
    rng = np.random.default_rng(3)
    older = {
        "estimator_innovations": rng.normal(0, 1, (2, 500)),
        "estimator_innovation_variances": np.ones((2, 500)),
    }
    topics = [Topic(name, T, {"baro_vpos": own[0], "gps_vpos": own[1]}) for name, own in older.items()]
    topics.append(aid_source("baro_hgt", T, *flights.fuse(rng, T, 2.0, 2.0), sigmas=5.0))
    log = judged(ulog(topics, parameters={"EKF2_BARO_GATE": 7.0, "EKF2_GPS_P_GATE": 3.0}))._log
    assert log.sensors == ("baro_hgt", "gps_vpos")
    assert log._sources[1].aid.sigmas == 7


def test_advice_stays_within_a_parameters_limit(judged):
    topics = [aid_source("baro_hgt", T, *flights.fuse(np.random.default_rng(4), T, 30.0, 12.0), sigmas=5.0)]
    (change,) = judged(ulog(topics, parameters={"EKF2_BARO_NOISE": 12.0})).flight.changes
    assert (change.parameter, change.suggested) == ("EKF2_BARO_NOISE", None)


@pytest.mark.parametrize(("steers", "health"), [(False, "healthy"), (True, "fault")])
def test_a_magnetometer_that_steers_nothing_is_no_fault(judged, steers, health):
    topics = [
        aid_source(
            "mag", T, *flights.fuse(np.random.default_rng(5), T, 0.3, 0.05, axes=3, sigmas=30), sigmas=30.0
        )
    ]
    topics.append(Topic("estimator_status_flags", T[:1], {"cs_mag": True, "cs_mag_3d": steers}))
    assert judged(ulog(topics, parameters=flights.PARAMETERS)).health == health
