"""Bins for a continuous score, each named by its lowest score.

Ties within a bin move an AUC by at most a quarter of the part of a group's two classes that one bin holds. So the bins
are cut where every report's positives and negatives count alike, however small the group or lopsided the scores.
"""

from ..aggregation import Aggregation
from .phrases import double, group_keys, sampling_keys

_BINS_PER_CLASS = 600
_MOST_ROWS = 45_000
_FEWEST_BINS = 100


def score_steps(aggregation: Aggregation) -> dict[str, str]:
    """From `pc_classes` to `pc_binned`. Scores that are few enough are kept as they are."""
    groups = ", ".join(group_keys(aggregation))
    cuts = sorted(set(aggregation.cuts))
    cells = ", ".join([*group_keys(aggregation), *sampling_keys(aggregation)])
    size = "h" if aggregation.weight else "n"
    part = f"CAST({size} AS DOUBLE) / SUM({size}) OVER (PARTITION BY {groups}, label_class)"
    classes = "SUM(part) OVER ()"
    room = f"GREATEST({_MOST_ROWS} / reports, {_FEWEST_BINS})"
    before = "(SUM(part) OVER (ORDER BY known_score ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) - part)"
    bins = (
        f"CASE WHEN COUNT(*) OVER () <= {room} THEN CAST(ROW_NUMBER() OVER (ORDER BY known_score) AS BIGINT) ELSE"
        f" CAST(FLOOR(LEAST({_BINS_PER_CLASS}, {room} / {classes}) * {before}) AS BIGINT) END"
    )
    side = " + ".join(f"CASE WHEN known_score >= {double(cut)} THEN 1 ELSE 0 END" for cut in cuts) or "0"
    return {
        "pc_reports": f"SELECT COUNT(*) AS reports FROM (SELECT DISTINCT {cells} FROM pc_classes) AS pc_distinct",
        "pc_parts": f"SELECT score, {part} AS part FROM pc_classes WHERE score IS NOT NULL AND {size} > 0",
        "pc_scores": "SELECT score AS known_score, SUM(part) AS part FROM pc_parts GROUP BY score",
        "pc_ranked": f"SELECT known_score, {bins} AS bin, {side} AS side FROM pc_scores CROSS JOIN pc_reports",
        "pc_bins": "SELECT known_score, MIN(known_score) OVER (PARTITION BY bin, side) AS bin_start FROM pc_ranked",
        "pc_binned": (
            # Rows with no score are left out or invalid. They count nobody, and are put with the lowest.
            "SELECT pc_classes.*, COALESCE(bin_start, MIN(bin_start) OVER (), 0) AS lowest"
            " FROM pc_classes LEFT JOIN pc_bins ON score = known_score"
        ),
    }
