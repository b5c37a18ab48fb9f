"""``gating check``."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Exit, Option

from gating._base.printing import counted, paragraph, plain
from gating._base.progress import doing
from gating.cli import options
from gating.cli.options import option
from gating.cli.reports import reporter
from gating.cli.terminal import BAD_INPUT, reporting_errors, say, say_json
from gating.cli.workers import Workers
from gating.errors import GatingError

if TYPE_CHECKING:
    from gating.consistency import Verdict
    from gating.innovations import Innovations

# Exit codes. Of several files' statuses, the first here decides.
_CODES = {"unreadable": BAD_INPUT, "fault": 1, "inconsistent": 1, "unknown": 3, "inconclusive": 3}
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

    def rank(self) -> tuple[int, float]:
        return _ORDER.index(self.lead), 0.0 if self.verdict is None else -self.verdict._harm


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
    from gating.consistency.checking import check, log_of
    from gating.io.readers.logs import read_innovations

    try:
        log = log_of(read_innovations(path, **reading), margin)
        verdict = check(log, alpha=alpha, tolerance=tolerance)
    except GatingError as error:
        return _Result(path, None, str(error))
    return _Result(path, verdict, log=log) if keep else _Result(path, replace(verdict, _log=None))


def _if_in_reach(judge: Callable[[Path], _Result], log: _Log) -> _Result | None:
    """None if this worker cannot see the file, which leaves it to the command's own process."""
    for path in (log.path, log.absolute) if log.stamp else ():
        if _stamp(path) == log.stamp:
            found = judge(path)
            return found._replace(
                path=log.path, error=found.error and found.error.replace(str(path), str(log.path))
            )
    return None


