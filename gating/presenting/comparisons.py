"""What is said of two versions of a filter."""

from __future__ import annotations

import math
from collections.abc import Callable

from gating._base.data import as_json
from gating._base.printing import counted, number
from gating._base.time import stamp
from gating.comparing.difference import Difference
from gating.comparing.result import Comparison, Row
from gating.presenting.summary import Part, Shown, Summary, Table, picture, printed

_SHOWN, _PICTURES = 3, 4
_HEADLINES = {
    "better": "the second version does better than the first.",
    "worse": "the second version does worse than the first.",
    "same": "neither version does clearly better.",
    "mixed": "the second version does better in some ways, and worse in others.",
}
_METHOD = (
    "Each version is scored by the log-likelihood of its innovations, which rewards predictions that are sharp and "
    "honest, and by their level, bias, correlation and rejections. On a replay of one recording no change is put down "
    "to chance. Otherwise batches of rows, or whole logs, are compared in pairs by Student's t."
)


def for_the_better(own: Difference) -> str:
    kind, _, component = own.measure.partition(" ")
    what = (
        "the errors' variance over the claimed one" + f", in {component}," * bool(component)
        if kind == "level"
        else own.measure
    )
    return f"{own._place}{what} goes from {number(own.before)} to {number(own.after)}."


def _table(rows: tuple[Row, ...]) -> Table:
    def pair(name: str, shown: Callable[[float], str] = number) -> list[str]:
        pairs = (getattr(own, name) for own in rows)
        return [" to ".join(map(shown, own)) * (not any(map(math.isnan, own))) for own in pairs]

    columns: dict[str, list[str]] = {
        "log": [own.log for own in rows],
        "sensor": [own.sensor for own in rows],
        "log-likelihood a row": pair("log_likelihood", "{:.2f}".format),
        "mean NIS": pair("mean_nis"),
        "RMSE": pair("rmse"),
        "data": ["replay" if own.replay else "fresh" for own in rows],
        "status": [own.status for own in rows],
        "they differ most in": [
            "" if own.start is None else f"{stamp(own.start)} to {stamp(own.end)}" for own in rows
        ],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    return list(columns), list(zip(*columns.values(), strict=True))


def _listed(heading: str, lines: list[str]) -> list[Part]:
    more = Part(
        texts=[f"{counted(len(lines) - _SHOWN, 'more change')} of this kind. --verbose lists all."],
        shown=Shown.BRIEF,
    )
    return [
        *[Part(heading, lines)] * bool(lines),
        *(
            Part(texts=[own], shown=Shown.TERMINAL if k < _SHOWN else Shown.VERBOSE, lead=f"{heading}: ")
            for k, own in enumerate(lines)
        ),
        *[more] * (len(lines) > _SHOWN),
    ]


def summarise(found: Comparison) -> Summary:
    worse, better = [own._sentence() for own in found.worse], [*map(for_the_better, found.better)]
    drawn = sorted((own for own in found.rows if own._gains), key=lambda own: -abs(own._gains[1].mean()))
    text = "The line rises where the second version predicts better, and falls where it predicts worse."
    parts = [
        *_listed("Worse", worse),
        *_listed("Better", better),
        *[Part("Log by log", picture=picture("comparisons.by_log", found))] * (len(found.rows) > 1),
        printed(""),
        Part("Logs and sensors", table=_table(found.rows), shown=Shown.ALWAYS),
        *(
            Part(f"Where they part: {own.log} {own.sensor}", [text], picture("comparisons.over_time", own))
            for own in drawn[:_PICTURES]
        ),
    ]
    return Summary(
        _HEADLINES[found.status],
        found.status,
        parts,
        [_METHOD],
        (worse or better)[:1],
        notes=found.notes,
        labelled=True,
        data=lambda: {"summary": _HEADLINES[found.status], **as_json(found)},
        exit_code=int(bool(worse)),
    )
