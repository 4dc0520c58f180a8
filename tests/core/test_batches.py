"""Along every batch axis, the library gives what a loop gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from privacy_cost.core import (
    InputError,
    Moments,
    Population,
    RandomizedResponse,
    Study,
    SubsetSelection,
    Tolerance,
    TransitionMatrix,
    UnaryEncoding,
    audit,
    cost,
    privatize,
)

PATTERNS = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1]], bool)
WIDE = TransitionMatrix([[0.6, 0.1, 0.1, 0.2], [0.1, 0.6, 0.1, 0.2], [0.1, 0.2, 0.65, 0.05]])
KINDS = {
    "randomized": lambda epsilon: RandomizedResponse(epsilon, 3),
    "unary": lambda epsilon: UnaryEncoding(epsilon, 3),
    "subsets": lambda epsilon: SubsetSelection(epsilon, 3, 2),
    "matrix": lambda epsilon: WIDE,
}
# Its length is that of the groups, of the gaps or of neither, so that a mixed-up axis can't hide in broadcasting.
CASES = given(
    st.integers(0, 10**6), st.integers(1, 4), st.sampled_from(list(KINDS)), st.sampled_from([0, 2, "overall"])
)


def assert_batch_is_loop(figures, columns, axis):
    """`columns` has a batch of values for each argument; only `axis` varies."""
    fixed = {name: values[0] for name, values in columns.items()}
    together = figures(**fixed | {axis: columns[axis]})
    for index, value in enumerate(columns[axis]):
        for whole, alone in zip(together, figures(**fixed | {axis: value}), strict=True):
            part = np.broadcast_to(whole, (len(columns[axis]), *np.shape(alone)))[index]
            np.testing.assert_allclose(part, alone, rtol=1e-7, atol=1e-12)


def planning_columns(seed, size):
    rng = np.random.default_rng(seed)
    shares, mean_h, answering = rng.uniform(0.2, 1, (3, size, 3))
    rate, epsilon = rng.uniform(0.1, 0.9, size), rng.uniform(0.5, 4, size)
    return {"shares": shares, "mean_h": mean_h, "answering": answering, "rate": rate, "epsilon": epsilon}


@pytest.mark.parametrize("axis", ["epsilon", "shares", "mean_h", "answering", "rate"])
@CASES
def test_the_cost(axis, seed, size, kind, reference):
    def figures(epsilon, shares, rate, mean_h, answering):
        result = cost(KINDS[kind](epsilon), Population.from_rate(shares, rate, mean_h, answering), reference)
        return [value for value in vars(result).values() if value is not None]

    assert_batch_is_loop(figures, planning_columns(seed, size), axis)


@pytest.mark.parametrize("axis", ["epsilon", "shares", "mean_h", "answering", "rate"])
@CASES
def test_a_study(axis, seed, size, kind, reference):
    def figures(epsilon, shares, rate, mean_h, answering):
        study = Study(KINDS[kind](epsilon), Population.from_rate(shares, rate, mean_h, answering), reference)
        return study.rows_needed(0.3), study.power(0.05, 20_000), study.detectable_gap(50_000), *study.largest_gaps

    assert_batch_is_loop(figures, planning_columns(seed, size), axis)


@pytest.mark.parametrize("axis", ["epsilon", "reported", "silent"])
@CASES
def test_an_audit(axis, seed, size, kind, reference):
    def figures(epsilon, reported, silent):
        mechanism = KINDS[kind](epsilon)
        found = audit(
            mechanism,
            Moments.from_counts(reported[..., 0, :], reported.sum(axis=-2)),
            reference,
            patterns=PATTERNS if mechanism.set_valued else None,
            unreported=Moments.from_counts(silent[..., :1], silent.sum(axis=-1, keepdims=True)),
            max_response_ratio=1.2,
        )
        verdict = found.verdict(Tolerance(max_gap=0.2))
        intervals = [(one.estimate.data, one.low, one.high) for one in (found.rates, found.gaps, found.ratios)]
        tests = found.p_values, found.equality_test.p_value, verdict.excess, verdict.pair
        return *sum(intervals, ()), *found.gap_sensitivity, *tests

    rng = np.random.default_rng(seed)
    reported = rng.integers(300, 600, (size, 2, 4 if kind == "matrix" else 3))
    columns = {"epsilon": rng.uniform(1, 4, size), "reported": reported, "silent": rng.integers(1, 99, (size, 2))}
    assert_batch_is_loop(figures, columns, axis)


def test_subset_sizes():
    people = Population([0.5, 0.2, 0.2, 0.1], 1)
    assert_batch_is_loop(
        lambda size: [cost(SubsetSelection(1, 4, size), people).are], {"size": np.arange(1, 4)}, "size"
    )


def test_each_epsilon_gets_its_own_correction():
    """For two groups, the true sums are the reported ones times the inverse of the matrix."""
    found = audit(RandomizedResponse(np.array([1.0, 3.0]), 2), Moments.from_counts([25008, 12992], [63864, 36136]))
    assert found.gaps.estimate.ravel().tolist() == pytest.approx([-0.100, -0.036], abs=5e-4)


def test_a_study_of_several_populations():
    study = Study(RandomizedResponse(1, 2), Population.from_rate([[0.8, 0.2], [0.5, 0.5]], 0.31), rate=0.31)
    assert study.rows_needed(0.02).ravel().tolist() == pytest.approx([177_370, 78_614], abs=1)


def test_a_study_takes_its_populations_rate():
    study = Study(RandomizedResponse(np.inf, 2), Population.from_rate([0.9, 0.1], 0.05))
    assert study.rows_needed(0.04)[0] == pytest.approx(3005, abs=1)


@pytest.mark.parametrize("squares", [3.0, np.nan, -1.0])
def test_the_audit_refuses_sums_that_no_data_give(squares):
    rows, g = np.full(2, 100.0), np.full(2, 30.0)
    with pytest.raises(InputError, match="row 1"):
        audit(RandomizedResponse(1, 2), Moments(rows, g, rows, np.array([30, squares]), rows, g))


@pytest.mark.parametrize("dtype", ["string", "object", "category"])
def test_privatize_gives_no_report_for_any_missing_value(dtype):
    values = [*pd.Series(["a", pd.NA], dtype=dtype), pd.NaT, np.float32("nan"), ("a", pd.NA)]
    assert privatize(values, RandomizedResponse(np.inf, 2), ["a", "b"]) == ["a", None, None, None, None]


def test_mechanisms_are_frozen_values():
    for make in (*KINDS.values(), lambda epsilon: RandomizedResponse(np.array([epsilon, 2]), 3)):
        assert len({make(1), make(1.0)}) == 1
        with pytest.raises(AttributeError):
            make(1).epsilon = 2
    assert TransitionMatrix(WIDE.matrix.copy()) == TransitionMatrix(WIDE.matrix.tolist())
    assert len({RandomizedResponse(1, 3), RandomizedResponse(2, 3), UnaryEncoding(1, 3), WIDE}) == 4
    with pytest.raises(ValueError, match="read-only"):
        WIDE.matrix[0, 0] = 1
