"""Against DuckDB: BigQuery's dialect on ZetaSQL, its own front end, and ClickHouse's and Trino's on those."""

import json
import os

import duckdb
import numpy as np
import pandas as pd
import pytest

from privacy_cost.definitions.metrics import MODEL_LISTS
from privacy_cost.tables import Aggregation, aggregation_sql
from privacy_cost.tables.counts.layouts import read_grid
from privacy_cost.tables.counts.reading import read_counts
from privacy_cost.tables.sql.phrases import literal as quoted
from tests.trino import trino_server, wait_for_a_node

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore")]
CLASSIFIER = {"group": "people", "label": "y", "prediction": "p", "metric": "false_positive_rate"}
LISTS = ("cross_products", "squared_weight_products", "centres", "sums_without_controls", "proxy_sums", *MODEL_LISTS)
AGGREGATIONS = {
    "a column named like its table": CLASSIFIER,
    "a boolean loss": {"group": "people", "value": "p", "weight": "n"},
    "a text loss with NA": {"group": "people", "value": "loss"},
    "segments of intersections": CLASSIFIER | {"group": ["people", "n"], "by": "y"},
    "proxies": CLASSIFIER | {"proxy": {"a": "score", "b": "rest"}},
    "periods": CLASSIFIER | {"period": "day"},
    "scores": CLASSIFIER | {"prediction": "score", "metric": "auc", "cuts": [0.5]},
    "the median, counts and bands": CLASSIFIER
    | {"group": "rest", "bands": {"rest": [0.4]}, "prediction": "score", "threshold": "median", "count": "n"},
    "persons and missing outcomes": {"group": "y", "value": "loss", "person": "id", "missing_outcome": "NA"},
    "many classes": {"group": "people", "label": "n", "prediction": "id", "metric": "accuracy"},
    "floating zeros": CLASSIFIER | {"group": "floating", "label": "floating", "missing": 0},
    "events, where": {"group": "people", "events": "y", "count": "n", "where": {"p": True, "floating": [0, 1]}},
    "a rate in percent": {"group": "people", "rate": "percent", "count": "n", "weight": "score"},
    "a rate as a fraction": {"group": "people", "rate": "score", "count": "n", "by": "day", "dated_segments": True},
    "weighted scores": CLASSIFIER | {"prediction": "score", "metric": "auc", "weight": "rest"},
    "unusable proxies": CLASSIFIER | {"proxy": {"a": "score", "b": "floating"}, "missing_proxy": True},
    "controls": CLASSIFIER | {"control": ["score", "loss"], "by": "n", "adjust_for": "id"},
    "controls and logarithms": {"group": "people", "value": "score", "log": True, "control": "n", "weight": "rest"},
    "weighted equalized odds": CLASSIFIER | {"metric": "equalized_odds", "weight": "score"},
    "a proxy over time": CLASSIFIER | {"proxy": {"a": "score", "b": "rest"}, "period": "day"},
    "models": {"group": "people", "label": "y", "models": ["p", "floating"], "baseline": "p", "metric": "accuracy"},
    "models' scores": {"group": "people", "models": ["score", "rest"], "threshold": 0.5, "metric": "selection_rate"},
    "below the median": CLASSIFIER | {"prediction": "score", "threshold": "median", "below": True},
}


@pytest.fixture(scope="module")
def people():
    rng, rows = np.random.default_rng(0), 40
    score, label = rng.integers(1, 10, rows) / 10, rng.integers(2, size=rows)
    columns = {
        "people": rng.choice(np.array(["a", " a", "Māori", "it's", "", None], object), rows),
        "y": label,
        "p": rng.random(rows) < 0.4,
        "n": rng.integers(1, 4, rows),
        "id": 2 * rng.integers(3, size=rows) + label,
        "score": score,
        "rest": (1 - score).round(1),
        "loss": rng.choice(["0.25", "3", "1e-3", "NA"], rows),
        "day": rng.choice(["2026-01-01 23:30:00", "2026-01-02 00:00:00"], rows),
        "floating": label.astype(float),
        "percent": rng.choice(["50%", "100 %", "0.0%"], rows),
    }
    return pd.DataFrame(columns)


def literal(value, quote):
    return "NULL" if pd.isna(value) else quote(value) if isinstance(value, str) else json.dumps(value)


