"""Which options each question takes.

A request's field is an option by itself. Declared here are only those that no request has in the same form.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, create_model

from ..schemas import routes
from ..schemas.audit import Comparing
from ..schemas.fields import AsFlag, Double, Epsilon, Gamma, NonNegative, Probability, ResponseRate, SubsetSize
from ..schemas.mechanisms import Variant
from ..schemas.options import Option, OptionModel, options_of
from ..schemas.report import Heading, ReportRequest
from ..schemas.routes import Route
from ..tables.options import (
    Column,
    ColumnOptions,
    Columns,
    DateOptions,
    FileOptions,
    GroupOptions,
    OutcomeOptions,
    RowOptions,
    SegmentOptions,
)

EVERY_GROUP = ""
"""The key of a response rate that is given without a group."""


def _for_every_group(rates: Any) -> Any:
    return rates if isinstance(rates, dict) else {EVERY_GROUP: rates}


class PredictionOptions(OptionModel):
    section = OutcomeOptions.section

    prediction: Columns = []
    """The model's decision, or its score with `threshold`; to compare models, repeat it."""
    metric: Annotated[list[str], AsFlag("NAME")] = []
    """Such as selection_rate or equalized_odds; an audit takes several."""
    baseline: Annotated[str | None, AsFlag("NAME")] = None
    """The column of the model in use, which the others are paired with."""
    arm: Column = None
    """For an experiment: which model each row was given."""


class MechanismOptions(OptionModel):
    section = "Privacy"

    mechanism: Annotated[Any, AsFlag("TYPE", keyword_type="str | PathLike[str] | Mapping[str, Any] | BaseModel")] = None
    """One of none, randomized_response, unary_encoding, subset_selection and central, or a JSON file. With a strength
    alone it is randomized_response."""
    epsilon: Epsilon | None = None
    """The privacy guarantee."""
    gamma: Gamma | None = None
    """The chance of each wrong group."""
    keep_probability: Probability | None = None
    """The chance of the true group."""
    variant: Variant = None
    subset_size: SubsetSize | None = None
    """For subset selection: the groups in a report."""
    domain: Annotated[list[str], AsFlag("GROUP")] = []
    """Once for each group that the mechanism could report."""


class NoiseOptions(OptionModel):
    section = MechanismOptions.section

    central_epsilon: Double | None = None
    """Add noise to every count, with this guarantee; needs `domain`."""
    noise_deviation: NonNegative | None = None
    """For a table of noisy counts: the noise's standard deviation."""


class Options(ColumnOptions, PredictionOptions, DateOptions, FileOptions, MechanismOptions, NoiseOptions):
    """What a question was given. Its own model adds the fields of its request."""

    section = "The question"

    response_rates: Annotated[
        dict[str, ResponseRate],
        BeforeValidator(_for_every_group),
        AsFlag("[GROUP=]RATE", "response_rate", "Mapping[Any, float] | float"),
    ] = {}
    """The chance to answer: one number for every group, or once for each."""
    attributes: Annotated[list[str], AsFlag("COLUMN", "attribute")] = []
    """Audit this attribute of an intersection alone."""
    score_bands: Annotated[list[Double], AsFlag(name="band")] = []
    """For calibration, a score at which a band starts."""
    sample: Annotated[str | None, AsFlag("FILE")] = None
    """With `control`: some of the table's rows, in which to find the cut-offs that the outcome follows."""
    drop: Columns = []
    """A column to leave out of the copy, such as one that gives the group away."""
    url: str | None = None
    """Ask this service, with any key in PRIVACY_COST_API_KEY. Default: compute here."""

    # Reading a table depends on these fields of the requests, which describe them.
    same_people: bool | None = None
    thresholds: list[float] | None = None
    max_response_ratio: float | None = None
    rules: str | None = None

    def was_given(self, name: str) -> bool:
        return name in self.model_fields_set

    def values_of(self, names: Collection[str]) -> dict[str, Any]:
        """Of those that were given, in the order of the names."""
        return {name: getattr(self, name) for name in names if self.was_given(name)}

    @property
    def names_a_mechanism(self) -> bool:
        return bool(self.values_of(MECHANISM))

    @property
    def names_columns(self) -> bool:
        return bool(self.group or self.proxy or self.prediction or self.value or self.events or self.rate)


def _names(*models: type[BaseModel]) -> tuple[str, ...]:
    return tuple(name for model in models for name in model.model_fields)


MECHANISM = _names(MechanismOptions)
DATA = (
    *_names(GroupOptions, OutcomeOptions, RowOptions, SegmentOptions, FileOptions),
    "prediction",
    "arm",
    "noise_deviation",
)
"""Those that say what a table holds, and so make no sense for a saved population."""
_PLAIN_TABLE = (*_names(GroupOptions, OutcomeOptions, RowOptions, FileOptions), "prediction", "metric")
_ANY_TABLE = (*_PLAIN_TABLE, *_names(SegmentOptions, DateOptions), "noise_deviation")
_MADE_FROM_OPTIONS = ("population", "mechanism", "family", "scenarios", "audit", "monitor", "scores", "models")
_GIVEN_IN_OTHER_TERMS = ("response_rates", "attributes")


