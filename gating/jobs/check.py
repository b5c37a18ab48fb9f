"""Judge the logs in files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gating._base.arguments import fraction, one_of, real
from gating._base.notes import About, about
from gating._base.printing import counted, plain
from gating._base.progress import doing
from gating.comparing.snapshot import Snapshot
from gating.diagnostics.checking import check, log_of
from gating.diagnostics.verdict import Verdict
from gating.errors import GatingError
from gating.innovations import Innovations
from gating.io.readers.logs import read_innovations
from gating.jobs.baselines import held_to
from gating.jobs.log_options import Judging
from gating.jobs.options import Baseline
from gating.jobs.workers import Workers
from gating.presenting.pages import of_many
from gating.presenting.summary import Summary, printed, tally
from gating.presenting.verdicts import summarise

# Exit codes. Of several files' statuses, the first here decides.
_CODES = {"unreadable": 2, "fault": 1, "inconsistent": 1, "unknown": 3, "inconclusive": 3}
_ORDER = ("fault", "inconsistent", "unreadable", "unknown", "inconclusive", "healthy", "consistent")
_FASTEST = 5e7  # bytes read and judged in a second


class _Result(NamedTuple):
    path: Path
    verdict: Verdict | None
    error: str | None = None
    log: Innovations | None = None

    @property
    def status(self) -> str:
        return "unreadable" if self.verdict is None else self.verdict.status

    @property
    def health(self) -> str | None:
        return None if self.verdict is None else self.verdict.health

    @property
    def lead(self) -> str:
        """A flight's health, or any other log's status."""
        return self.health or self.status

    def rank(self) -> tuple[float, ...]:
        return _ORDER.index(self.lead), *(() if self.verdict is None else self.verdict._order)

    def data(self) -> dict[str, Any]:
        known = {"path": str(self.path), "status": self.status, "health": self.health, "error": self.error}
        return known | {"verdict": None if self.verdict is None else self.verdict.to_dict()}

    def page(self) -> Summary:
        own = Summary(self.error or "", self.status) if self.verdict is None else summarise(self.verdict)
        return replace(own, name=str(self.path))

    def in_brief(self) -> str:
        if (verdict := self.verdict) is None:
            return (self.error or "").removeprefix(str(self.path)).lstrip(":, ")
        what = verdict._headline * (self.status != "consistent")
        if (flight := verdict.flight) is not None:
            what = flight.summary * (flight.health != "healthy" or flight._caveats)
        return what + " The file is truncated." * (About.DAMAGE in map(about, verdict.notes))


class _Log(NamedTuple):
    """A file, with what a worker in another folder or on another machine needs to find the same one."""

    path: Path
    absolute: Path
    stamp: tuple[int, int] | None

    @classmethod
    def at(cls, path: Path) -> _Log:
        return cls(path, path.absolute(), _stamp(path))

    def seconds(self) -> float:
        return self.stamp[0] / _FASTEST if self.stamp else 0.0


def _stamp(path: Path) -> tuple[int, int] | None:
    """The size and the time of the last change. A stream has none, since only this process can read it."""
    if str(path) == "-" or not (os.path.isfile(path) or os.path.isdir(path)):
        return None
    found = path.stat()
    return found.st_size, found.st_mtime_ns


def _judged(
    reading: dict[str, Any], alpha: float, tolerance: float, margin: float | None, keep: bool, path: Path
) -> _Result:
    try:
        log = log_of(read_innovations(path, **reading), margin)
        verdict = check(log, alpha=alpha, tolerance=tolerance)
    except GatingError as error:
        return _Result(path, None, str(error))
    return (
        _Result(path, verdict, log=log) if keep else _Result(path, replace(verdict, _log=None, _subject=None))
    )


def _if_in_reach(judge: Callable[[Path], _Result], log: _Log) -> _Result | None:
    """None if this worker cannot see the file, which leaves it to the command's own process."""
    for path in (log.path, log.absolute) if log.stamp else ():
        if _stamp(path) == log.stamp:
            found = judge(path)
            return found._replace(
                path=log.path, error=found.error and found.error.replace(str(path), str(log.path))
            )
    return None


def _of_several(results: list[_Result]) -> Summary:
    width = max(len(plain(own.path)) for own in results)
    lines = [
        f"{own.lead:<12}  {plain(own.path):<{width}}  {plain(own.in_brief())}".rstrip() for own in results
    ]
    files = counted(len(results), "file")
    return Summary(
        "",
        parts=[printed("\n".join(lines))],
        closing=f"{files}: {tally(own.lead for own in results)}. Give one file for its whole verdict.",
        name=files,
        pages=of_many(lambda: [own.page() for own in results]),
    )


def check_files(
    files: Sequence[Path],
    reading: dict[str, Any],
    margin: float | None,
    asked: Judging,
    stored: Baseline,
    workers: Workers,
    drawn: bool,
) -> Summary:
    """``reading`` has the arguments of `read_innovations`. The logs are kept only if they are to be ``drawn``."""
    baseline = stored.baseline
    one_of(asked.fail_on, "--fail-on", ("inconsistent", "fault"))
    stored.require_file()
    if baseline is not None and len(files) > 1:
        raise GatingError(f"a baseline is for exactly one log, but {len(files)} were given.")
    alpha = 0.05 if asked.alpha is None else fraction(asked.alpha, "--alpha")
    tolerance = 1.0 if asked.tolerance is None else real(asked.tolerance, "--tolerance", least=1)
    margin = None if margin is None else real(margin, "--margin", least=1)
    doing(f"Reading and checking {files[0]}" if len(files) == 1 else "Checking")
    judge = partial(_judged, reading, alpha, tolerance, margin, drawn or baseline is not None)
    answers = workers.each(partial(_if_in_reach, judge), [*map(_Log.at, files)], "files", _Log.seconds)
    results = []
    for path, answer in zip(files, answers, strict=True):
        if answer is None:
            doing(f"Reading and checking {path}")
        results.append(answer or judge(path))
    results.sort(key=_Result.rank)
    if len(files) > 1:
        summary = _of_several(results)
    elif results[0].verdict is None:
        raise GatingError(results[0].error)
    else:
        summary = summarise(results[0].verdict)
    statuses = {own.lead if asked.fail_on == "fault" else own.status for own in results}
    summary = replace(summary, exit_code=next((code for own, code in _CODES.items() if own in statuses), 0))
    summary = replace(summary, data=lambda: {"files": [own.data() for own in results]})
    return held_to(stored, summary, partial(Snapshot.of, results[0].log, None), asked.alpha, asked.tolerance)
