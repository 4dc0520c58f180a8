import duckdb
import pytest
import sqlglot

from privacy_cost.tables import Aggregation, TableError, aggregation_sql
from privacy_cost.tables.sql import DIALECTS
from tests.support import NONE, ask, refusal

ODD = ['race"; DROP TABLE t; --', "it's a.b ?", "{select} %s /* ü"]
AGGREGATION = Aggregation(group=ODD[0], label=ODD[1], prediction=ODD[2], metric="accuracy", missing="o'\\x")


def result_rows(values):
    database = duckdb.connect()
    columns = ", ".join('"' + name.replace('"', '""') + '" TEXT' for name in ODD)
    database.execute(f'CREATE TABLE "my table" ({columns})')
    database.executemany('INSERT INTO "my table" VALUES (?, ?, ?)', values)
    return database.sql(aggregation_sql(AGGREGATION, "my table")).to_arrow_table().to_pylist()


def population(rows):
    return {"type": "confusion_counts", "keyed_by": "reported_group", "metric": "accuracy", "groups": rows}


def test_result_rows_go_into_a_request_unchanged():
    rows = result_rows([("a", "1", "1")] * 9 + [("b", "1", "0")] * 9 + [(None, "0", "0"), ("o'\\x", "0", "1")])
    answer = ask("audit", mechanism=NONE, population=population(rows))
    assert (answer["sample_size"], answer["groups"], answer["gaps"][0]["estimate"]) == (20, ["a", "b"], -1)


def test_a_row_that_the_query_cannot_read_stops_the_request():
    rows = result_rows([("a", "1", "1"), ("b", "1", "0.7")])
    assert refusal("audit", mechanism=NONE, population=population(rows))["code"] == "invalid_rows"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_names_stay_names_in_every_dialect(dialect):
    label = ODD[1].replace(".", "") if dialect == "bigquery" else ODD[1]
    (query,) = sqlglot.parse(
        aggregation_sql(AGGREGATION.model_copy(update={"label": label}), "my schema.t", dialect), dialect
    )
    assert {column.name for column in query.find_all(sqlglot.exp.Column)} >= {ODD[0], label, ODD[2]}
    assert "o'\\x" in {literal.name for literal in query.find_all(sqlglot.exp.Literal)}


@pytest.mark.parametrize(
    ("dialect", "column"), [("spark", "${env:HOME}"), ("bigquery", "a\\`b"), ("bigquery", "a.b"), ("oracle", "a")]
)
def test_what_a_dialect_cannot_say_is_refused(dialect, column):
    with pytest.raises(TableError):
        aggregation_sql(Aggregation(group=column, value="v"), "t", dialect)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "`prediction`"),
        ({"prediction": "p", "metric": "precision"}, "`label`"),
        ({"prediction": "p", "metric": "f2"}, "Unknown metric"),
        ({"value": "v", "label": "y"}, "`value`"),
        ({"events": "e"}, "need `count`"),
        ({"events": "e", "rate": "r", "count": "n"}, "not both"),
        ({"events": "e", "count": "e"}, "its own"),
        ({"events": "e", "count": "n", "prediction": "p"}, "outcome itself"),
        ({"events": "e", "count": "n", "metric": "precision"}, "drop `metric`"),
        ({"prediction": "p", "label": "y", "metric": "f1", "weight": "w"}, "F1 score"),
        ({"value": "v", "missing_proxy": True}, "goes with `proxy`"),
        ({"value": "v", "where": {"G": "a"}}, "holds reports"),
        ({"value": "v", "where": "year=2024"}, "`where`: Must be"),
        ({"prediction": "p", "label": "y", "control": "w", "metric": "equalized_odds"}, "one rate at a time"),
    ],
)
def test_options_that_do_not_go_together(options, cause):
    with pytest.raises(TableError, match=cause):
        Aggregation(group="g", **options)


def test_a_dbt_ref_goes_in_as_it_is_and_no_name_becomes_a_template():
    source = "{{ ref('decisions') }}"
    assert f"FROM {source} AS pc_table" in aggregation_sql(
        Aggregation(group="g", value="v"), source, "snowflake", verbatim=True
    )
    with pytest.raises(TableError, match="template"):
        aggregation_sql(Aggregation(group="{{ g }}", value="v"), source, verbatim=True)
    with pytest.raises(TableError, match="`from`"):
        aggregation_sql(Aggregation(group="g", value="v"), source)


def test_text_in_a_loss_is_counted():
    source = "SELECT * FROM (VALUES ('a', '1.5'), ('a', 'NA')) t(g, v)"
    (row,) = (
        duckdb.sql(aggregation_sql(Aggregation(group="g", value="v"), source, verbatim=True))
        .to_arrow_table()
        .to_pylist()
    )
    assert (row["sum_g"], row["invalid_rows"]) == (1.5, 1)


def test_redshift_gets_a_frame_for_every_ordered_sum_and_no_cast_of_a_boolean_to_text():
    aggregation = Aggregation(group="g", label="y", prediction="p", metric="accuracy", threshold="median")
    query = sqlglot.parse_one(aggregation_sql(aggregation, "t", "redshift"), "redshift")
    ordered = [window for window in query.find_all(sqlglot.exp.Window) if window.args.get("order")]
    assert [window.args["spec"].args["kind"].upper() for window in ordered] == ["ROWS"]
    casts = [cast for cast in query.find_all(sqlglot.exp.Cast) if getattr(cast.this, "table", None) == "pc_table"]
    assert {(cast.this.name, cast.to.sql("redshift")) for cast in casts} == {(name, "SUPER") for name in "gyp"}


def test_snowflake_makes_a_number_of_a_boolean_through_a_variant():
    assert 'TO_DOUBLE(TO_VARIANT(pc_table."v"))' in aggregation_sql(Aggregation(group="g", value="v"), "t", "snowflake")


def test_a_floating_zero_as_trino_writes_it():
    source = "SELECT * FROM (VALUES ('1.0E0', '0E0'), ('1.0E0', '1.0E0'), ('0E0', '-0E0')) t(g, p)"
    aggregation = Aggregation(group="g", prediction="p", metric="selection_rate", missing=0)
    rows = duckdb.sql(aggregation_sql(aggregation, source, verbatim=True)).fetchall()
    assert rows == [("1", 2, 1, 1, 0), (None, 1, 0, 0, 0)]


@pytest.mark.parametrize(
    ("kind", "day"), [("TIMESTAMPTZ", "2026-01-02"), ("TIMESTAMP", "2026-01-01"), ("TEXT", "2026-01-01")]
)
def test_an_instants_day_is_taken_in_utc_whatever_the_connections_zone(kind, day):
    database = duckdb.connect().execute("SET TimeZone = 'America/New_York'")
    source = f"SELECT 'a' AS g, 1 AS v, CAST('2026-01-01 23:30:00' AS {kind}) AS t"
    query = aggregation_sql(Aggregation(group="g", value="v", period="t"), source, verbatim=True)
    assert database.sql(query).fetchall()[0][:2] == ("a", day)
