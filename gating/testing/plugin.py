"""The ``gating_baseline`` fixture. pytest loads this in every run, so it imports nothing until it is used."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Generator
from typing import Any
from weakref import WeakKeyDictionary

import pytest

_FLAG = "--update-baselines"
_NOTE = "gating baseline"
_PARSERS: WeakKeyDictionary[Any, Any] = (
    WeakKeyDictionary()
)  # by config; an old pytest has no stash, and loads this too


def _offer_flag(parser: pytest.Parser, args: list[str]) -> None:
    """pytest refuses a flag that is added twice. So ours is added last, and only if the name is free."""
    try:
        free = _FLAG in parser.parse_known_and_unknown_args([_FLAG, *args])[1]
    except pytest.UsageError:  # theirs wants a value
        free = False
    if free:
        parser.getgroup("gating").addoption(
            _FLAG,
            action="store_true",
            default=False,
            help="write the baselines of the gating_baseline fixture",
        )


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, Any, None]:
    yield
    _PARSERS[early_config] = parser
    if {_FLAG, "--help", "-h"} & set(args):  # else wait, since collection may find another conftest.py
        _offer_flag(parser, args)


def pytest_collection_finish(session: pytest.Session) -> None:
    if session.config in _PARSERS:
        _offer_flag(_PARSERS[session.config], list(session.config.invocation_params.args))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """The notes of tests that passed, such as an offer to update a baseline."""
    reports = terminalreporter.stats.get("passed", ())
    for note in dict.fromkeys(text for own in reports for key, text in own.user_properties if key == _NOTE):
        terminalreporter.write_line(f"{_NOTE}: {note}")


@pytest.fixture
def gating_baseline(request: pytest.FixtureRequest) -> Callable[..., None]:
    """``gating_baseline(log)`` fails if the filter is worse than its file in ``baselines/``, beside the test."""
    calls = 0

    def compare(log: Any, **options: Any) -> None:
        __tracebackhide__ = True
        from gating.testing.assertions import assert_no_worse

        nonlocal calls
        calls += 1
        name = ".".join([request.path.stem, *request.node.nodeid.split("::")[1:]]) + (
            f".{calls}" if calls > 1 else ""
        )
        if (safe := re.sub(r"[^\w.-]+", "_", name)[:120]) != name:
            safe += f"{zlib.crc32(name.encode()):08x}"
        path = request.path.parent / "baselines" / f"{safe}.json"
        found = assert_no_worse(log, path, update=request.config.getoption(_FLAG, False) is True, **options)
        request.node.user_properties += [(_NOTE, own) for own in found.notes]

    return compare
