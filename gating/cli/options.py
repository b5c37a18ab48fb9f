"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Motions(StrEnum):
    """The motion models that need no more than ``--q``."""

    RANDOM_WALK = "random-walk"
    CONSTANT_VELOCITY = "constant-velocity"
    CONSTANT_ACCELERATION = "constant-acceleration"


Data = Annotated[Path, Argument(metavar="DATA", help="A table of measurements: CSV, TSV or the like.")]
ModelPath = Annotated[Path | None, Option("--model", metavar="FILE", help="A TOML model file.")]
Motion = Annotated[Motions | None, Option("--motion", help="Without --model. By default, constant-velocity.")]
Q = Annotated[
    str | None,
    Option(
        "--q",
        metavar="Q[,Q...]",
        help="Without --model: process noise density (m^2/s^3 at constant velocity).",
    ),
]
Std = Annotated[
    str | None,
    Option("--std", metavar="S[,S...]", help="Without --model: standard deviation of a measured position."),
]
Columns = Annotated[
    str | None,
    Option("--columns", metavar="A[,B...]", help="The measured columns, by name or position from 1."),
]
Lat = Annotated[str | None, Option("--lat", metavar="COLUMN", help="Latitude in degrees.")]
Lon = Annotated[str | None, Option("--lon", metavar="COLUMN", help="Longitude in degrees.")]
Time = Annotated[str | None, Option("--time", metavar="COLUMN", help="Time, as dates or numbers.")]
TimeUnit = Annotated[
    str | None, Option("--time-unit", metavar="UNIT", help="Of numeric times: s, ms, us, ns, min, h or d.")
]
DateOrder = Annotated[str | None, Option("--date-order", metavar="dmy|mdy", help="How to read 01/02/2024.")]
Gate = Annotated[
    float | None,
    Option("--gate", metavar="P", help="The share of good measurements to accept, such as 0.99."),
]
Out = Annotated[Path | None, Option("--out", metavar="FILE", help="Write the estimates to this CSV file.")]
Force = Annotated[bool, Option("--force", help="Let an output replace an existing file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
BirthSpeed = Annotated[
    float | None,
    Option("--birth-speed", metavar="V", help="Standard deviation of a new track's velocity on each axis."),
]
Report = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Write a report, with pictures.")
]
SkipHeld = Annotated[bool, Option("--skip-held", help="Leave out a reading that repeats the one before.")]
