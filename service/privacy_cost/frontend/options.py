"""Every option, once. The command spells one `--max-gap`, and Python `max_gap`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

MECHANISMS = ("none", "randomized_response", "unary_encoding", "subset_selection", "central")
EVERY_GROUP = ""
"""The key of an entry that is given without one."""


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    """A message's template, so that it names other options in each front end's own terms."""
    kind: Any = str
    """`dict` stands for entries such as GROUP=RATE, whose values are of `entry`, or lists of those if it repeats."""
    metavar: str | None = None
    repeats: bool = False
    choices: Sequence[str] | None = None
    entry: Any = str
    singular: str | None = None
    """The flag's name, where it gives one entry of a plural field."""
    has_default_entry: bool = False
    """Whether a value with no key stands for `EVERY_GROUP`."""

    @property
    def flag(self) -> str:
        return "--" + (self.singular or self.name).replace("_", "-")

    @property
    def annotation(self) -> str:
        """The type of its Python keyword. A column or a value of a data frame need not be text."""
        if self.choices:
            return f"Literal[{', '.join(map(repr, self.choices))}]"
        if self.kind is dict:
            return f"Mapping[Any, {'float' if self.entry is float else 'Any'}]" + " | float" * self.has_default_entry
        if self.kind is threshold:
            return "float | Literal['median']"
        one = "Hashable" if self.metavar in ("COLUMN", "VALUE", "CODE", "GROUP") else self.kind.__name__
        one = "str | PathLike[str] | Mapping[str, Any] | BaseModel" if self.name == "mechanism" else one
        return f"{one} | Iterable[{one}]" if self.repeats else one


def threshold(text: str) -> float | str:
    return "median" if text.lower() == "median" else float(text)


def _column(name: str, purpose: str, repeats: bool = False) -> Option:
    return Option(name, purpose, metavar="COLUMN", repeats=repeats)


def _values(name: str, purpose: str, metavar: str = "VALUE") -> Option:
    return Option(name, purpose, metavar=metavar, repeats=True)