def check_files(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...", help="One or more logs: tables such as CSV, or PX4 or ArduPilot flight logs."
        ),
    ],
    times: options.Times,
    output: options.Output,
    workers: Workers,
    dof: Annotated[
        list[str] | None,
        option(
            options.FILTER,
            "--dof",
            "How many components are measured, if the log holds only NIS. It may be repeated.",
            "[SENSOR=]N",
        ),
    ] = None,
    gate: Annotated[
        float | None, option(options.FILTER, "--gate", "The filter's gate as a probability, as in 0.99.", "P")
    ] = None,
    gate_nis: Annotated[
        float | None, option(options.FILTER, "--gate-nis", "The gate as a threshold on NIS, as in 9.21.", "D")
    ] = None,
    gate_sigmas: Annotated[
        float | None,
        option(options.FILTER, "--gate-sigmas", "The gate as standard deviations on each axis.", "K"),
    ] = None,
    margin: Annotated[
        float | None,
        option(
            options.FILTER, "--margin", "The margin that gating tune gave with the filter's Q and R.", "M"
        ),
    ] = None,
    nis: Annotated[
        str | None,
        option(
            options.TABLE,
            "--nis",
            "The column of NIS. Columns with usual names, such as nis, need no flag.",
            "COLUMN",
        ),
    ] = None,
    residuals: Annotated[
        str | None,
        option(options.TABLE, "--residuals", "The columns of measured minus predicted values.", "A[,B...]"),
    ] = None,
    variances: Annotated[
        str | None,
        option(options.TABLE, "--variances", "The columns of the residuals' variances.", "A[,B...]"),
    ] = None,
    S: Annotated[
        str | None,
        option(
            options.TABLE,
            "--S",
            "The columns of the residuals' covariance S, row by row: all of it, or its upper triangle.",
            "A[,B...]",
        ),
    ] = None,
    sensor: Annotated[
        str | None, option(options.TABLE, "--sensor", "The column that names the sensor.", "COLUMN")
    ] = None,
    accepted: Annotated[
        str | None,
        option(options.TABLE, "--accepted", "A column that is 1 where the gate accepted the row.", "COLUMN"),
    ] = None,
    rejected: Annotated[
        str | None,
        option(options.TABLE, "--rejected", "A column that is 1 where the gate rejected the row.", "COLUMN"),
    ] = None,
    by: Annotated[
        str | None,
        option(
            options.TABLE,
            "--by",
            "A column that tells independent runs apart. They get one verdict together.",
            "COLUMN",
        ),
    ] = None,
    topic: options.Topic = None,
    thinned: Annotated[
        bool, option(options.FILTER, "--thinned", "Only some of the filter's updates were logged.")
    ] = False,
    clutter: Annotated[
        list[str] | None,
        option(
            options.FILTER,
            "--clutter-density",
            "For a tracker's log: the false detections in each scan, per unit of volume.",
            "[SENSOR=]D",
        ),
    ] = None,
    alpha: Annotated[
        float | None,
        option(
            options.VERDICT,
            "--alpha",
            "How often a correct filter may fail. By default it is 0.05, or 0.001 against a baseline.",
            "P",
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        option(
            options.VERDICT,
            "--tolerance",
            "Accept errors within this factor. By default it is 1, or 1.1 against a baseline.",
            "FACTOR",
        ),
    ] = None,
    baseline: Annotated[
        Path | None,
        option(options.VERDICT, "--baseline", "Fail only if the log is worse than this baseline.", "FILE"),
    ] = None,
    update: Annotated[
        bool, option(options.VERDICT, "--update-baseline", "Write the --baseline file from this log.")
    ] = False,
    fail_on: Annotated[
        str,
        option(
            options.VERDICT,
            "--fail-on",
            "What sets the exit code: inconsistent for the verdict, or fault for a flight's health.",
            "WHAT",
        ),
    ] = "inconsistent",
    reference: Annotated[Path | None, Option("--reference", hidden=True)] = None,
) -> None:
    """Judge your own filter, or an autopilot's, from its log.

    The log holds the filter's residuals and their variances, or its NIS: each residual squared,
    in units of its covariance. The filter is consistent if its errors are as large as it claims.

    The exit code is 0 if it is consistent, 1 if inconsistent, 2 on bad input and 3 if inconclusive.
    With --fail-on fault, a flight log gives 0 if healthy, 1 on a fault and 3 if its health is unknown.
    """
    from gating._base.arguments import fraction, one_of, real

    write_report = reporter(output, [*files, baseline], [baseline])
    with reporting_errors():
        if reference is not None:
            raise GatingError(
                "check takes no --reference, since a log lacks the states' covariance. "
                "Give it to gating filter, with the measurements and the model."
            )
        one_of(fail_on, "--fail-on", ("inconsistent", "fault"))
        if update and baseline is None:
            raise GatingError("--update-baseline needs --baseline FILE.")
        if baseline is not None and len(files) > 1:
            raise GatingError(f"a baseline is for exactly one log, but {len(files)} were given.")
        single = {
            "nis": nis,
            "sensor": sensor,
            "accepted": accepted,
            "rejected": rejected,
            "time": times.time,
            "run": by,
        }
        lists = {"residuals": residuals, "variances": variances, "S": S}
        columns: dict[str, Any] = {key: name for key, name in single.items() if name}
        columns |= {key: [name.strip() for name in names.split(",")] for key, names in lists.items() if names}
        reading: dict[str, Any] = {
            "dof": _dof(dof or []),
            "gate": _gate(gate, gate_nis, gate_sigmas),
            "columns": columns,
            "topic": topic,
            "clutter_density": _densities(clutter or []),
        }
        reading |= {"time_unit": times.time_unit, "date_order": times.date_order, "thinned": thinned}
        level = 0.05 if alpha is None else fraction(alpha, "--alpha")
        slack = 1.0 if tolerance is None else real(tolerance, "--tolerance", least=1)
        margin = None if margin is None else real(margin, "--margin", least=1)
        doing(f"Reading and checking {files[0]}" if len(files) == 1 else "Checking")
        judge = partial(_judged, reading, level, slack, margin, bool(output.report or baseline))
        logs, worse = [_Log.at(path) for path in files], None
        answers = workers.each(partial(_if_in_reach, judge), logs, "files", _Log.seconds)
        results = []
        for path, answer in zip(files, answers, strict=True):
            if answer is None:
                doing(f"Reading and checking {path}")
            results.append(answer or judge(path))
        if len(files) == 1 and results[0].error is not None:
            raise GatingError(results[0].error)
        if baseline is not None:
            from gating.testing import baselines

            doing(f"Comparing with {baseline}")
            log = results[0].log
            assert log is not None
            if update:
                baselines.store(log, baseline)
            worse = baselines.compare(log, baseline, alpha or 0.001, tolerance or 1.1, "--update-baseline")
    results.sort(key=_Result.rank)
    named = {str(result.path): result.error or result.verdict for result in results}
    compared = f"{'Wrote' if update else 'WORSE than' if worse else 'No worse than'} the baseline {baseline}."
    write_report(
        named if len(files) > 1 else results[0].verdict,
        counted(len(files), "file") if len(files) > 1 else None,
        notes=worse or (),
        outcome=None if worse is None else ("inconsistent" if worse else "consistent", compared),
    )
    if output.as_json:
        found = [
            {
                "path": str(r.path),
                "status": r.status,
                "health": r.health,
                "error": r.error,
                "verdict": None if r.verdict is None else r.verdict.to_dict(),
            }
            for r in results
        ]
        say_json({"files": found, "worse": worse})
    elif worse is not None:
        say("\n".join([compared, *(paragraph(how, "- ") for how in worse)]))
    else:
        say(results[0].verdict if len(results) == 1 else _summary(results))
    statuses = {result.lead if fail_on == "fault" else result.status for result in results}
    worst = next((code for status, code in _CODES.items() if status in statuses), 0)
    raise Exit(worst if worse is None else int(bool(worse)))


