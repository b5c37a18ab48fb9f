"""``gating check`` on flights."""

from pathlib import Path

import numpy as np
import pytest

from trials.flights import px4_flight

FLIGHTS = {
    "cautious.ulg": {"baro": 0.5},
    "short.ulg": {"seconds": 3},
    "noisy.ulg": {"baro": 5.0},
    "glitch.ulg": {"jump": (60, 64), "messages": [(60, 3, "<b>GPS</b> \x1b[2Jglitch")]},
}


@pytest.fixture(autouse=True)
def _flights(cli):
    for name, conditions in FLIGHTS.items():
        Path(name).write_bytes(px4_flight(np.random.default_rng(0), **conditions))


def test_the_exit_code_follows_the_status_unless_told_to_follow_health(cli):
    assert cli("check cautious.ulg", code=1).startswith("HEALTHY")
    (found,) = cli("check cautious.ulg --fail-on fault --json")["files"]
    assert (found["status"], found["health"], found["verdict"]["flight"]["events"]) == (
        "inconsistent",
        "healthy",
        [],
    )
    assert cli("check noisy.ulg --fail-on fault", code=1).startswith("FAULT: baro_hgt is noisier")
    assert cli("check short.ulg --fail-on fault", code=3).startswith("UNKNOWN")
    assert "--fail-on" in cli("check noisy.ulg --fail-on fire", code=2)


def test_flights_are_ranked_by_health(cli):
    lines = cli("check --fail-on fault", *FLIGHTS, code=1).splitlines()
    assert [own.split()[1] for own in lines[:4]] == ["glitch.ulg", "noisy.ulg", "short.ulg", "cautious.ulg"]


def test_the_report_leads_with_health_and_the_autopilots_words_stay_text(cli):
    said = cli("check glitch.ulg --report flight.html", code=1)
    page = Path("flight.html").read_text()
    assert "\x1b" not in said
    assert page.index("Fault: ") < page.index("Timeline") < page.index("Statistical status")
    assert "<b>GPS" not in page
    assert "&lt;b&gt;GPS" in page