COLUMNS = (
    _column("group", "the attribute; repeat it for intersections", repeats=True),
    Option(
        "keyed_by", "whether that column is complete and true, or as reported", choices=("true_group", "reported_group")
    ),
    Option("metric", "such as selection_rate or equalized_odds; an audit takes several", repeats=True),
    _column("label", "the true outcome"),
    _column("prediction", "the model's decision, or its score with `threshold`"),
    Option("threshold", "a score of at least this is positive; or median, for one above that", threshold, "NUMBER"),
    Option("below", "with `threshold`: a score under it is the positive one", bool),
    _values("positive", "the positive class, unless it is 1, yes or true"),
    _values("negative", "each class that is a no, if there are several"),
    _column("weight", "sample weights"),
    _column("value", "a loss or other real-valued metric"),
    _column("count", "how many people each row stands for"),
    _column("events", "with `count`: how many of the row's people had the outcome"),
    _column("rate", "or what share of them had it, as a fraction or with %"),
    Option("where", "keep only these rows; values of one column are alternatives", dict, "COLUMN=VALUE", True),
    _column("person", "who each row is about; a person's rows count as one unit"),
    Option("bands", "cut a numeric group or segment column at these bounds", dict, "COLUMN=40,55"),
    _values("missing_outcome", "leave out the rows with this label, prediction or value; '' for an empty cell"),
    _values("missing", "a group value that means no answer, such as -1", "CODE"),
    _values("keep_group", "a real group that looks like such a code"),
    Option("proxy", "once for each group: the column of a person's chance to be in it", dict, "GROUP=COLUMN"),
    Option("missing_proxy", "count a row whose proxy is unusable as unmatched", bool),
    _column("ask_chance", "the known chance with which each person was asked for their group"),
    Option("patterns", "the group column holds set-valued reports, such as 0110", bool),
)
SEGMENTS = (
    _column("by", "judge each value of this column on its own", repeats=True),
    _column("adjust_for", "compare the groups within each value of this column", repeats=True),
)
CONTROLS = (
    _column("control", "a numeric factor to adjust for, such as a credit score; up to 8", repeats=True),
    Option("linear", "leave out the controls' squares and products; then up to 30", bool),
    Option("log", "with `value`: take logarithms, so that a ratio compares geometric means", bool),
)
MODELS = (
    _column("prediction", "a model's decision, or its score with `threshold`; repeat it for each model", repeats=True),
    Option("baseline", "the model in use, which is no candidate: its column, or its arm", metavar="NAME"),
)
ARM = _column("arm", "for an experiment: which model each row was given")
PERIOD = _column("period", "when each row is from: a date, or a whole number")
DATES = (
    Option(
        "every",
        "add up the dates of `period` or `by` to longer periods; a week starts on Monday",
        choices=("day", "week", "month", "quarter", "year"),
    ),
    Option("date_order", "where the dates leave it open", choices=("dmy", "mdy", "ymd")),
    Option("date_format", "a strptime pattern for any other spelling, such as %Y%m", metavar="PATTERN"),
)
NOISE = Option("noise_deviation", "for a table of noisy counts: the noise's standard deviation", float)
READING = (
    Option("sheet", "for a workbook with several that fit"),
    Option("no_header", "the columns are called 1, 2, 3 and so on", bool),
    Option("encoding", "default: recognised from the file"),
    Option("decimal", ". or , where the numbers leave it open", metavar="MARK", choices=(".", ",")),
)
MECHANISM = (
    Option(
        "mechanism",
        f"{', '.join(MECHANISMS)}, or a JSON file; default randomized_response when a strength is given",
        metavar="TYPE",
    ),
    Option("epsilon", "the privacy guarantee", float),
    Option("gamma", "the chance of each wrong group", float),
    Option("keep_probability", "the chance of the true group", float),
    Option("variant", "for unary encoding", choices=("optimized", "symmetric")),
    Option("subset_size", "for subset selection", int),
    _values("domain", "once for each group that the mechanism could report", "GROUP"),
)
TABLE = (*COLUMNS, *SEGMENTS, *CONTROLS, *READING)

_PEOPLE = (
    Option(
        "reference", "default: the largest group in data, and the first in `rates` or `statistics`", metavar="GROUP"
    ),
    Option(
        "response_rates",
        "the chance to answer: one number for every group, or once for each",
        dict,
        "[GROUP=]RATE",
        entry=float,
        singular="response_rate",
        has_default_entry=True,
    ),
)
_COMPARE_TO = Option("compare_to", "default reference", choices=("reference", "overall"))
_SAMPLE_SIZE = Option("sample_size", "default: the data's own count", int)
_CONFIDENCE = (Option("confidence", "default 0.95", float), Option("simultaneous", "cover all gaps at once", bool))
_TOLERANCE = (
    Option("max_gap", "the tolerance, as a gap: 0.05 is five points", float),
    Option("min_ratio", "the tolerance, as a ratio; 0.8 is the four-fifths rule", float),
)
_SENSITIVITY = (
    Option("max_response_ratio", "how far answering may depend on the outcome", float),
    Option("max_misreport", "the share who may have picked a group at random: 0.02 is 2 in 100", float),
)
_ATTRIBUTES = Option(
    "attributes", "audit this attribute of an intersection alone", metavar="COLUMN", repeats=True, singular="attribute"
)
_GOAL = (
    *_PEOPLE,
    _COMPARE_TO,
    *_CONFIDENCE,
    Option(
        "objective", "default detect_gap, or verdict with a tolerance", choices=("detect_gap", "bound_gap", "verdict")
    ),
    *_TOLERANCE,
    Option("true_gap", "for a verdict: how far the hardest group is below the others; default 0", float),
    Option("true_ratio", "the same as a ratio; default 1", float),
)
_STUDY = (*_GOAL, *_SENSITIVITY, _ATTRIBUTES)
_POWER, _GAP = Option("power", "default 0.8", float), Option("gap", "0.02 is two points", float)
_EPSILON = Option("epsilon", "the local privacy guarantee", float)


