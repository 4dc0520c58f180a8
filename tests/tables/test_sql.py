from dataclasses import replace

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
    (query,) = sqlglot.parse(aggregation_sql(replace(AGGREGATION, label=label), "my schema.t", dialect), dialect)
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
        ({"prediction": "p", "metric": "recall"}, "Unknown metric"),
        ({"value": "v", "label": "y"}, "`value`"),
        ({"prediction": "p", "label": "y", "weight": "w", "metric": "equalized_odds"}, "one at a time"),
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
