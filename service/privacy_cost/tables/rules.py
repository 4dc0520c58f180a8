"""Which of an aggregation's options go together."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

from ..definitions.controls import MAX_CONTROLS, MAX_LINEAR_CONTROLS
from ..definitions.messages import Message
from ..definitions.metrics import AUC, EQUALIZED_ODDS, LOSSES, MAX_MODELS, Metric, rate_names
from ..definitions.proxies import MAX_PROXY_GROUPS
from ..definitions.support import Feature, features_among, first_conflict
from ..readers.columns import folded
from ..readers.errors import TableError

if TYPE_CHECKING:
    from .aggregation import Aggregation

Rules = Iterator[tuple[object, str | Message]]
"""Whether each rule is broken, and what to say then."""


def check_options(given: "Aggregation") -> None:
    for rules in (_key_rules, _option_rules, _control_rules, _model_rules, _outcome_rules):
        for broken, cause in rules(given):
            if broken:
                raise TableError(cause)


def features_of(aggregation: "Aggregation") -> set[Feature]:
    return features_among(
        {
            Feature.PROXY: aggregation.proxy or aggregation.ask_chance,
            Feature.REAL_VALUES: aggregation.is_loss,
            Feature.WEIGHTS: aggregation.weight,
            Feature.PERSONS: aggregation.person,
            Feature.EQUALIZED_ODDS: aggregation.metric == EQUALIZED_ODDS,
            Feature.F1: aggregation.metric == "f1",
            Feature.EACH_SEGMENT: aggregation.by,
            Feature.ADJUSTMENT: aggregation.adjust_for,
            Feature.CONTROLS: aggregation.control,
            Feature.MONITOR: aggregation.period,
            Feature.SCORES: aggregation.is_score,
            Feature.MODELS: aggregation.models,
        }
    )


def _key_rules(given: "Aggregation") -> Rules:
    keys = (*given.groups, *given.segments)
    once = len(set(given.groups)) == len(given.groups) > 0 and not (given.patterns and len(given.groups) > 1)
    yield (
        not once and (given.group is not None or given.patterns),
        "Give `group` once for each attribute, and only once with `patterns=True`.",
    )
    yield (
        given.proxy and not 2 <= len(set(given.proxy_columns)) == len(given.proxy) <= MAX_PROXY_GROUPS,
        Message(
            "Give `proxy` GROUP=COLUMN for each of 2 to {limit} groups, each with a column of its own.",
            limit=MAX_PROXY_GROUPS,
        ),
    )
    if conflict := first_conflict(features_of(given)):
        yield True, conflict.message
    yield len(set(keys)) < len(keys), "A column can be a group or a segment, and only once."
    for column, _ in given.bands:
        yield (
            column not in keys,
            Message("`bands` is for a group or a segment, and {column!r} is neither.", column=column),
        )
    yield given.period in keys, "A column can't be both the `period` and a group or a segment."
    yield given.missing_proxy and not given.proxy, "`missing_proxy=True` goes with `proxy`."
    randomized = given.keyed_by != "true_group" if given.randomized is None else given.randomized
    for column, _ in given.where:
        yield (
            folded(column) in map(folded, given.groups) and (randomized or given.proxy),
            Message(
                "`where` can't be used on {column!r}, which holds reports: the correction needs all of them. To "
                "leave a group out of the verdict, give `exclude`. If the column holds true groups, say so with "
                "`keyed_by=true_group`.",
                column=column,
            ),
        )


def _option_rules(given: "Aggregation") -> Rules:
    positive = given.values_of("positive")
    finite = isinstance(given.threshold, int | float) and math.isfinite(given.threshold)
    yield not (finite or given.threshold in (None, "median")), "`threshold` must be a finite number, or median."
    yield given.below and given.threshold is None, "`below=True` goes with `threshold`."
    yield (
        given.count and given.person,
        "`count` and `person` can't be combined: a row is many people, or part of one.",
    )
    yield given.count and given.count == given.weight, "A column is either `count` or `weight`."
    yield (
        set(positive) & set(given.values_of("negative")) or (given.negative and not positive),
        "`negative` goes with `positive`, and lists other values.",
    )
    scored = given.threshold is not None
    yield (
        given.period and given.threshold == "median",
        "The median moves as periods are added, which would change the past. Give `threshold` a number.",
    )
    yield given.is_score and scored, "An audit of scores takes the scores themselves, and not one `threshold`."
    yield (
        given.cuts and not (given.is_score and all(map(math.isfinite, given.cuts))),
        "Cuts are finite, and for scores.",
    )


def _control_rules(given: "Aggregation") -> Rules:
    controls = given.values_of("control")
    yield given.linear and not controls, "`linear=True` goes with `control`."
    yield given.log and not given.value, "`log=True` goes with `value`."
    yield controls and given.is_tallied, "`control` needs each person's outcome, and not `events` or `rate`."
    yield (
        len(controls) > (MAX_LINEAR_CONTROLS if given.linear else MAX_CONTROLS),
        Message(
            "Give `control` at most {most} times, or {linear} with `linear=True`.",
            most=MAX_CONTROLS,
            linear=MAX_LINEAR_CONTROLS,
        ),
    )
    others = [*given.groups, *given.segments, *given.outcome_columns, given.count]
    for at, column in enumerate(controls):
        yield (
            folded(column) in (folded(one) for one in (*others, *controls[:at]) if one),
            Message(
                "Column {column!r} is a `control`, so it can't be given again, or as anything else.", column=column
            ),
        )


def _model_rules(given: "Aggregation") -> Rules:
    models = given.values_of("models")
    yield given.baseline and given.baseline not in models, "`baseline` goes with several of `prediction`."
    if not models:
        return
    yield given.prediction or given.is_tallied, "Several models need a `prediction` column each, and no other outcome."
    yield given.threshold == "median", "For several models, give `threshold` a number."
    yield (
        len(models) - bool(given.baseline) > MAX_MODELS,
        Message("Give `prediction` at most {most} times, and perhaps a `baseline`.", most=MAX_MODELS),
    )
    others = [*map(folded, filter(None, (*given.groups, given.label, given.count)))]
    for column in models:
        template = "Column {column!r} is a `prediction`, so it can't be given again, or as anything else."
        yield folded(column) in others, Message(template, column=column)
        others.append(folded(column))


def _outcome_rules(given: "Aggregation") -> Rules:
    scored, positive = given.threshold is not None, given.values_of("positive")
    others = given.metric or given.label or given.prediction or scored or positive
    if given.is_tallied:
        yield given.events and given.rate, "Give `events` or `rate`, not both."
        yield given.count is None, "`events` and `rate` need `count`, the column of how many people each row is about."
        yield (
            given.count in (given.events, given.rate),
            "`count` is everyone in the row, so it needs a column of its own.",
        )
        yield (
            given.value or given.label or given.prediction or scored or positive,
            "`events` or `rate` is the outcome itself; drop `value`, `label`, `prediction` and their options.",
        )
        yield (
            rate_names(given.metric or "selection_rate") != ("selection_rate",),
            "`events` or `rate` is the metric itself; drop `metric`. For a table of tp, fp, fn and tn, name no column.",
        )
        return
    if given.value is not None:
        yield others, "`value` is the metric itself; drop `metric`, `label`, `prediction` and their options."
        return
    yield (
        not (given.prediction or given.models) or given.metric is None,
        "Give `prediction` and `metric` for a classifier, `value` for a loss, or `events` with `count`.",
    )
    known = (*get_args(Metric), *LOSSES, AUC)
    yield (
        given.metric not in known,
        Message("Unknown metric '{metric}'. Choose one of {known}.", metric=given.metric, known=", ".join(known)),
    )
    rates = rate_names(given.metric or "")
    yield (
        given.label is None and rates != ("selection_rate",),
        Message("{metric} needs the true outcome; give its column as `label`.", metric=given.metric),
    )
    yield given.label and given.label == given.prediction, "`label` and `prediction` name the same column."
    yield (
        given.is_loss and (scored or positive),
        Message("{metric} compares numbers; drop `threshold` and `positive`.", metric=given.metric),
    )
    cause = "`positive` names a class, and with `threshold` the prediction has none. If a low score is the positive one"
    yield (
        scored and positive and rates == ("selection_rate",) and given.label is None,
        cause + ", give `below=True`.",
    )