@dataclass(frozen=True)
class Question:
    command: str
    purpose: str
    fields: Sequence[Option]
    """The options that are fields of the request."""
    mechanism: Sequence[Option] = MECHANISM
    mechanism_field: str | None = "mechanism"
    table: Sequence[Option] = (*COLUMNS, *READING)
    page: Sequence[Option] = ()
    """The options of a report around the question. A question that is not the report has one only if asked."""

    @property
    def audits(self) -> bool:
        """Whether it undoes a mechanism, where the others plan one."""
        return any(option.name == "combine" for option in self.fields)

    @property
    def options(self) -> dict[str, Option]:
        return {option.name: option for option in (*self.fields, *self.mechanism, *self.table, *self.page)}


_FAMILY = [option for option in MECHANISM if option.name in ("mechanism", "variant", "subset_size")]

_AUDIT = (
    *_PEOPLE,
    replace(_COMPARE_TO, choices=("reference", "overall", "highest")),
    *_CONFIDENCE,
    *_TOLERANCE,
    *_SENSITIVITY,
    Option("only_reference", "judge each group against the reference, and no other pair", bool),
    Option(
        "answering",
        "what the chance to answer may depend on",
        choices=("by_group", "at_random", "by_group_and_outcome"),
    ),
    Option("segments", "for a population that already has segments", choices=("each", "adjust")),
    Option("combine", "merge true groups, after the correction; repeat it for each member", dict, "NAME=GROUP", True),
    _ATTRIBUTES,
    _values("exclude", "show this group, but leave it out of the verdict", "GROUP"),
    Option("exclude_below", "likewise any group with a smaller share: 0.02 is 2 in 100", float),
)
PAGE = (
    Option("title", "the report's title"),
    Option("date", "the date of the audit; default today", metavar="YYYY-MM-DD"),
    Option("data_source", "where the data came from; default the file's name", metavar="TEXT"),
    Option("outcome", "what was measured, in words", metavar="TEXT"),
    Option("notes", "a remark for the reader", metavar="TEXT", repeats=True, singular="note"),
    Option("omit_request", "leave out the counts from which the report can be recomputed", bool),
    Option("rules", "the selection rate against the highest, by New York City's rule", choices=("nyc_ll144",)),
    Option(
        "attribute_names",
        "what to call each `group`; default its column",
        metavar="NAME",
        repeats=True,
        singular="attribute_name",
    ),
    Option("distribution_date", "with `rules`: when the tool was first used", metavar="YYYY-MM-DD"),
    Option("median_score", "the median that `threshold` stood for; default the table's own", float, "NUMBER"),
)


def _without(options: Sequence[Option], *names: str) -> list[Option]:
    return [option for option in options if option.name not in names]


