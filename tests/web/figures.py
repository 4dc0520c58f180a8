"""Whether every figure in the Audit tab's tables is that of an answer, to the digits shown."""

import re
from decimal import Decimal

from tests.web.steps import cells

_FIGURE = re.compile(r"[+-]?\d[\d,]*\.?\d*(?:E-?\d+)?|−?∞|can't tell|–")


def _shows(text, value):
    if value is None:
        return not any(map(str.isdigit, text))
    shown = Decimal(text.replace(",", ""))
    # The page writes at least three significant digits.
    half_a_digit = 0.5 * 10.0 ** (shown.adjusted() - 2) if shown else 0
    return abs(float(shown) - value) <= half_a_digit + 1e-9


def _in_percent(*values):
    return [None if value is None else 100 * value for value in values]


def _differences(shown_rows, figures_by_group):
    assert sorted(row[0] for row in shown_rows) == sorted(figures_by_group)
    for group, *texts in shown_rows:
        for text, value in zip(_FIGURE.findall(" ".join(texts)), figures_by_group[group], strict=True):
            if not _shows(text, value):
                yield group, text, value


def assert_tables_show(page, answer):
    """For a rate, in groups with no noise."""
    rates = {rate.group: _in_percent(rate.share, rate.estimate, rate.low, rate.high) for rate in answer.rates}
    gaps = {
        gap.group: [*_in_percent(gap.estimate, gap.low, gap.high), gap.ratio, gap.ratio_low, gap.ratio_high]
        for gap in answer.gaps
    }
    verdicts = {gap.group: gap.verdict or "–" for gap in answer.gaps}
    verdicts |= {group: "left out" for group in answer.provenance.excluded if group in verdicts}
    gap_rows = cells(page, "gaps")
    assert list(_differences(cells(page, "rates"), rates)) == []
    assert list(_differences([row[:-1] for row in gap_rows], gaps)) == []
    assert {row[0]: row[-1] for row in gap_rows} == verdicts
