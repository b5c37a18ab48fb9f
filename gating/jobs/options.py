"""The options that several commands share. A dataclass is a group, which a command takes as one argument."""

import shlex
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gating.errors import GatingError


class Motions(StrEnum):
    """The motion models that need no more than ``--q``."""

    RANDOM_WALK = "random-walk"
    CONSTANT_VELOCITY = "constant-velocity"
    CONSTANT_ACCELERATION = "constant-acceleration"


class Methods(StrEnum):
    """How the filter handles what is not linear."""

    EXTENDED = "extended"
    UNSCENTED = "unscented"


class Freedom(StrEnum):
    """How much of a covariance is fitted."""

    FIXED = "fixed"
    SCALE = "scale"
    DIAGONAL = "diagonal"
    FULL = "full"


# The headings of the help pages, in their order.
HEADINGS = (
    MODEL := "The filter",
    FILTER := "The filter that made the log",
    VERDICT := "The verdict",
    PROGRAM := "Tuning a program of your own",
    FIT := "What to fit",
    TRACKS := "Tracking many targets",
    OUTLIERS := "What counts as an outlier",
    SCENE := "What to simulate",
    STUDY := "Monte Carlo studies",
    TABLE := "Reading the data",
    REFERENCE := "Comparing with true states",
    CORES := "Sharing out many files, groups or runs",
    OUTPUT := "Output",
)


def option(heading: str, flag: str, text: str, metavar: str | None = None) -> Any:
    """A flag, with its help, the heading above that, and what stands for its value there."""
    return Option(flag, help=text, metavar=metavar, rich_help_panel=heading)


Data = Annotated[
    list[Path],
    Argument(
        metavar="DATA...",
        help="One or more files of measurements, such as CSV, xlsx, Parquet, GPX, NMEA or a ROS bag. "
        "Give - for standard input.",
    ),
]
Topic = Annotated[
    str | None,
    option(TABLE, "--topic", "The topic of a bag or the sheet of a workbook, if several would do.", "NAME"),
]
Out = Annotated[Path | None, option(OUTPUT, "--out", "Write the estimates to this CSV file.", "FILE")]
SkipHeld = Annotated[bool, option(TABLE, "--skip-held", "Leave out a reading that repeats the one before.")]
ModelOut = Annotated[Path | None, option(OUTPUT, "--out", "Write the fitted model file.", "FILE")]
Holdout = Annotated[
    float | None,
    option(
        FIT,
        "--holdout",
        "Keep this last share of the log out of the fit, as in 0.3, and judge the fit on it.",
        "SHARE",
    ),
]
Align = Annotated[
    str | None,
    option(
        REFERENCE,
        "--align",
        "Fit the reference's clock, and its frame by shift, yaw or rigid. With none, it is taken as it is.",
        "KIND[,KIND]",
    ),
]
BirthSpeed = Annotated[
    float | None,
    option(
        TRACKS,
        "--birth-speed",
        "How fast a new target may be: the standard deviation of its velocity on each axis.",
        "V",
    ),
]
Cutoff = Annotated[
    float | None,
    option(
        TRACKS,
        "--cutoff",
        "With --reference: the distance at which a track misses its target. By default, four errors of a detection.",
        "C",
    ),
]
Near = Annotated[
    bool | None,
    option(
        TRACKS,
        "--near/--everywhere",
        "With --reference: score only the tracks within two cut-offs of a target, since a scene may hold others.",
    ),
]
ConfirmWithin = Annotated[
    float | None,
    option(
        TRACKS,
        "--confirm-within",
        "Confirm a track on 3 detections in this time, instead of 3 in 5 scans.",
        "SECONDS",
    ),
]
MaxCoast = Annotated[
    float | None,
    option(
        TRACKS,
        "--max-coast",
        "End a track that is unseen for this time, instead of after 5 misses.",
        "SECONDS",
    ),
]


