"""What an audit can combine. The core, the table readers and the manual all go by this one table."""

from collections.abc import Collection, Mapping
from enum import Enum
from typing import NamedTuple

from .messages import Message


class Feature(Enum):
    """Each value is the feature's name in a sentence."""

    PROXY = "a proxy or unequal chances of being asked"
    NOISY_COUNTS = "noisy counts"
    REAL_VALUES = "a real-valued metric"
    WEIGHTS = "sample weights"
    PERSONS = "several rows for a person"
    EQUALIZED_ODDS = "equalized odds"
    SEVERAL_METRICS = "several metrics at once"
    F1 = "the F1 score"
    EACH_SEGMENT = "an audit of each segment"
    ADJUSTMENT = "adjusted gaps"
    CONTROLS = "numeric controls"
    MONITOR = "a monitor"
    SCORES = "an audit of scores"
    MODELS = "several models on the same people"
    PAIRING = "a baseline on the same people"
    RESPONSE_RATIO = "`max_response_ratio`"
    EXCLUDE_BELOW = "`exclude_below`"


class Conflict(NamedTuple):
    """`feature` goes with none of `others`."""

    feature: Feature
    others: tuple[Feature, ...]
    code: str
    advice: str

    @property
    def message(self) -> Message:
        others = " or ".join(other.value for other in self.others)
        return Message(f"It is not possible to combine {self.feature.value} with {others}. {self.advice}")


_NOT_COUNTS = (Feature.REAL_VALUES, Feature.WEIGHTS, Feature.PERSONS)
_SEGMENTS = (Feature.EACH_SEGMENT, Feature.ADJUSTMENT)

CONFLICTS = (
    Conflict(
        Feature.EXCLUDE_BELOW,
        (Feature.MONITOR,),
        "conflicting_fields",
        "A share changes over time, so name the groups in `exclude`.",
    ),
    Conflict(Feature.RESPONSE_RATIO, (Feature.REAL_VALUES,), "not_binary", "It is defined for 0/1 metrics. Remove it."),
    Conflict(Feature.RESPONSE_RATIO, (Feature.ADJUSTMENT,), "conflicting_fields", "Remove it, or audit each segment."),
    Conflict(Feature.PROXY, (Feature.RESPONSE_RATIO,), "not_with_proxies", "Remove one of the two."),
    Conflict(
        Feature.NOISY_COUNTS,
        (Feature.PROXY, Feature.SCORES),
        "not_with_noisy_counts",
        "Remove one of the two.",
    ),
    Conflict(Feature.PROXY, (Feature.PERSONS,), "not_binary", "That needs one row a person."),
    Conflict(Feature.NOISY_COUNTS, _NOT_COUNTS, "not_counts", "The noise protects a person who adds one to one count."),
    Conflict(
        Feature.SEVERAL_METRICS,
        (Feature.NOISY_COUNTS, Feature.WEIGHTS, Feature.PERSONS, Feature.CONTROLS),
        "conflicting_fields",
        "Take them one at a time.",
    ),
    Conflict(
        Feature.F1,
        (Feature.PROXY, Feature.NOISY_COUNTS, Feature.WEIGHTS, Feature.PERSONS),
        "conflicting_fields",
        "It counts a true positive twice, so audit precision and recall instead.",
    ),
    Conflict(
        Feature.SCORES,
        (Feature.REAL_VALUES, Feature.PERSONS, *_SEGMENTS, Feature.MONITOR),
        "conflicting_fields",
        "Remove one of the two.",
    ),
    Conflict(
        Feature.CONTROLS,
        (Feature.NOISY_COUNTS, Feature.RESPONSE_RATIO, Feature.MONITOR, Feature.SCORES),
        "conflicting_fields",
        "Remove one of the two.",
    ),
    Conflict(Feature.CONTROLS, (Feature.EQUALIZED_ODDS, Feature.F1), "conflicting_fields", "Take one rate at a time."),
    Conflict(
        Feature.MODELS,
        (Feature.NOISY_COUNTS, *_NOT_COUNTS, *_SEGMENTS, Feature.CONTROLS, Feature.MONITOR, Feature.SCORES),
        "conflicting_fields",
        "Give one `prediction`.",
    ),
)


def features_among(flags: Mapping[Feature, object]) -> set[Feature]:
    return {feature for feature, present in flags.items() if present}


def first_conflict(features: Collection[Feature]) -> Conflict | None:
    """The first rule that these features break, with just the one other feature that breaks it."""
    for conflict in CONFLICTS:
        others = [other for other in conflict.others if other in features]
        if conflict.feature in features and others:
            return conflict._replace(others=(others[0],))
    return None
