"""DuckDB, a real PostgreSQL server and Spark with two executors give the same aggregates."""

import os
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from privacy_cost.tables import Aggregation, TableError, aggregate_frame, aggregate_spark, aggregation_sql
from tests.postgres import postgres_server
from tests.support import NONE, ask

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore")]
ROWS, RACE = 200_000, 'ra"ce; `x` --.y'
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
CLASSIFIER = {"group": RACE, "label": "y", "prediction": "p", "metric": "false_positive_rate"}
AGGREGATIONS = {
    "counts": CLASSIFIER,
    "a threshold": CLASSIFIER | {"prediction": "score", "threshold": 0.3},
    "named classes": CLASSIFIER | {"label": "grade", "positive": "it's good"},
    "integer weights whose squares pass 64 bits": CLASSIFIER | {"weight": "big"},
    "an integer loss over intersections": {"group": [RACE, "sex"], "value": "big", "weight": "score"},
    "segments": CLASSIFIER | {"by": ["sex", "grade"]},
    "counts, bands and the median": CLASSIFIER
    | {"group": "big", "bands": {"big": [1e9]}, "prediction": "score", "threshold": "median", "count": "sex"},
    "persons": {"group": "grade", "prediction": "p", "metric": "selection_rate", "person": "grade_person"},
    "missing outcomes": CLASSIFIER
    | {"prediction": "score", "threshold": 0.7, "below": True, "missing_outcome": [0.2, ""]},
    "a squared error": {"group": "sex", "label": "y", "prediction": "score", "metric": "mean_squared_error"},
    "a float32 score": CLASSIFIER | {"prediction": "single", "threshold": 0.7},
    "proxies": CLASSIFIER | {"proxy": {"White": "score", "Māori": "rest"}},
    "periods": CLASSIFIER | {"period": "grade_person"},
    "a rate for each row": {"group": "grade", "rate": "score", "count": "sex"},
    "equalized odds by person": CLASSIFIER | {"group": "grade", "metric": "equalized_odds", "person": "grade_person"},
    "no label": {"group": "sex", "prediction": "p", "metric": "selection_rate"},
}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    columns = {
        RACE: rng.choice(np.array(["White", " White", "Māori", "", "-1", None], object), ROWS),
        "sex": rng.choice([1.0, 2.0], ROWS),
        "y": rng.integers(2, size=ROWS, dtype=np.int32),
        "p": rng.random(ROWS) < 0.4,
        "score": rng.integers(11, size=ROWS) / 10,
        "grade": rng.choice(["It's good", "bad"], ROWS),
        "big": rng.integers(2**31 - 1, size=ROWS, dtype=np.int32),
    }
    columns["single"] = columns["score"].astype(np.float32)
    columns["grade_person"] = 2 * rng.integers(500, size=ROWS) + (columns["grade"] == "bad")
    columns["rest"] = (1 - columns["score"]) * rng.uniform(0.99, 1, ROWS)
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def postgres(people):
    import psycopg

    options = {"host": "127.0.0.1", "user": "tests", "dbname": "postgres", "row_factory": psycopg.rows.dict_row}
    with postgres_server() as port, psycopg.connect(port=port, **options) as database:
        race = psycopg.sql.Identifier(RACE).as_string()
        database.execute(
            f"CREATE TABLE people ({race} text, sex numeric(3, 1), y int, p bool, score float8, grade "
            "text, big int, single real, grade_person int, rest float8)"
        )
        with database.cursor().copy("COPY people FROM STDIN") as copy:
            for row in people.astype(object).where(people.notna(), None).itertuples(index=False):
                copy.write_row(row)
        yield database


