"""What is said of an improved model."""

from __future__ import annotations

from dataclasses import replace

from gating._base.data import as_json
from gating._base.notes import About, about
from gating._base.printing import counted, listed, percent
from gating.fitting.improving.result import REGIONS, Improvement, inside
from gating.presenting import fits
from gating.presenting.degrees import as_written
from gating.presenting.models import sentences
from gating.presenting.summary import Part, Shown, Summary, Table, picture

_METHOD = (
    "Richer models are tried one part at a time. A part is kept only if, in cross-validation, it predicts "
    "clearly better. The held-out rows take no part in the fit or the choice."
)


def _headline(found: Improvement) -> str:
    if About.STOPPED in map(about, found.warnings):
        return "The search was cut short, so this model is unfinished. Give it more time."
    if not found.added:
        return "No richer model predicts clearly better, so only Q and R are tuned."
    *first, last = found.added
    return f"A better model has {', '.join(first)}{' and ' * bool(first)}{last}."


def _candidates(found: Improvement) -> Table:
    rows = [
        (
            f"{'* ' * own.chosen}{own.name}",
            own.parameters,
            f"{own.score:.3f}",
            *(f"{x:.0%}" for x in own.coverage),
        )
        for own in found.candidates
    ]
    return ["candidate (* chosen)", "fitted", "score", *(f"in {percent(own)}" for own in REGIONS)], rows


def _held_out(found: Improvement) -> list[Part]:
    if (verdict := found.held_out) is None:
        return []
    rows, share = counted(len(verdict._log), "row"), inside(verdict)[REGIONS.index(0.95)]
    text = f"Of {rows}, {share:.0%} lie inside their 95% regions. The model is {verdict.status} there"
    text += "." if verdict.status == "consistent" else f": {verdict._headline}"
    return [
        Part(
            "Held out", [text], picture("improvements.coverage", found), shown=Shown.ALWAYS, lead="Held out: "
        )
    ]


def summarise(found: Improvement) -> Summary:
    judged, rows = (found.after, "fitted") if found.held_out is None else (found.held_out, "held-out")
    left, headline = fits.what_is_left(judged, f"On the {rows} rows"), _headline(found)
    model = [*sentences(as_written(found.model, found._radians), found._given, fits.by_rows(found))]
    model += [f"The angles of {listed([*found._radians])} are in degrees."] * bool(found._radians)
    modes = Part("Modes", ["Each band is the chance of one mode."], picture("switching.modes", found._run))
    parts = [
        *fits.path_of(found),
        *(Part(texts=[own], shown=Shown.TERMINAL, lead="- ") for own in model),
        Part(texts=fits.how_to_use(found), shown=Shown.TERMINAL),
        *fits.tracker_of(found),
        *fits.outliers_of(found),
        *fits.before_of(found),
        *(_held_out(found) or [Part("Before and after", picture=picture("improvements.coverage", found))]),
        *fits.against_truth(found),
        *[modes] * (found._run.modes is not None),
        Part("What was tried", picture=picture("improvements.candidates", found)),
        Part("Candidates", table=_candidates(found), shown=Shown.IN_FULL),
        Part("Parameters", table=fits.parameter_table(found), shown=Shown.IN_FULL),
        *(replace(own, shown=Shown.REPORT) for own in left.parts),
    ]
    more = {name: as_json(getattr(found, name)) for name in ("added", "candidates", "notes")}
    return Summary(
        headline,
        judged.status,
        parts,
        (_METHOD, *left.method),
        [*model, *fits.how_to_use(found)],
        found.warnings,
        found.notes,
        data=lambda: {"summary": found.summary, **fits.data_of(found), **more},
        row={"added": ", ".join(found.added), **left.row},
        order=left.order,
    )
