"""A flight's health, on simulated and on real flights."""

import numpy as np
import pytest

import gating as g
from trials.flight import advised, faults, flights, health
from trials.flights import PARAMETERS, px4_flight, px4_topics
from trials.ulogs import Topic, aid_source, ulog


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("conditions", [{}, {"baro": 0.5}, {"slow": 2.0}], ids=["honest", "cautious", "slow"])
def test_false_alarms(rng, conditions):
    assert faults(flights(rng, 20, **conditions)) <= 1


@pytest.mark.parametrize("true", [4.0, 8.0])
def test_a_noisy_barometer_gets_its_parameter_and_value(rng, true):
    found = flights(rng, 10, baro=true)
    assert advised(found, true) == faults(found) == 10
    assert {(own.changes[0].parameter, own.changes[0].value) for own in found} == {("EKF2_BARO_NOISE", 2.0)}
    assert "aise EKF2_BARO_NOISE from 2 to about" in found[0].summary


def test_a_floor_is_called_one(rng):
    (change,) = health(px4_flight(rng, gnss=1.2)).changes
    assert (change.parameter, change.floor) == ("EKF2_GPS_P_NOISE", True)
    assert change.suggested == pytest.approx(1.2, rel=0.25)
    assert "only a floor" in change.advice


def test_an_event_has_its_time_and_warning_and_changes_no_parameter(rng):
    said = [(59.5, 4, "[ekf2] GPS glitch"), (20, 4, "Low battery"), (60, 6, "Just information")]
    found = health(px4_flight(rng, jump=(60, 64), messages=said))
    (event,) = found.events
    assert (event.sources, event.start, event.end) == (("gnss_pos",), pytest.approx(60), pytest.approx(63.8))
    assert [own.text for own in event.warnings] == ["GPS glitch"]
    assert found.changes == ()
    assert "leave EKF2_GPS_P_NOISE (0.5, only a floor) and EKF2_GPS_P_GATE (5)" in event.advice


def test_one_wild_fix_is_no_fault(rng):
    found = health(px4_flight(rng, jump=(60, 60.1)))
    assert found.health == "healthy"
    assert "gnss_pos at 60.0 s" in found.notes[0]


@pytest.mark.parametrize(("arms", "expected"), [(30, "fault"), (100, "healthy")])
def test_an_event_on_the_ground_is_only_noted(rng, arms, expected):
    armed = Topic("actuator_armed", [10, arms], {"armed": [False, True]})
    found = health(ulog([*px4_topics(rng, jump=(60, 64)), armed], parameters=PARAMETERS))
    assert found.health == expected
    assert any("While disarmed" in note for note in found.notes) == (expected == "healthy")


def test_instances_that_agree_are_one_row(rng):
    topics = [*px4_topics(rng), *px4_topics(rng, instance=1), *px4_topics(rng, baro=5.0, instance=2)]
    rows = [(own.source, own.instances) for own in health(ulog(topics, parameters=PARAMETERS)).sources]
    assert "only 2 shows it" in health(ulog(topics, parameters=PARAMETERS)).changes[0].evidence
    assert rows == [("baro_hgt", (0, 1)), ("baro_hgt", (2,)), ("gnss_pos", (0, 1, 2)), ("mag", (0, 1, 2))]


def test_noise_from_before_a_parameter_was_changed_is_not_held_against_it(rng):
    topics = px4_topics(rng, baro=5.0)
    raw = ulog(topics, parameters=PARAMETERS, changes=[(158, "EKF2_BARO_NOISE", 5.0)])
    assert health(raw).changes == ()


def test_a_flight_too_short_to_judge_is_not_healthy(rng):
    assert health(px4_flight(rng, seconds=3)).health == "unknown"


def test_caution_keeps_its_status_and_is_never_told_to_use_less_noise(rng, tmp_path):
    (tmp_path / "flight.ulg").write_bytes(px4_flight(rng, baro=0.5))
    verdict = g.check(g.read_innovations(tmp_path / "flight.ulg"))
    assert (verdict.status, verdict.health) == ("inconsistent", "healthy")
    assert str(verdict).startswith("HEALTHY")
    cautious = [own.advice for own in verdict.findings if own.cause == "underconfident"]
    assert cautious
    assert all("Leave EKF2_" in own and "slow error" in own for own in cautious)


def real(data, name):
    return g.check(g.read_innovations(data / name))