@dataclass(frozen=True)
class Inputs:
    """The table, its measured columns, and the model and gate to run on them."""

    data: Data
    model: Annotated[
        Path | None,
        option(
            MODEL,
            "--model",
            "A TOML model file, such as tune writes. It takes the place of --motion, --q and --std.",
            "FILE",
        ),
    ] = None
    motion: Annotated[
        Motions | None,
        option(
            MODEL,
            "--motion",
            "How the target moves: constant-velocity (the default), random-walk or constant-acceleration.",
            "KIND",
        ),
    ] = None
    q: Annotated[
        str | None,
        option(
            MODEL,
            "--q",
            "The process noise density, for all axes or for each. At constant velocity it is in m^2/s^3.",
            "Q[,Q...]",
        ),
    ] = None
    std: Annotated[
        str | None,
        option(
            MODEL,
            "--std",
            "The standard deviation of a measured position, for all axes or for each.",
            "S[,S...]",
        ),
    ] = None
    gate: Annotated[
        float | None,
        option(
            MODEL,
            "--gate",
            "Reject far-off measurements, and accept this share of good ones, as in 0.99.",
            "P",
        ),
    ] = None
    columns: Annotated[
        str | None,
        option(
            TABLE,
            "--columns",
            "The measured columns, by name or by position from 1. Usual names, such as x and y, need "
            "no flag.",
            "A[,B...]",
        ),
    ] = None
    topic: Topic = None
    lat: Annotated[str | None, option(TABLE, "--lat", "The column of latitude, in degrees.", "COLUMN")] = None
    lon: Annotated[str | None, option(TABLE, "--lon", "The column of longitude, in degrees.", "COLUMN")] = (
        None
    )
    method: Annotated[
        Methods | None,
        option(
            MODEL,
            "--method",
            "The filter for a nonlinear model: extended or unscented. By default it is the model "
            "file's, or extended.",
            "NAME",
        ),
    ] = None
    references: Annotated[
        list[Path] | None,
        option(
            REFERENCE,
            "--reference",
            "A table of true states, such as RTK fixes, to compare the estimates with. For scans it has a "
            "target column, and tune takes one for each file of DATA.",
            "FILE",
        ),
    ] = None
    reference_columns: Annotated[
        str | None,
        option(
            REFERENCE,
            "--reference-columns",
            "The reference's columns, as in time=stamp,x=E,y=N.",
            "NAME=COLUMN,...",
        ),
    ] = None
    reference_topic: Annotated[
        str | None, option(REFERENCE, "--reference-topic", "The reference's topic or sheet.", "NAME")
    ] = None
    reference_epoch: Annotated[
        str | None,
        option(REFERENCE, "--reference-epoch", "The date at which the reference's times are 0.", "DATE"),
    ] = None
    align: Align = None

    @property
    def reference(self) -> Path | None:
        if self.references and self.references[1:]:
            raise GatingError("give --reference once. Only gating tune on scans takes one for each scene.")
        return self.references[0] if self.references else None

    @property
    def files(self) -> list[Path]:
        """Those that are read, and that no output may replace."""
        return [path for path in (*self.data, self.model, *(self.references or ())) if path is not None]

    @property
    def spelled(self) -> str:
        """The data's files, as on a command line."""
        return shlex.join(map(str, self.data))


@dataclass(frozen=True)
class OptionalInputs(Inputs):
    """A program may know its own data."""

    data: Data = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", self.data or [])


@dataclass(frozen=True)
class Shipped:
    """A program to tune."""

    run: Annotated[
        str | None,
        option(
            PROGRAM,
            "--run",
            "Its command. {NAME} stands for a parameter, {log} for each DATA file, {config} for the filled template, "
            "and {out} for the log that it writes.",
            "COMMAND",
        ),
    ] = None
    param: Annotated[
        list[str] | None,
        option(
            PROGRAM,
            "--param",
            "A parameter's start, and any bounds. It may be repeated.",
            "NAME=START[,LOW,HIGH]",
        ),
    ] = None
    template: Annotated[
        Path | None,
        option(
            PROGRAM,
            "--template",
            "Its configuration, with {NAME} for each value. --out gets it filled in.",
            "FILE",
        ),
    ] = None
    max_runs: Annotated[int | None, option(PROGRAM, "--max-runs", "Stop after this many runs.", "N")] = None
    timeout: Annotated[
        float | None, option(PROGRAM, "--timeout", "Count a run as hung after this time.", "SECONDS")
    ] = None
    resume: Annotated[
        Path | None,
        option(
            PROGRAM, "--resume", "Keep each finished run in this folder, and reuse those there.", "FOLDER"
        ),
    ] = None