def on_bigquery(people, query):
    """As `bq --format=json` prints it: every number in quotes, and an empty array for a NULL one."""
    from zetasql.api import CatalogBuilder, PreparedQuery
    from zetasql.types import AnalyzerOptions, LanguageOptions, ProductMode, ZetaSQLBuiltinFunctionOptions

    def row(values):
        cells = (f"{literal(one, json.dumps)} AS `{name}`" for name, one in values.items())
        return f"STRUCT({', '.join(cells)})".replace("NULL AS", "CAST(NULL AS STRING) AS")

    table = f"WITH people AS (SELECT * FROM UNNEST([{', '.join(map(row, people.to_dict('records')))}])), "
    options = LanguageOptions.maximum_features()
    options.product_mode = ProductMode.PRODUCT_EXTERNAL
    catalog = (
        CatalogBuilder("c").with_builtin_functions(ZetaSQLBuiltinFunctionOptions(language_options=options)).build()
    )
    builder = PreparedQuery.builder().set_sql(table + query.removeprefix("WITH ")).set_catalog(catalog)
    with builder.set_analyzer_options(AnalyzerOptions(language_options=options)).prepare() as prepared:
        names, result = [column.name for column in prepared.columns], prepared.execute()

    def plain(value):
        if value.array_value is not None:
            return [plain(one) for one in value.array_value.element]
        found = (value.string_value, value.int64_value, value.double_value)
        return next((str(one) for one in found if one is not None), None)

    return json.dumps([dict(zip(names, map(plain, one.cell), strict=True)) for one in result.content.table_data.row])


def on_clickhouse(people, query):
    from chdb.session import Session

    kinds = {"i": "Int32", "b": "Bool", "f": "Float64"}
    columns = ", ".join(f"`{name}` Nullable({kinds.get(kind.kind, 'String')})" for name, kind in people.dtypes.items())
    with Session() as session:
        session.query(f"CREATE TABLE people ({columns}) ENGINE = Memory")
        session.query("INSERT INTO people FORMAT JSONEachRow " + people.to_json(orient="records", lines=True))
        return session.query(query, "CSVWithNames").bytes().decode()


def rows_in(text):
    population = read_counts(
        read_grid(text), "reported_group", metric="accuracy", proxy_groups=["a", "b"], controls=["x"]
    ).population
    keys = ("name", "values", "segment", "stratum", "period", "proxy", "score")
    for row in population["groups"]:
        row |= {f"{name} {at}": one for name in LISTS for at, one in enumerate(row.pop(name, ()))}
    return {str([row.pop(key, None) for key in keys]): pytest.approx(row, abs=1e-9) for row in population["groups"]}


@pytest.fixture(scope="module")
def trino(people):
    if "TRINO_PREFIX" not in os.environ:
        pytest.skip("Run .ci/extended, which installs Trino")
    kinds = {"i": "INTEGER", "b": "BOOLEAN", "f": "DOUBLE"}
    columns = ", ".join(f'"{name}" {kinds.get(kind.kind, "VARCHAR")}' for name, kind in people.dtypes.items())
    rows = (", ".join(literal(one, quoted) for one in row.values()) for row in people.to_dict("records"))
    with trino_server() as result_of:
        result_of(f"CREATE TABLE people ({columns})")
        result_of(f"INSERT INTO people VALUES ({'), ('.join(rows)})")
        wait_for_a_node(result_of, "people")
        yield result_of


@pytest.mark.parametrize("name", AGGREGATIONS)
@pytest.mark.parametrize("dialect", ["trino", "athena"])
@pytest.mark.extended
def test_trino_gives_duckdbs_rows(people, trino, dialect, name):
    assert_same_rows(people, dialect, lambda _, query: json.dumps(trino(query)), name)


INSTANT = Aggregation(group="g", value="v", period="t")


@pytest.mark.parametrize(
    ("zone", "day"), [(" America/New_York", "2026-01-02"), (" -05:00", "2026-01-02"), ("", "2026-01-01")]
)
@pytest.mark.extended
def test_trino_takes_an_instants_day_in_utc(trino, zone, day):
    source = f"SELECT 'a' AS g, 1 AS v, TIMESTAMP '2026-01-01 23:30:00{zone}' AS t"
    assert trino(aggregation_sql(INSTANT, source, "trino", verbatim=True), "America/Chicago")[0]["period"] == day


def test_clickhouse_takes_an_instants_day_in_utc(people):
    source = "SELECT 'a' AS g, 1 AS v, toDateTime64('2026-01-01 23:30:00', 3, 'America/New_York') AS t"
    assert '"2026-01-02"' in on_clickhouse(people, aggregation_sql(INSTANT, source, "clickhouse", verbatim=True))


@pytest.mark.parametrize("name", AGGREGATIONS)
@pytest.mark.parametrize(("dialect", "engine"), [("bigquery", on_bigquery), ("clickhouse", on_clickhouse)])
def test_the_dialect_gives_duckdbs_rows(people, dialect, engine, name):
    assert_same_rows(people, dialect, engine, name)


def assert_same_rows(people, dialect, engine, name):
    aggregation = Aggregation(**AGGREGATIONS[name])
    expected = duckdb.sql(aggregation_sql(aggregation, "people")).to_arrow_table().to_pylist()
    unreadable = {"a text loss with NA": (people.loss == "NA").sum(), "many classes": (~people.id.isin(people.n)).sum()}
    assert sum(row["invalid_rows"] for row in expected) == unreadable.get(name, 0)
    found = rows_in(engine(people, aggregation_sql(aggregation, "people", dialect)))
    assert {key: row.expected for key, row in found.items()} == rows_in(json.dumps(expected))