_MONITOR = (
    *_without(_AUDIT, "exclude_below"),
    Option("horizon", "the most periods that there will ever be; default 1000", int),
    Option("same_people", "the same people recur, so judge each period alone", bool),
)
_SCORES = (
    *_without(
        _MONITOR,
        "segments",
        "horizon",
        "same_people",
        "max_gap",
        "min_ratio",
        "max_response_ratio",
        "max_misreport",
        "only_reference",
        "exclude",
    ),
    Option(
        "metrics",
        "at each threshold; default the selection and the two positive rates",
        repeats=True,
        singular="metric",
    ),
    Option(
        "thresholds",
        "a score of at least this is a positive; default many",
        float,
        "NUMBER",
        True,
        singular="threshold",
    ),
    Option("score_bands", "for calibration, a score at which a band starts", float, "NUMBER", True, singular="band"),
)
_HEADING = _without(PAGE, "rules", "attribute_names", "distribution_date", "median_score")
AGGREGATE = Question(
    "aggregate",
    "print a file's population as JSON",
    (Option("central_epsilon", "add noise to every count, with this guarantee; needs `domain`", float),),
    [replace(MECHANISM[-1], help="with `central_epsilon`: once for each group")],
    table=(*TABLE, *MODELS, PERIOD, *DATES, NOISE),
)
PRIVATIZE = Question(
    "privatize",
    "copy a table, with each person's group replaced by a randomized report",
    (),
    table=(
        _column("group", "the attribute to replace; repeat it for intersections", repeats=True),
        _column("person", "who each row is about; a person is randomized once"),
        *(option for option in (*COLUMNS, *READING) if option.name in ("missing", "no_header", "encoding")),
    ),
)
QUESTIONS = {
    "cost": Question("cost", "what privacy costs", (*_PEOPLE, _COMPARE_TO, _SAMPLE_SIZE)),
    "curve": Question(
        "curve",
        "what privacy costs over a range of ε",
        (*_PEOPLE, _COMPARE_TO, _SAMPLE_SIZE, replace(_EPSILON, name="epsilons", singular="epsilon", repeats=True)),
        _FAMILY,
        "family",
    ),
    "audit": Question("audit", "how unfair the model really is", _AUDIT, table=(*TABLE, *DATES, NOISE)),
    "audit_batch": Question("batch", "many audits, from one JSON request", (), (), None, ()),
    "monitor": Question(
        "monitor",
        "watch a model over time",
        _MONITOR,
        table=(*COLUMNS, *SEGMENTS, CONTROLS[-1], PERIOD, *DATES, *READING, NOISE),
        page=_HEADING,
    ),
    "scores": Question(
        "scores",
        "a score's AUC, calibration and thresholds, for each group",
        _SCORES,
        table=(
            *_without(COLUMNS, "metric", "threshold", "below", "value", "person", "events", "rate"),
            *READING,
        ),
        page=_HEADING,
    ),
    "models": Question(
        "models",
        "choose among models, or gate a new one",
        (
            *_without(_AUDIT, "segments"),
            MODELS[1],
            Option("max_widening", "the most by which a gap may exceed the baseline's: 0.01 is one point", float),
            Option("same_people", "for counts whose segments are the models: they are not independent arms", bool),
        ),
        table=(*_without(COLUMNS, "value"), MODELS[0], ARM, *READING, NOISE),
        page=_HEADING,
    ),
    "report": Question(
        "report", "an audit as an HTML report to sign", _AUDIT, table=(*TABLE, *DATES, NOISE), page=PAGE
    ),
    "plan_sample_size": Question(
        "plan sample-size", "the people needed to detect `gap`, or for a verdict", (*_STUDY, _POWER, _GAP)
    ),
    "plan_epsilon": Question(
        "plan epsilon",
        "the smallest ε that can detect `gap`, or keep `min_are`",
        (*_STUDY, _POWER, _GAP, _SAMPLE_SIZE, Option("min_are", "the efficiency that every gap must keep", float)),
        mechanism_field="family",
    ),
    "plan_detectable_gap": Question(
        "plan detectable-gap", "the smallest gap that the sample can detect", (*_STUDY, _POWER, _SAMPLE_SIZE)
    ),
    "plan_power": Question("plan power", "the chance of detecting `gap`", (*_STUDY, _GAP, _SAMPLE_SIZE)),
    "plan_whom_to_ask": Question(
        "plan whom-to-ask",
        "whom to ask for their group, for a `budget` or a goal",
        (
            *(one for one in _GOAL if one is not _COMPARE_TO),
            _POWER,
            _GAP,
            _SAMPLE_SIZE,
            Option("budget", "how many people to ask", int),
        ),
    ),
    "plan_training": Question(
        "plan training",
        "the bound to train a fair model with",
        (
            _PEOPLE[1],
            *_TOLERANCE,
            replace(_SAMPLE_SIZE, help="the rows on which the constraint is judged; default: the data's own count"),
            _CONFIDENCE[0],
            Option("audit_size", "the fresh rows of a later audit that the model must pass", int),
            _POWER,
        ),
    ),
    "compare_mechanisms": Question(
        "compare", "rank the standard mechanisms", (*_PEOPLE, _EPSILON, _SAMPLE_SIZE), (), None
    ),
    "design_mechanism": Question("design", "design the best mechanism", (*_PEOPLE, _EPSILON), (), None),
}
