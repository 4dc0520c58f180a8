import csv
import io
import json

import duckdb
import openpyxl
import pytest

from privacy_cost.tables import Aggregation, TableError, TableWarning, aggregate_file, files

HEADER = ["race", "y", "score", "w"]
ROWS = [
    ["Español", 1, 0.75, 1.5],
    ["Español", 0, 0.5, 2],
    ["Español", 0, 0.25, 1200.5],
    ["White", 1, 0.25, 1],
    ["White", 0, 0.5, 0.5],
]
WEIGHTED = {
    "group": "race",
    "keyed_by": "reported_group",
    "label": "y",
    "prediction": "score",
    "threshold": 0.5,
    "weight": "w",
    "metric": "false_positive_rate",
}
EXPECTED = [
    {"name": "Español", "count": 3, "sum_g": 2, "sum_gg": 4, "sum_h": 1202.5, "sum_hh": 4 + 1200.5**2, "sum_gh": 4},
    {"name": "White", "count": 2, "sum_g": 0.5, "sum_gg": 0.25, "sum_h": 0.5, "sum_hh": 0.25, "sum_gh": 0.25},
]
EXPECTED[0]["sum_hhhh"], EXPECTED[1]["sum_hhhh"] = 2**4 + 1200.5**4, 0.5**4


