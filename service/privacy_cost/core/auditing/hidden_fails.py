"""What a pass hides: a segment that fails before adjusting, or a member that fails before merging."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.tally import first_metric
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array
from ..sources.merging import new_names
from .findings import Findings
from .gaps import Gaps
from .pipeline import Pipeline

# Members are compared in pairs, in every row of the tally. Beyond so many comparisons they are not checked.
_MOST_COMPARISONS = 4_000_000


def failing_segments(pipeline: Pipeline, audit: Findings, tolerance: Tolerance) -> Array:
    """For each segment of an adjusted audit, whether it fails alone, corrected for their number."""
    assert audit.adjusted is not None
    first, strata = first_metric(audit.adjusted), {metric: one.weighted for metric, one in audit.adjusted.items()}
    level = pipeline.level(len(strata) * len(audit.segments))
    each = pipeline.audits(strata, first.contrast, level, first.misfit[..., None, :])
    return np.asarray(_failing_pairs(each.values(), tolerance).any(axis=-1))


def failing_members(pipeline: Pipeline, tolerance: Tolerance) -> dict[str, Array]:
    """For each member of a combined group, whether it is in a comparison that fails, corrected for their number."""
    spec, source = pipeline.spec, pipeline.stated_source
    members = new_names(source.groups, spec.attributes, None)
    union_of = dict(zip(members, pipeline.names, strict=True))
    if len(union_of) ** 2 * len(pipeline.tally.keys["report"]) > _MOST_COMPARISONS:
        return {}
    counted = dict(zip(pipeline.groups, pipeline.included, strict=True))
    keeps_reference = spec.only_reference and spec.reference in union_of
    apart = replace(
        spec,
        combine=None,
        exclude=[member for member, union in union_of.items() if not counted[union]],
        exclude_below=0.0,
        reference=spec.reference if keeps_reference else next(one for one in union_of if counted[union_of[one]]),
        only_reference=keeps_reference,
    )
    judged = Pipeline(pipeline.tally, source, apart).findings().judged
    failing, (first, second) = _failing_pairs(judged.values(), tolerance), first_metric(judged).contrast.judged
    failing = np.asarray(failing.any(axis=-2)) if spec.segments == "each" else failing
    unions = [*union_of.values()]
    return {
        member: np.asarray(failing[..., (first == position) | (second == position)].any(axis=-1))
        for position, member in enumerate(union_of)
        if unions.count(unions[position]) > 1
    }


def _failing_pairs(judged: Iterable[Gaps[Any]], tolerance: Tolerance) -> Array:
    return np.asarray(np.any([gaps.fail_excesses(tolerance) > 0 for gaps in judged], axis=0))