@dataclass(frozen=True)
class Times:
    """How to read time. The fields are keys of the model file's ``[data]``."""

    time: Annotated[
        str | None,
        option(
            TABLE,
            "--time",
            "The column of time, as dates or numbers. Usual names, such as t, need no flag.",
            "COLUMN",
        ),
    ] = None
    time_unit: Annotated[
        str | None,
        option(TABLE, "--time-unit", "The unit of numeric times: s, ms, us, ns, min, h or d.", "UNIT"),
    ] = None
    date_order: Annotated[
        str | None,
        option(TABLE, "--date-order", "Whether 01/02/2024 has the day or the month first.", "dmy|mdy"),
    ] = None


@dataclass(frozen=True)
class Fitting:
    """What a fit may change."""

    fit_q: Annotated[
        Freedom,
        option(
            FIT,
            "--fit-q",
            "What may change in the process noise Q: fixed (nothing), scale (one factor), diagonal "
            "(each variance) or full (correlations too).",
            "MODE",
        ),
    ] = Freedom.SCALE
    fit_r: Annotated[
        list[str] | None,
        option(
            FIT,
            "--fit-r",
            "The same for the measurement noise R, of all sensors or of one. It may be repeated.",
            "[SENSOR=]MODE",
        ),
    ] = None
    free: Annotated[
        list[str] | None,
        option(
            FIT,
            "--free",
            "Fit this too: delay, offset, scale, wander, mount, sign, outliers, jitter, dwell or share. Name one "
            "sensor as in 'delay[gps]'. It may be repeated.",
            "NAME",
        ),
    ] = None
    bound: Annotated[
        list[str] | None,
        option(
            FIT,
            "--bound",
            "Hold a parameter within limits, as in 'delay[gps]=0,0.5'. Either limit may be empty. It "
            "may be repeated.",
            "NAME=LOW,HIGH",
        ),
    ] = None
    robust: Annotated[
        bool, option(FIT, "--robust/--no-robust", "Allow for outliers, or take all noise as Gaussian.")
    ] = True
    white: Annotated[
        bool,
        option(
            FIT,
            "--white",
            "The sensors' errors are white, as in a simulation, so R may fall to their scatter.",
        ),
    ] = False
    max_time: Annotated[
        float | None,
        option(
            FIT,
            "--max-time",
            "Stop a fit after this time, or at Ctrl-C, with its best result so far.",
            "SECONDS",
        ),
    ] = None


@dataclass(frozen=True)
class Life:
    """How tracks begin and end. The fields are keys of the model file's ``[tracker]``."""

    birth_speed: BirthSpeed = None
    confirm_within: ConfirmWithin = None
    max_coast: MaxCoast = None


@dataclass(frozen=True)
class Scoring:
    """How tracks are scored against labelled targets."""

    cutoff: Cutoff = None
    near: Near = None


@dataclass(frozen=True)
class Baseline:
    """A stored result that this one must be no worse than."""

    baseline: Annotated[
        Path | None,
        option(VERDICT, "--baseline", "Fail only if the result is worse than this baseline.", "FILE"),
    ] = None
    update: Annotated[
        bool, option(VERDICT, "--update-baseline", "Write the --baseline file from this run.")
    ] = False

    def require_file(self) -> None:
        if self.update and self.baseline is None:
            raise GatingError("--update-baseline needs --baseline FILE.")


@dataclass(frozen=True)
class Output:
    """The forms that every command can give its result."""

    report: Annotated[
        Path | None,
        option(OUTPUT, "--report", "Write a report with pictures, as one HTML file.", "FILE.html"),
    ] = None
    force: Annotated[bool, option(OUTPUT, "--force", "Let an output replace an existing file.")] = False
    as_json: Annotated[bool, option(OUTPUT, "--json", "Print the result as JSON.")] = False
    verbose: Annotated[bool, option(OUTPUT, "--verbose", "Print every finding, table and note.")] = False
