import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_progress(monkeypatch):
    """What a test finds on stderr must not depend on how busy the machine is."""
    monkeypatch.setattr("gating._base.progress._PATIENCE", float("inf"))


@pytest.fixture(scope="session")
def data():
    """The folder of public data files."""
    if not os.environ.get("GATING_DATA"):
        pytest.skip("GATING_DATA is not set; see docs/reference/data.md for what it should hold")
    return Path(os.environ["GATING_DATA"]).resolve()
