import html
import inspect
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest

import privacy_cost
from privacy_cost import QuestionError, schemas
from privacy_cost.api.examples import EXAMPLES
from privacy_cost.questions.stub import stub
from privacy_cost.tables import TableWarning
from tests.support import ROOT, ask, berkeley_rows, events, randomized

FRAME = pd.DataFrame({"g": ["a"] * 600 + ["b"] * 400, "p": [1, 0] * 300 + [1, 0, 0, 0] * 100})
COLUMNS = {"group": "g", "prediction": "p"}
POPULATION = events({"a": (300, 600), "b": (100, 400)})


def test_a_frame_a_file_and_a_population_give_the_services_answer(tmp_path):
    FRAME.to_csv(tmp_path / "people.csv")
    expected = schemas.AuditResult(
        **ask("audit", mechanism=randomized(2, ["a", "b"]), population=POPULATION, max_gap=0.1)
    )
    options = {"epsilon": 2, "domain": FRAME.g.unique(), "max_gap": 0.1}
    for table in (FRAME, pl.from_pandas(FRAME), tmp_path / "people.csv", str(tmp_path / "people.csv")):
        assert privacy_cost.audit(table, **COLUMNS, **options).gaps == expected.gaps
    for population in (POPULATION, schemas.MomentsPopulation(**POPULATION)):
        assert privacy_cost.audit(population, **options).gaps == expected.gaps
    mechanism = schemas.RandomizedResponse(type="randomized_response", epsilon=2, groups=["a", "b"])
    assert privacy_cost.audit(POPULATION, mechanism=mechanism, max_gap=0.1) == expected


def test_randomized_reports_need_their_domain():
    """A frame that was filtered by its reports looks like one of fewer groups."""
    with pytest.raises(QuestionError, match="`domain`"):
        privacy_cost.audit(FRAME, **COLUMNS, epsilon=2)


@pytest.mark.parametrize("name", [name for name in privacy_cost.__all__ if name in EXAMPLES and name != "report"])
def test_each_question_takes_its_request_and_prints_its_answer(name):
    answer = getattr(privacy_cost, name)(EXAMPLES[name])
    assert answer.model_dump() == ask(name, **EXAMPLES[name])
    assert str(answer).startswith(answer.summary + "\n\n")
    assert "--" not in getattr(privacy_cost, name).__doc__
    assert "response_rates" in inspect.signature(getattr(privacy_cost, name)).parameters


def test_segments_from_a_frame():
    people = [
        (row["name"], row["segment"], person < row["sum_g"])
        for row in berkeley_rows()
        for person in range(row["count"])
    ]
    frame = pd.DataFrame(people, columns=["g", "department", "p"])
    adjusted = privacy_cost.audit(frame, **COLUMNS, keyed_by="true_group", adjust_for="department")
    assert adjusted.adjusted_gaps[0].estimate == pytest.approx(0.0184, abs=5e-5)
    each = privacy_cost.audit(frame, **COLUMNS, keyed_by="true_group", by="department")
    assert each.segments[0].gaps[0].estimate == pytest.approx(89 / 108 - 512 / 825)
    assert "Adjusted gaps" in str(adjusted)
    assert "Gaps by segment" in str(each)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (FRAME, {}, "Give `group`"),
        (FRAME, COLUMNS, "`keyed_by`"),
        (FRAME, COLUMNS | {"keyed_by": "reported_group"}, "mechanism='none'"),
        (FRAME.replace("b", "NA"), COLUMNS | {"mechanism": "none"}, "missing='NA'"),
        (FRAME, COLUMNS | {"keyed_by": "true_group", "min_ratio": 80}, "`min_ratio`: Must be at most 1"),
        (FRAME, COLUMNS | {"keyed_by": "true_group", "max_gap": float("nan")}, "finite"),
        (FRAME, COLUMNS | {"keyed_by": "true_group", "sheet": "x"}, "`sheet` is for a file"),
        (FRAME, COLUMNS | {"by": "p", "adjust_for": "p"}, "a group or a segment, and only once"),
        (POPULATION, COLUMNS, "`group` is for a table"),
        ([1, 2], COLUMNS, "Expected a pandas or Polars frame"),
    ],
)
def test_errors_speak_python(data, options, words):
    with pytest.raises(QuestionError) as refused:
        privacy_cost.audit(data, **options)
    assert words in str(refused.value)
    assert "--" not in str(refused.value)


def test_notes_speak_python_too(tmp_path):
    (tmp_path / "old.csv").write_bytes(FRAME.replace("b", "é").to_csv().encode("cp1252"))
    with pytest.warns(TableWarning, match="give `encoding`"):
        privacy_cost.audit(tmp_path / "old.csv", **COLUMNS, keyed_by="true_group")


@pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
def test_reports_made_in_threads_hold_only_their_own_warnings():
    tables = {
        "'A' and 'a'": pd.concat([FRAME, FRAME[:5].replace("a", "A")]),
        "'B' and 'b'": pd.concat([FRAME, FRAME[-5:].replace("b", "B")]),
    }

    def spellings_noted(spellings):
        page = html.unescape(privacy_cost.report(tables[spellings], **COLUMNS, keyed_by="true_group"))
        return [other for other in tables if other in page]

    jobs = list(tables) * 30
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(spellings_noted, jobs)) == [[spellings] for spellings in jobs]


def test_a_tables_warning_is_issued_once_and_is_in_the_answer():
    with pytest.warns(TableWarning) as issued:
        answer = privacy_cost.audit(pd.concat([FRAME, FRAME[:5].replace("a", "A")]), **COLUMNS, keyed_by="true_group")
    assert [(str(warning.message), warning.filename) for warning in issued] == [(answer.warnings[0].message, __file__)]
    assert [warning.code for warning in answer.warnings] == ["similar_names"]


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="'max_gap'"):
        privacy_cost.audit(POPULATION, mechanism="none", maxgap=0.1)


def test_the_stub_is_current():
    assert (ROOT / "service/privacy_cost/__init__.pyi").read_text(encoding="utf-8") == stub(), "Run `make stub`."
