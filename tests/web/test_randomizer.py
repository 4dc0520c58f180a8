"""The browser's randomizer, under Node."""

import json

import pytest

from tests.collection.laws import DRAWS, MECHANISMS, fits, law
from tests.manual import blocks
from tests.support import ROOT, output_of

pytestmark = pytest.mark.system
MODULE = ROOT / "service/privacy_cost/web/randomize.js"


def in_node(code, *values):
    start = f"import {{ randomize }} from '{MODULE.as_uri()}'; const given = JSON.parse(process.argv[1]);"
    return json.loads(output_of("node", "--input-type=module", "-e", start + code, json.dumps(values)))


@pytest.mark.parametrize("name", MECHANISMS)
def test_a_million_draws_follow_the_mechanism(name):
    # The system's own numbers, fetched many at a time: a call for each draw would take minutes.
    code = """const [mechanism, groups, draws] = given, counts = Object.fromEntries(groups.map((one) => [one, {}]));
        const pool = new Uint32Array(16384), fill = crypto.getRandomValues.bind(crypto);
        let used = 0;
        crypto.getRandomValues = (words) =>
          words.map(() => (used % pool.length || fill(pool), pool[used++ % pool.length]));
        for (let at = 0; at < draws; at++) {
          const truth = groups[at % groups.length], report = randomize(mechanism, truth);
          counts[truth][report] = (counts[truth][report] ?? 0) + 1;
        }
        console.log(JSON.stringify(counts));"""
    assert fits(in_node(code, MECHANISMS[name], [*law(MECHANISMS[name])], DRAWS), MECHANISMS[name])


def test_the_manuals_snippet():
    script = f"const answer = 'b'; {blocks('docs/mechanisms.md', 'js')[0]} console.log(report);"
    assert output_of("node", "--input-type=module", "-e", script, cwd=MODULE.parent).strip() in ("a", "b", "c")


def test_a_draw_that_would_favour_low_numbers_is_thrown_away():
    """2⁵³ leaves 2 when divided by 3, so the two highest draws must not count."""
    code = """const draws = [[2 ** 32 - 1, 2 ** 32 - 1], [0, 2], [0, 0]];
        crypto.getRandomValues = () => draws.shift();
        console.log(JSON.stringify(randomize(given[0], "g0")));"""
    assert in_node(code, MECHANISMS["epsilon"]) == "g3"


def test_slips_throw_without_naming_the_answer():
    code = """console.log(JSON.stringify(given.map(([mechanism, truth]) => {
        try { return { report: randomize(mechanism, truth) }; }
        catch (error) { return { error: error.message }; } })));"""
    plain, subsets, product = (MECHANISMS[name] for name in ("epsilon", "subsets", "product"))
    changes = [
        {"epsilon": "1"},
        {"epsilon": None},
        {"epsilon": -1},
        {"gamma": 0.1},
        {"groups": None},
        {"type": "central"},
    ]
    slips = [(plain, "secret"), (subsets | {"subset_size": None}, "g0"), *((plain | one, "g0") for one in changes)]
    *refused, silent, half, pair = in_node(code, *slips, (plain, None), (product, ["g0", None]), (product, ["g0", "x"]))
    assert all("secret" not in one["error"] for one in refused)
    assert (silent["report"], half["report"], len(pair["report"])) == (None, None, 2)
