"""No report shows the outcomes of fewer than 5 people, nor what would give them by subtraction."""

import html
import re
from itertools import combinations, product

import numpy as np
import pytest

from privacy_cost.api.examples import EXAMPLES
from tests.support import NONE, ask, confusion, events, moments


def shown_rows(page):
    """The name of each row that shows a rate, in the order of the tables."""
    rows = re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', re.sub(r"<svg.*?</svg>", "", page, flags=re.S), re.S)
    return [html.unescape(name) for name, cells in rows if "%<small>" in cells]


def random_table(rng, attributes):
    levels = [[f"{letter}{level}" for level in range(rng.integers(2, 4))] for letter in "abc"[:attributes]]
    cells = list(product(*levels))
    if attributes > 1 and rng.random() < 0.5:
        cells.append((levels[0][0], *[None] * (attributes - 1)))
    sizes = np.where(rng.random(len(cells)) < 0.25, rng.integers(1, 5, len(cells)), rng.integers(5, 400, len(cells)))
    return {cell: (rng.binomial(size, 0.4), size) for cell, size in zip(cells, sizes, strict=True)}


@pytest.mark.parametrize("attributes", [1, 2, 3])
@pytest.mark.parametrize("seed", range(20))
def test_no_small_count_follows_by_linear_algebra(seed, attributes):
    table = random_table(np.random.default_rng(seed), attributes)
    audit = {"mechanism": NONE, "population": events(table, key="values") | {"no_totals": True}, "min_ratio": 0.8}
    page = ask("report", audit=audit)
    known = np.array(
        [[set(name.split(" × ")) <= set(cell) for cell in table] for name in shown_rows(page)], float
    ).reshape(-1, len(table))
    sizes = np.array([size for _, size in table.values()])
    small = np.flatnonzero(sizes < 5)
    for cells in (list(cells) for count in range(1, 5) for cells in combinations(small, count)):
        if sizes[cells].sum() < 5:
            ranks = [np.linalg.matrix_rank(rows) for rows in (known, np.vstack([known, np.eye(len(table))[cells]]))]
            assert ranks[1] == ranks[0] + len(cells)
    assert ('id="request"' in page) == (not small.size)
    assert len(known) >= np.sum(sizes >= 5) - 8 * small.size
    in_full = ask("report", audit=audit, accept=["tiny_cells"])
    assert re.search('name="verdict".*', page)[0] == re.search('name="verdict".*', in_full)[0]


ONE_PERSON = events({"White": (400, 1000), "Black": (390, 1000), "Islander": (0, 1)})


@pytest.mark.parametrize(
    "options", [{}, {"min_ratio": 0.8}, {"compare_to": "highest"}, {"compare_to": "overall"}, {"reference": "Islander"}]
)
def test_a_report_is_the_same_whatever_one_persons_outcome(options):
    pages = []
    for hired in (0, 1):
        population = events({"White": (400, 1000), "Black": (390, 1000), "Islander": (hired, 1)})
        pages.append(ask("report", audit={"mechanism": NONE, "population": population, **options}, omit_request=True))
    assert pages[0] == pages[1]


def test_it_says_what_it_withheld_and_keeps_the_hash():
    audit = {"mechanism": NONE, "population": ONE_PERSON, "min_ratio": 0.8}
    page = ask("report", audit=audit)
    assert "withholds its request and the figures of 'Islander'" in html.unescape(page.partition("</section>")[0])
    assert ask("audit", **audit)["provenance"]["request_sha256"] in page
    assert shown_rows(page) == ["White", "Black"]
    accepted = ask("report", audit=audit, accept=["tiny_cells"])
    assert (shown_rows(accepted), 'id="request"' in accepted) == (["White", "Black", "Islander"], True)


def test_a_rate_over_few_of_a_groups_people_is_withheld():
    rows = [{"name": "a", "tp": 90, "fp": 40, "fn": 60, "tn": 80}, {"name": "b", "tp": 70, "fp": 2, "fn": 50, "tn": 1}]
    assert shown_rows(ask("report", audit={"mechanism": NONE, "population": confusion(rows)})) == ["a"]


def test_the_pooled_table_does_not_give_a_segments_small_cell_away():
    parts = {"x": {"a": (40, 90), "b": (30, 80)}, "y": {"a": (20, 50), "b": (1, 2)}}
    rows = [row | {"segment": segment} for segment, table in parts.items() for row in events(table)["groups"]]
    page = ask("report", audit={"mechanism": NONE, "population": moments(rows), "segments": "each"})
    assert shown_rows(page) == ["a", "b", "a"]


def test_two_executives_salaries_are_nowhere_in_the_file(run, tmp_path):
    rows = "".join(f"{sex},clerk,{50_000 + 100 * at}\n" for sex in "FM" for at in range(20))
    (tmp_path / "pay.csv").write_text(f"sex,title,salary\n{rows}F,chief,283517\nM,chief,391244\n")
    flags = ["--group=sex", "--value=salary", "--adjust-for=title", "--keyed-by=true_group", "--min-ratio=0.9"]
    assert "withholds its request" in run("report", tmp_path / "pay.csv", *flags, "--out", tmp_path / "r.html")[2]
    assert not re.search("283,?517|391,?244", (tmp_path / "r.html").read_text())


def test_a_monitor_shows_a_gap_only_when_enough_people_have_come():
    def page(hired):
        days = [{"a": (40, 100), "b": (15, 40)}, {"a": (42, 100), "b": (hired, 1)}]
        rows = [row | {"period": day} for day, table in enumerate(days) for row in events(table)["groups"]]
        monitor = {"mechanism": NONE, "population": moments(rows), "max_gap": 0.05}
        return ask("report", monitor=monitor, omit_request=True)

    assert page(0) == page(1)


def test_a_choice_among_models_does_not_show_a_small_group():
    def page(hired):
        sizes = {"a": (900, 400), "b": (800, 350), "c": (1, hired)}
        rows = [{"name": name, "count": size, "predicted": [hires]} for name, (size, hires) in sizes.items()]
        population = {"type": "model_counts", "keyed_by": "true_group", "metric": "selection_rate", "models": ["m"]}
        models = {"mechanism": NONE, "population": population | {"groups": rows}, "max_gap": 0.1}
        return ask("report", models=models, omit_request=True)

    assert page(0) == page(1)


def test_a_score_has_no_curves_for_a_small_group():
    scores = EXAMPLES["scores"] | {"mechanism": NONE}
    rows = scores["population"]["groups"]
    rows = [*rows, {"name": "few", "score": rows[0]["score"], "positives": 1, "negatives": 1}]
    page = ask("report", scores=scores | {"population": scores["population"] | {"groups": rows}})
    assert ("<h3>few</h3>" in page, 'id="request"' in page) == (False, False)
    assert re.search(r">few</th><td[^>]*>withheld", page)


def test_epsilon_is_that_of_the_whole_report_though_someone_gave_half_an_answer():
    parts = {"sex": (1, ["F", "M"]), "race": (3, ["a", "b"])}
    attributes = [
        {"name": name, "mechanism": {"type": "randomized_response", "epsilon": epsilon, "groups": groups}}
        for name, (epsilon, groups) in parts.items()
    ]
    table = dict.fromkeys(product("FM", "ab"), (2000, 5000)) | {("F", None): (0, 1)}
    mechanism = {"type": "product", "attributes": attributes}
    assert ask("audit", mechanism=mechanism, population=events(table, key="values"), attributes=[0])["epsilon"] == 4