@dataclass(frozen=True)
class Question:
    name: str
    route: Route[Any, Any] | None
    """None for a question that is answered by reading a table."""
    takes: Collection[str]
    """Its options among those of `Options`. It also takes the fields of its request and its page."""
    without: Collection[str] = ()
    page: type[Heading] | None = None
    """The fields of a report around it."""

    @property
    def audits(self) -> bool:
        """Whether it undoes a mechanism, where the others plan one."""
        return self.route is not None and issubclass(self.route.request, Comparing)

    @property
    def mechanism_field(self) -> str | None:
        fields = self.route.request.model_fields if self.route else {"mechanism"}
        return next((field for field in ("mechanism", "family") if field in fields), None)

    @cached_property
    def request_fields(self) -> list[str]:
        """Those that options fill as they are."""
        return self._offered(self.route.request) if self.route else []

    @cached_property
    def page_fields(self) -> list[str]:
        return [name for name in self._offered(self.page) if name not in self.request_fields] if self.page else []

    @cached_property
    def options(self) -> dict[str, Option]:
        names = [*self.takes, *self.request_fields, *self.page_fields]
        if self.route:
            names += [name for name in _GIVEN_IN_OTHER_TERMS if name in self.route.request.model_fields]
            names.append("url")
        return {name: options_of(self._declaring(name))[name] for name in names if name not in self.without}

    def parse(self, **given: Any) -> Options:
        """Each name must be one of its `options`."""
        return self._model(**given)

    def section_of(self, name: str) -> str:
        """The heading of an option in the help."""
        if name in self.page_fields:
            return "The report"
        if name in self.request_fields:
            return Options.section
        declaring = [model for model in Options.__mro__ if name in getattr(model, "model_fields", ())][-1]
        return str(vars(declaring)["section"])

    @cached_property
    def _model(self) -> type[Options]:
        defaults = {name: field.default for name, field in Options.model_fields.items()}
        fields: dict[str, Any] = {
            name: (self._declaring(name).model_fields[name].rebuild_annotation(), defaults.get(name))
            for name in (*self.request_fields, *self.page_fields)
        }
        return create_model("Options", __base__=Options, **fields)

    def _declaring(self, name: str) -> type[BaseModel]:
        if self.route and name in self.request_fields:
            request: type[BaseModel] = self.route.request
            return request
        return self.page if self.page and name in self.page_fields else Options

    def _offered(self, model: type[BaseModel]) -> list[str]:
        # A table's `bands` are not those of a score, and `metric` gives the `metrics`.
        hidden = {*_MADE_FROM_OPTIONS, *_GIVEN_IN_OTHER_TERMS, *self.without, "bands", "gammas"}
        if "metric" in self.takes and "metric" not in self.without:
            hidden.add("metrics")
        return [name for name in model.model_fields if name not in hidden]


def _planning(route: Route[Any, Any], mechanism: Collection[str] = MECHANISM, *without: str) -> Question:
    return Question(route.name, route, (*_PLAIN_TABLE, *mechanism), ("log", *without))


_NOT_FOR_SCORES = ("metric", "threshold", "below", "value", "log", "person", "events", "rate")
QUESTIONS = {
    question.name: question
    for question in (
        Question("sql", None, (*_names(ColumnOptions, DateOptions), "prediction", "metric", "baseline", "sample")),
        Question("aggregate", None, (*_ANY_TABLE, "baseline", "central_epsilon", *MECHANISM, "accept")),
        Question(
            "privatize", None, ("group", "person", "missing", "drop", "no_header", "encoding", "accept", *MECHANISM)
        ),
        Question("audit", routes.AUDIT, (*_ANY_TABLE, *MECHANISM), ["period"]),
        Question("report", routes.AUDIT, (*_ANY_TABLE, *MECHANISM), ["period"], ReportRequest),
        Question("audit_batch", routes.AUDIT_BATCH, ()),
        Question(
            "monitor",
            routes.MONITOR,
            (*_ANY_TABLE, *MECHANISM),
            ["exclude_below", "exclude_among", "control", "linear"],
            Heading,
        ),
        Question("scores", routes.SCORES, (*_PLAIN_TABLE, *MECHANISM, "score_bands"), _NOT_FOR_SCORES, Heading),
        Question(
            "models", routes.MODELS, (*_PLAIN_TABLE, *MECHANISM, "arm", "noise_deviation"), ["value", "log"], Heading
        ),
        _planning(routes.COST),
        _planning(routes.CURVE, ["mechanism", "variant", "subset_size"]),
        _planning(routes.PLAN_SAMPLE_SIZE, MECHANISM, "sample_size"),
        _planning(routes.PLAN_EPSILON),
        _planning(routes.PLAN_DETECTABLE_GAP),
        _planning(routes.PLAN_POWER, MECHANISM, "power"),
        _planning(routes.PLAN_WHOM_TO_ASK),
        _planning(routes.PLAN_TRAINING),
        _planning(routes.COMPARE_MECHANISMS, ()),
        _planning(routes.DESIGN_MECHANISM, (), "sample_size"),
    )
}