def _dof(given: list[str]) -> Any:
    parts = {
        name: value for name, _, value in (item.rpartition("=") for text in given for item in text.split(","))
    }
    if not all(value.isdecimal() and 0 < int(value[:7]) < 1e6 for value in parts.values()) or (
        "" in parts and len(parts) > 1
    ):
        raise GatingError("--dof is one whole number from 1, or SENSOR=N for each sensor.")
    return int(parts[""]) if "" in parts else {name: int(value) for name, value in parts.items()} or None


def _densities(given: list[str]) -> Any:
    parts = [item.rpartition("=") for text in given for item in text.split(",")]
    try:
        found = {name: float(value) for name, _, value in parts}
    except ValueError:
        found = {}
    if len(found) != len(parts) or ("" in found and len(found) > 1):
        raise GatingError("--clutter-density is one number, such as 1e-4, or SENSOR=D for each sensor.")
    return found.get("", found or None)


def _gate(probability: float | None, nis: float | None, sigmas: float | None) -> Any:
    from gating.gate import Gate

    if sum(value is not None for value in (probability, nis, sigmas)) > 1:
        raise GatingError("give one of --gate, --gate-nis and --gate-sigmas.")
    if probability is not None and probability >= 1:
        raise GatingError(
            f"--gate is a probability, such as 0.99. For a threshold use --gate-nis {probability:g}."
        )
    if probability is not None:
        return Gate(probability, "coast")
    return (
        Gate.from_nis(nis, "coast") if nis is not None else None if sigmas is None else Gate.per_axis(sigmas)
    )


def _summary(results: list[_Result]) -> str:
    width = max(len(plain(result.path)) for result in results)
    lines = []
    for result in results:
        what = (result.error or "").removeprefix(str(result.path)).lstrip(":, ")
        if result.verdict is not None and result.status != "consistent":
            what = result.verdict._headline
        if result.verdict is not None and result.verdict.flight is not None:
            flight = result.verdict.flight
            what = "" if flight.health == "healthy" and not flight._caveats else flight.summary
        if result.verdict is not None and any("truncated" in note for note in result.verdict.notes):
            what += " The file is truncated."
        lines.append(f"{result.lead:<12}  {plain(result.path):<{width}}  {plain(what)}".rstrip())
    statuses = [result.lead for result in results]
    tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
    return "\n".join(
        [*lines, "", f"{counted(len(results), 'file')}: {tally}. Give one file for its whole verdict."]
    )