def delimited(delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows([HEADER, *ROWS])
    return text.getvalue()


CLEAN = delimited()
JSON_LINES = "".join(json.dumps(dict(zip(HEADER, row, strict=True)), ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture(params=["forgiving", "direct"])
def read(request, tmp_path, monkeypatch):
    """Reads content both as a small file is read and as a large one is."""
    if request.param == "direct":
        monkeypatch.setattr(files, "DIRECT_READ_BYTES", 0)

    def read(content, columns=WEIGHTED, **options):
        path = tmp_path / "it's [1]*.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return aggregate_file(path, Aggregation(**columns), **options)["groups"]

    return read


SAME = {
    "clean": CLEAN,
    "tabs": delimited("\t"),
    "quoted": delimited(quoting=csv.QUOTE_ALL),
    "quoted and padded": delimited(quoting=csv.QUOTE_ALL).replace(",", " , "),
    "semicolons and decimal commas": delimited(";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "UTF-16": delimited("\t").encode("utf-16"),
    "title": "Loans by race, 2024\n\nsep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "header in other case": CLEAN.replace("race,y", " RACE ,Y"),
    "stray spaces": CLEAN.replace(",", " ,  "),
    "decomposed accent": CLEAN.replace("ñ", "n\u0303"),
    "yes and no": CLEAN.replace(",1,", ",Yes,").replace(",0,", ",no,"),
    "TRUE and FALSE": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",FALSE,"),
    "-1 and 1": CLEAN.replace(",0,", ",-1,"),
    "1.0 and 0.0": CLEAN.replace(",1,", ",1.0,").replace(",0,", ",0.0,"),
    "JSON Lines": JSON_LINES,
    "JSON Lines from Windows": ("\ufeff" + JSON_LINES.replace("race", "Race", 1).replace("\n", "\r\n\r\n")),
}


@pytest.mark.parametrize("form", SAME)
def test_files_as_people_save_them_read_like_clean_ones(read, form):
    assert read(SAME[form]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN.encode("cp1252"), "Windows-1252"),
        (CLEAN.replace("Español", "ESPAÑOL", 1), "one group"),
        (CLEAN + "race,y,score,w\n", "repeated"),
    ],
)
def test_an_assumption_is_made_known(read, content, note):
    with pytest.warns(TableWarning, match=note):
        assert read(content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("race,y,score,w\n", "no rows"),
        (CLEAN.replace("score", "scores"), "Did you mean 'scores'"),
        (CLEAN.replace("\n", ",y\n"), "2 columns are called 'y'"),
        (CLEAN.replace(",1,", ",2,").replace(",0,", ",1,"), "`positive`"),
        (CLEAN.replace(",0,", ",-1,", 1), "'-1'"),
        (CLEAN.replace(",0,", ",,", 1), "'y' is empty"),
        (CLEAN.replace("1.5", "-1.5"), "negative weight"),
        (CLEAN.replace("0.75", "NaN"), "not a number"),
        (CLEAN.replace("0.75", "75%"), "'75%'"),
        (CLEAN.replace("0.75", '"0,75"'), "one mark"),
        (CLEAN.replace("0.75", "0,75"), "Row 2 has 5 cells"),
        (CLEAN.replace("White", '"White', 1), "unclosed quote"),
        (CLEAN.replace("White", "-1"), "missing='-1'"),
        (CLEAN.replace("White", '"Whi\nte"', 1), "line break"),
        (CLEAN + "Total,2,2.25,1205.5\n", "total"),
        ("race;y;score;w\na;1;1;1.200\n", "decimal="),
        (JSON_LINES + "{oops\n", "Malformed JSON"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"PK\x03\x04 not a workbook", "not a readable"),
        (b"PAR1 cut short", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, cause):
    with pytest.raises(TableError, match=cause):
        read(content)


def test_options_settle_what_was_ambiguous(read):
    assert read("race;y;score;w\na;0;1;1.200\nb;0;0;1\n", decimal=",")[0]["sum_h"] == 1200
    assert (
        read(CLEAN.replace("White", "Белый").replace("ñ", "n").encode("cp1251"), encoding="cp1251")[1]["name"]
        == "Белый"
    )
    assert read(CLEAN.replace("White", "-1"), WEIGHTED | {"keep_group": -1})[0]["name"] == "-1"


@pytest.mark.parametrize("code", ["", " ", "-1", "-1.0"])
def test_a_missing_attribute_is_kept_as_the_row_with_no_name(read, code):
    content, columns = CLEAN.replace("White", code), WEIGHTED | {"missing": [-1] if code.strip() else []}
    with pytest.warns(TableWarning, match="no group: 2"):
        assert read(content, columns) == [EXPECTED[0], EXPECTED[1] | {"name": None}]
    with pytest.raises(TableError, match="reported_group"):
        read(content, columns | {"keyed_by": "true_group"})


def test_parquet(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")
    (folder := tmp_path / "race=other").mkdir()
    duckdb.read_csv(str(tmp_path / "clean.csv")).write_parquet(str(folder / "data.bin"))
    assert aggregate_file(folder / "data.bin", Aggregation(**WEIGHTED))["groups"] == EXPECTED


def test_a_workbook_with_a_cover_a_title_and_a_second_candidate(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    book.active.append(["About this export"])
    sheet = book.create_sheet("2024")
    for row in [["Loans"], [], HEADER, *([race, bool(y), *rest] for race, y, *rest in ROWS), []]:
        sheet.append(row)
    book.save(path)
    assert aggregate_file(path, Aggregation(**WEIGHTED))["groups"] == EXPECTED
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(TableError, match="`sheet`"):
        aggregate_file(path, Aggregation(**WEIGHTED))
    assert aggregate_file(path, Aggregation(**WEIGHTED), sheet="2024")["groups"] == EXPECTED


def test_long_reading_shows_progress(tmp_path):
    (path := tmp_path / "long.csv").write_text("Title\ng,v\n" + "a,1\n" * 500_000)
    lines = []
    aggregate_file(path, Aggregation(group="g", value="v", keyed_by="true_group"), progress=lines.append)
    assert "Reading: 500,000 rows" in lines


def test_what_a_workbook_hides_is_made_known(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    sheet = book.create_sheet("Data")
    for row in [HEADER, *ROWS]:
        sheet.append(row)
    sheet.row_dimensions[3].hidden, sheet.sheet_state = True, "hidden"
    book.save(path)
    with pytest.raises(TableError, match="hidden or filtered out"):
        aggregate_file(path, Aggregation(**WEIGHTED))
    accepting = Aggregation(**WEIGHTED, accept="filtered_rows")
    with pytest.warns(TableWarning) as notes:
        assert aggregate_file(path, accepting)["groups"] == EXPECTED
    assert [str(note.message)[:33] for note in notes] == [
        "The sheet that was read, 'Data', ",
        "1 of the sheet's rows are hidden ",
    ]
    sheet["A2"] = "#REF!"
    book.save(path)
    with pytest.raises(TableError, match=r"'#REF!'.*Mend the formula"):
        aggregate_file(path, accepting)