def test_the_failure_is_one_event_beside_the_attitude_warning(data):
    verdict = real(data, "px4/ekf_failure.ulg")
    (event,) = verdict.flight.events
    assert event.start == pytest.approx(117, abs=0.5)
    assert {"gnss_pos", "gnss_vel"} <= set(event.sources)
    assert "Attitude failure" in event.warnings[0].text
    assert (verdict.flight.changes, verdict.flight.not_in_use) == ((), ("gravity",))
    assert "gravity" not in {own.sensor for own in verdict.findings}


def test_gnss_on_the_ground_is_no_lock_out(data):
    verdict = real(data, "px4/sample_px4_events.ulg")
    assert verdict.health == "healthy"
    assert "lockout" not in {own.cause for own in verdict.findings}


def test_the_stand_in_position_has_no_finding(data):
    verdict = real(data, "px4/sample_appended_multiple.ulg")
    assert "position" in verdict.flight.not_in_use
    assert "position" not in {own.sensor for own in verdict.findings}


def test_ardupilots_caution_is_no_fault(data):
    found = real(data, "ardupilot/sample.bin").flight
    position, velocity = found.sources[:2]
    assert (found.health, position.updates, velocity.updates) == ("healthy", 364, 364)
    assert position.mean_nis == pytest.approx((0.03, 0.06), abs=0.006)
    assert velocity.mean_nis == pytest.approx((0.14, 0.195), abs=0.006)
    assert "0.13 to 0.2" in str(found)


def test_a_submarine_is_not_judged_on_gnss(data):
    assert {"gnss_pos", "gnss_vel"} <= set(real(data, "ardupilot/small.BIN").flight.not_in_use)


def altered(rng, source, change, **conditions):
    """A flight in which ``change(t, innovation in σ)`` gives one source's innovations."""
    topics = px4_topics(rng, **conditions)
    (k,) = [k for k, own in enumerate(topics) if own.name.endswith(source)]
    t, fields = topics[k].t, topics[k].fields
    std = np.sqrt(fields["innovation_variance"])
    topics[k] = aid_source(source, t, change(t[:, None], fields["innovation"] / std) * std, std**2)
    return health(ulog(topics, parameters=PARAMETERS))


def test_a_source_that_is_always_rejected_takes_no_other_into_its_event(rng):
    (event,) = altered(rng, "mag", lambda t, z: z + 10, jump=(60, 60.1)).events
    assert event.sources == ("mag",)
    assert "compass" in event.advice


@pytest.mark.parametrize(("offset", "expected"), [(2.0, "healthy"), (4.0, "fault")])
def test_a_source_that_stays_far_off_is_a_fault_with_no_parameter(rng, offset, expected):
    found = altered(rng, "baro_hgt", lambda t, z: 0.2 * z + offset)
    assert (found.health, [own.parameter for own in found.changes]) == (
        expected,
        [None] * (expected == "fault"),
    )


def test_the_headline_names_a_lost_sensor_warnings_and_scattered_rejections(rng):
    lost = altered(rng, "gnss_pos", lambda t, z: np.where((t > 50) & (t < 70), np.nan, z))
    assert (lost.health, "without GNSS from 50.0 s to 70.0 s" in lost.summary) == ("healthy", True)
    warned = health(px4_flight(rng, messages=[(20, 4, "Low battery"), (30, 3, "Attitude failure")]))
    assert "2 warnings" in warned.summary
    assert "“Attitude failure” at 30.0 s" in warned.notes[0]
    wild = altered(rng, "baro_hgt", lambda t, z: z + 20 * (np.arange(len(t))[:, None] % 25 == 0))
    assert "baro_hgt was rejected in 30 of 750 updates" in wild.summary


def test_a_warning_while_disarmed_is_noted_and_stays_out_of_the_headline(rng):
    armed = Topic("actuator_armed", [10, 30], {"armed": [False, True]})
    topics, messages = [*px4_topics(rng), armed], [(20, 4, "Preflight fail")]
    found = health(ulog(topics, parameters=PARAMETERS, messages=messages))
    assert "warning" not in found.summary
    assert "While disarmed, the autopilot warned: “Preflight fail” at 20.0 s." in found.notes


def test_a_pause_in_the_log_is_noted_and_is_no_lost_sensor(rng):
    *sources, flags = px4_topics(rng)
    kept = (sources[0].t < 50.1) | (sources[0].t > 69.9)
    paused = [
        Topic(own.name, own.t[kept], {key: v[kept] if np.ndim(v) else v for key, v in own.fields.items()})
        for own in sources
    ]
    found = health(ulog([*paused, flags], parameters=PARAMETERS))
    assert "without" not in found.summary
    assert any("from 50.0 s to 70.0 s, so that time is not judged" in note for note in found.notes)
