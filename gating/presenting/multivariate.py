"""What a report says of Mahalanobis distances."""

from __future__ import annotations

from gating._base.printing import counted
from gating.mahalanobis.listing import Listing
from gating.mahalanobis.t2 import Chart
from gating.presenting.summary import Part, Summary, picture

_ROWS = 200  # rows shown of a table


def of_outliers(listing: Listing) -> Summary:
    fit = listing.fit
    texts = [listing.sentence(), *listing.notes, *fit.notes]
    parts = [Part("Distances", texts, picture("multivariate.distances", fit, listing.probability))]
    parts += [Part("Outliers, the worst first", table=listing.table(_ROWS))] if listing.rows else []
    method = (
        f"Mahalanobis distance from a mean and a covariance fitted by {fit.method}. Thresholds: {fit.law}."
    )
    return Summary(
        f"{counted(len(listing.rows), 'outlier')} in {counted(fit.count, 'row')}.", "", parts, [method]
    )


def of_chart(chart: Chart) -> Summary:
    part = Part(
        "T²", picture=picture("multivariate.t2", chart), table=chart._table(_ROWS) if chart.alarms else None
    )
    method = "T² is the squared Mahalanobis distance from the reference mean. Its limit is exact for Gaussian data."
    return Summary(chart._title(), "inconsistent" if chart.alarms else "consistent", [part], [method])
