"""The ``gating_baseline`` fixture. pytest loads this in every run, so it imports nothing until it is used."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("gating").addoption(
        "--update-baselines", action="store_true", help="write the baselines of the gating_baseline fixture"
    )


@pytest.fixture
def gating_baseline(request: pytest.FixtureRequest) -> Callable[..., None]:
    """``gating_baseline(log)`` fails if the filter is worse than its file in ``baselines/``, beside the test."""
    calls = 0

    def compare(log: Any, **options: Any) -> None:
        __tracebackhide__ = True
        from gating.testing import assert_no_worse

        nonlocal calls
        calls += 1
        name = ".".join([request.path.stem, *request.node.nodeid.split("::")[1:]]) + (
            f".{calls}" if calls > 1 else ""
        )
        if (safe := re.sub(r"[^\w.-]+", "_", name)[:120]) != name:
            safe += f"{zlib.crc32(name.encode()):08x}"
        path = request.path.parent / "baselines" / f"{safe}.json"
        assert_no_worse(log, path, update=request.config.getoption("update_baselines"), **options)

    return compare