@pytest.fixture(scope="module")
def spark_frame(people, tmp_path_factory):
    import pyspark
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    people.set_axis(range(people.shape[1]), axis=1).rename(columns=str).to_parquet(folder / "people.parquet")
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=pyspark.__path__[0],
        SPARK_WORKER_DIR=str(folder),
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        # The tables are tiny, so compiling and replanning each query would take most of the time.
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate() as session:
        frame = session.read.parquet(str(folder / "people.parquet")).toDF(*people.columns).repartition(4)
        assert frame.count() == ROWS
        yield frame
        # The driver is listed with the executors.
        assert len(session.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3


def group_in(row):
    """A query leaves an attribute that was not given empty, and a reader makes it null."""
    return row.get("name") or [value or None for value in row.get("values") or ()]


def by_group(rows):
    return {
        str((group_in(row), *map(row.get, ("segment", "proxy", "period", "score")))): {
            field: value
            for field, value in row.items()
            if field.startswith(("sum", "count", "t", "f", "positives", "negatives"))
        }
        for row in rows
    }


@pytest.mark.parametrize("name", AGGREGATIONS)
def test_the_engines_agree(people, postgres, spark_frame, name):
    aggregation = Aggregation(**AGGREGATIONS[name], keyed_by="reported_group", missing=-1)
    population = aggregate_frame(people, aggregation)
    from_postgres = postgres.execute(aggregation_sql(aggregation, "public.people", "postgres")).fetchall()
    spark_frame.createOrReplaceTempView("people")
    printed_spark = [
        row.asDict() for row in spark_frame.sparkSession.sql(aggregation_sql(aggregation, "people", "spark")).collect()
    ]
    expected = {group: pytest.approx(sums, rel=1e-11) for group, sums in by_group(population["groups"]).items()}
    for rows in (from_postgres, printed_spark, aggregate_spark(spark_frame, aggregation)["groups"]):
        assert by_group(rows) == expected
        request = {"population": population | {"groups": rows}, "segments": "each" if aggregation.by else None}
        counted = ask("audit", mechanism=NONE, **request)["sample_size"] + sum(
            row.get("omitted_rows", 0) for row in rows
        )
        assert counted == (1000 if aggregation.person else people.sex.sum() if aggregation.count else ROWS)


@pytest.mark.parametrize("score", ["score", "rest"])
def test_scores_are_counted_by_every_engine(people, postgres, spark_frame, score):
    aggregation = Aggregation(group="sex", label="y", prediction=score, metric="auc", keyed_by="true_group")
    population = aggregate_spark(spark_frame, aggregation)
    expected = [roc_auc_score(part.y, part[score]) for _, part in people.groupby("sex")]
    for rows in (population["groups"], postgres.execute(aggregation_sql(aggregation, "people", "postgres")).fetchall()):
        answer = ask("scores", mechanism=NONE, population=population | {"groups": rows})
        assert [row["estimate"] for row in sorted(answer["auc"], key=str)] == pytest.approx(expected, abs=1e-4)


def test_models_are_counted_by_every_engine(people, postgres, spark_frame):
    options = {"label": "y", "models": ["score", "rest"], "baseline": "rest", "threshold": 0.5, "metric": "accuracy"}
    for more in (
        {},
        {"models": ["p", "y"], "label": None, "baseline": "y", "threshold": None, "metric": "selection_rate"},
    ):
        aggregation = Aggregation(group="grade", keyed_by="true_group", **options | more)
        expected = aggregate_frame(people, aggregation)["groups"]
        from_postgres = postgres.execute(aggregation_sql(aggregation, "public.people", "postgres")).fetchall()
        assert {row["name"]: row["predicted_by_both"] for row in from_postgres} == {
            row["name"]: row["predicted_by_both"] for row in expected
        }
    assert aggregate_spark(spark_frame, aggregation)["groups"] == expected
    assert sum(row["predicted_by_both"][0] for row in expected) == (people.p & (people.y == 1)).sum()


def test_many_classes_are_compared_by_every_engine(people, postgres, spark_frame):
    aggregation = Aggregation(
        group="grade", label="score", prediction="single", metric="accuracy", keyed_by="true_group"
    )
    assert sum(row["tp"] for row in postgres.execute(aggregation_sql(aggregation, "people", "postgres"))) == ROWS
    assert sum(row["sum_g"] for row in aggregate_spark(spark_frame, aggregation)["groups"]) == ROWS


def test_integer_sums_are_those_of_exact_arithmetic(people):
    (first, _) = aggregate_frame(people, Aggregation(group="sex", value="big", keyed_by="true_group"))["groups"]
    exact = sum(value * value for value in people.big[people.sex == 1].tolist())
    assert exact > 2**63
    assert first["sum_gg"] == pytest.approx(exact, rel=1e-12)


def test_unreadable_rows_are_reported_by_every_engine(postgres, spark_frame):
    aggregation = Aggregation(**CLASSIFIER | {"prediction": "score"}, keyed_by="reported_group")
    assert (
        sum(row["invalid_rows"] for row in postgres.execute(aggregation_sql(aggregation, "people", "postgres")))
        > ROWS / 2
    )
    with pytest.raises(TableError, match="`threshold`"):
        aggregate_spark(spark_frame, aggregation)


def test_every_engine_keeps_the_same_rows(people, postgres, spark_frame):
    aggregation = Aggregation(
        group="grade", events="y", count="sex", where={"p": True, "sex": 2}, keyed_by="true_group"
    )
    expected = people[people.p & (people.sex == 2)].y.sum()
    from_postgres = postgres.execute(aggregation_sql(aggregation, "people", "postgres")).fetchall()
    for rows in (from_postgres, aggregate_spark(spark_frame, aggregation)["groups"]):
        assert sum(row["sum_g"] for row in rows) == expected


def test_an_instants_day_is_taken_in_utc_whatever_the_sessions_zone(postgres, spark_frame):
    aggregation, session = (
        Aggregation(group="g", value="v", period="t", keyed_by="true_group"),
        spark_frame.sparkSession,
    )
    source = "SELECT 'a' AS g, 1 AS v, CAST('2026-01-01 23:30:00' AS {}) AS t"
    with postgres.transaction(force_rollback=True):
        postgres.execute("SET TIME ZONE 'America/New_York'")
        queries = (
            aggregation_sql(aggregation, source.format(kind), "postgres", verbatim=True)
            for kind in ("timestamptz", "timestamp")
        )
        assert [postgres.execute(query).fetchone()["period"] for query in queries] == ["2026-01-02", "2026-01-01"]
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    for kind, day in (("TIMESTAMP", "2026-01-02"), ("TIMESTAMP_NTZ", "2026-01-01")):
        printed = session.sql(aggregation_sql(aggregation, source.format(kind), "spark", verbatim=True)).first()
        assert (
            printed["period"]
            == aggregate_spark(session.sql(source.format(kind)), aggregation)["groups"][0]["period"]
            == day
        )


def test_spark_without_a_cache_as_on_databricks_serverless(people, spark_frame, monkeypatch):
    from pyspark.errors import AnalysisException

    def refuse(_):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported on serverless compute.")

    monkeypatch.setattr(type(spark_frame), "cache", refuse)
    aggregation = Aggregation(**CLASSIFIER | {"group": "grade"}, keyed_by="true_group")
    assert aggregate_spark(spark_frame, aggregation) == aggregate_frame(people, aggregation)


def test_spark_names_a_value_that_it_cannot_read(spark_frame):
    with pytest.raises(TableError, match="Column 'big' holds"):
        aggregate_spark(spark_frame, Aggregation(group="grade", events="big", count="sex", keyed_by="true_group"))


def test_every_engine_adjusts_for_controls(people, postgres, spark_frame):
    def gap(population):
        return ask("audit", mechanism=NONE, population=population, reference="bad")["linear_gaps"][0]["estimate"]

    aggregation = Aggregation(group="grade", value="y", control=["score", "big"], weight="sex", keyed_by="true_group")
    population = aggregate_frame(people, aggregation)
    from_postgres = population | {
        "groups": postgres.execute(aggregation_sql(aggregation, "people", "postgres")).fetchall()
    }
    assert [gap(from_postgres), gap(aggregate_spark(spark_frame, aggregation))] == pytest.approx([gap(population)] * 2)


def test_postgresql_has_room_for_eight_weighted_controls(postgres):
    controls = [f"x{at}" for at in range(8)]
    source = f"SELECT 'a' AS g, 1 AS v, 2 AS w, {', '.join(f'3 AS {name}' for name in controls)}"
    query = aggregation_sql(
        Aggregation(group="g", value="v", weight="w", control=controls), source, "postgres", verbatim=True
    )
    assert len(postgres.execute(query).fetchone()["squared_weight_products"]) == 1081
