"""What `gating check` is told of a log."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from gating.errors import GatingError
from gating.jobs import options
from gating.jobs.options import option


@dataclass(frozen=True)
class Maker:
    """The filter that made the log."""

    dof: Annotated[
        list[str] | None,
        option(
            options.FILTER,
            "--dof",
            "How many components are measured, if the log holds only NIS. It may be repeated.",
            "[SENSOR=]N",
        ),
    ] = None
    gate: Annotated[
        float | None, option(options.FILTER, "--gate", "The filter's gate as a probability, as in 0.99.", "P")
    ] = None
    gate_nis: Annotated[
        float | None, option(options.FILTER, "--gate-nis", "The gate as a threshold on NIS, as in 9.21.", "D")
    ] = None
    gate_sigmas: Annotated[
        float | None,
        option(options.FILTER, "--gate-sigmas", "The gate as standard deviations on each axis.", "K"),
    ] = None
    margin: Annotated[
        float | None,
        option(
            options.FILTER, "--margin", "The margin that gating tune gave with the filter's Q and R.", "M"
        ),
    ] = None
    thinned: Annotated[
        bool, option(options.FILTER, "--thinned", "Only some of the filter's updates were logged.")
    ] = False
    clutter: Annotated[
        list[str] | None,
        option(
            options.FILTER,
            "--clutter-density",
            "For a tracker's log: the false detections in each scan, per unit of volume.",
            "[SENSOR=]D",
        ),
    ] = None


@dataclass(frozen=True)
class Columns:
    """Where a table holds what."""

    nis: Annotated[
        str | None,
        option(
            options.TABLE,
            "--nis",
            "The column of NIS. Columns with usual names, such as nis, need no flag.",
            "COLUMN",
        ),
    ] = None
    residuals: Annotated[
        str | None,
        option(options.TABLE, "--residuals", "The columns of measured minus predicted values.", "A[,B...]"),
    ] = None
    variances: Annotated[
        str | None,
        option(options.TABLE, "--variances", "The columns of the residuals' variances.", "A[,B...]"),
    ] = None
    S: Annotated[
        str | None,
        option(
            options.TABLE,
            "--S",
            "The columns of the residuals' covariance S, row by row: all of it, or its upper triangle.",
            "A[,B...]",
        ),
    ] = None
    sensor: Annotated[
        str | None, option(options.TABLE, "--sensor", "The column that names the sensor.", "COLUMN")
    ] = None
    accepted: Annotated[
        str | None,
        option(options.TABLE, "--accepted", "A column that is 1 where the gate accepted the row.", "COLUMN"),
    ] = None
    rejected: Annotated[
        str | None,
        option(options.TABLE, "--rejected", "A column that is 1 where the gate rejected the row.", "COLUMN"),
    ] = None
    by: Annotated[
        str | None,
        option(
            options.TABLE,
            "--by",
            "A column that tells independent runs apart. They get one verdict together.",
            "COLUMN",
        ),
    ] = None
    topic: options.Topic = None


@dataclass(frozen=True)
class Judging:
    """What the log must meet."""

    alpha: Annotated[
        float | None,
        option(
            options.VERDICT,
            "--alpha",
            "How often a correct filter may fail. By default it is 0.05, or 0.001 against a baseline.",
            "P",
        ),
    ] = None
    tolerance: Annotated[
        float | None,
        option(
            options.VERDICT,
            "--tolerance",
            "Accept errors within this factor. By default it is 1, or 1.1 against a baseline.",
            "FACTOR",
        ),
    ] = None
    fail_on: Annotated[
        str,
        option(
            options.VERDICT,
            "--fail-on",
            "What sets the exit code: inconsistent for the verdict, or fault for a flight's health.",
            "WHAT",
        ),
    ] = "inconsistent"


@dataclass(frozen=True)
class Truth:
    """What estimates are compared with."""

    reference: Annotated[
        Path | None,
        option(
            options.REFERENCE,
            "--reference",
            "True poses. The logs are then estimates, such as TUM files.",
            "FILE",
        ),
    ] = None
    reference_topic: Annotated[
        str | None, option(options.REFERENCE, "--reference-topic", "The reference's topic or sheet.", "NAME")
    ] = None
    reference_time_unit: Annotated[
        str | None,
        option(
            options.REFERENCE,
            "--reference-time-unit",
            "The unit of its times, if not that of the estimates.",
            "UNIT",
        ),
    ] = None
    align: options.Align = None
    stamps: Annotated[
        Path | None,
        option(options.REFERENCE, "--times", "A time for each pose, for files that have none.", "FILE"),
    ] = None

    def require_reference(self) -> None:
        if self.reference is None and (self.reference_topic or self.align or self.stamps):
            raise GatingError("--reference-topic, --align and --times need --reference FILE.")


def reading_of(maker: Maker, table: Columns, times: options.Times) -> dict[str, Any]:
    """The arguments of `read_innovations`."""
    single = {key: getattr(table, key) for key in ("nis", "sensor", "accepted", "rejected")}
    lists = {"residuals": table.residuals, "variances": table.variances, "S": table.S}
    columns: dict[str, Any] = {
        key: own for key, own in (single | {"time": times.time, "run": table.by}).items() if own
    }
    columns |= {key: [name.strip() for name in names.split(",")] for key, names in lists.items() if names}
    return {
        "dof": _dof(maker.dof or []),
        "gate": _gate(maker.gate, maker.gate_nis, maker.gate_sigmas),
        "columns": columns,
        "topic": table.topic,
        "clutter_density": _densities(maker.clutter or []),
        "time_unit": times.time_unit,
        "date_order": times.date_order,
        "thinned": maker.thinned,
    }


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
