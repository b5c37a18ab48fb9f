"""Several results in one report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from gating._base.printing import counted
from gating.presenting.summary import Part, Summary, tally

PAGES = 4  # results that are shown in full
_ORDER = {"fault": 0, "inconsistent": 1, "healthy": 3, "consistent": 3}


def of_many(
    pages: Callable[[], Sequence[Summary]], remarks: Sequence[str] = ()
) -> Callable[[], list[Summary]]:
    """The pages of a command's report on several files or groups."""

    def made() -> list[Summary]:
        first, *rest = with_overview(pages())
        return [replace(first, remarks=remarks), *rest]

    return made


def with_overview(pages: Sequence[Summary]) -> list[Summary]:
    """A table of all, and then the worst few."""
    pages = sorted(pages, key=lambda page: (_ORDER.get(page.status, 2), page.order))
    briefs = [page.row or {"verdict": page.headline} for page in pages]
    columns = list(dict.fromkeys(name for brief in sorted(briefs, key=len, reverse=True) for name in brief))
    rows = [
        [page.name, *(brief.get(name, "") for name in columns)]
        for page, brief in zip(pages, briefs, strict=True)
    ]
    texts = [f"The first {PAGES} are shown in full below."] * (len(pages) > PAGES)
    overview = Part("Overview, the worst first", texts, table=(["name", *columns], rows))
    headline = f"{counted(len(pages), 'result')}: {tally(page.status or 'done' for page in pages)}."
    return [Summary(headline, pages[0].status, [overview]), *pages[:PAGES]]
