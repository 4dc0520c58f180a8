"""One data set's figures as the rows of its answer."""

from collections.abc import Sequence

from ...core.auditing.figures import AuditFigures, ByMetric, VerdictFigures
from ..problems import Json


def table_rows(groups: Sequence[str], by_metric: ByMetric) -> list[Json]:
    rows = []
    nulls = [None] * len(groups)
    for metric, columns in by_metric.items():
        fields = ("group", "metric", *columns)
        cells = [column or nulls for column in columns.values()]
        rows += [
            dict(zip(fields, row, strict=True)) for row in zip(groups, [metric] * len(groups), *cells, strict=True)
        ]
    return rows


def segment_rows(figures: AuditFigures) -> list[Json] | None:
    if figures.segment_rates is None or figures.segment_gaps is None:
        return None
    return [
        {
            "segment": segment,
            "rates": table_rows(figures.groups, _of_segment(figures.segment_rates, position)),
            "gaps": gap_rows(figures, figures.segment_gaps, position),
            "adjusted_gaps": gap_rows(figures, figures.adjusted_gaps, position),
            "linear_gaps": gap_rows(figures, figures.linear_gaps, position),
            "verdict": figures.verdict and figures.verdict.by_segment[position],
        }
        for position, segment in enumerate(figures.segments)
    ]


def gap_rows(figures: AuditFigures, gaps: ByMetric | None, segment: int | None = None) -> list[Json] | None:
    """None where these gaps are by segment, and no segment is named."""
    if gaps is None or (segment is None and figures.segment_gaps is not None):
        return None
    return table_rows(figures.compared, gaps if segment is None else _of_segment(gaps, segment))


def deciding_fields(figures: AuditFigures, verdict: VerdictFigures) -> Json:
    return {
        "groups": figures.names_of(verdict.lower_first),
        "metric": list(figures.rates)[verdict.metric],
        "segment": None if verdict.segment is None else figures.segments[verdict.segment],
        **verdict.deciding,
    }


def _of_segment(by_metric: ByMetric, position: int) -> ByMetric:
    return {
        metric: {field: column and column[position] for field, column in columns.items()}
        for metric, columns in by_metric.items()
    }
