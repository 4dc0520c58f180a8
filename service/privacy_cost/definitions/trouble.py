"""Every kind of trouble in the data, and the way to meet it.

The manual's table and the choices of `accept` come from this list. A key is a code, and after a dot a variant of it.
"""

from enum import Enum
from typing import NamedTuple


class Way(Enum):
    MEND = "Mended"
    """Only one reading is reasonable, so it is taken, with a warning."""
    STOP = "Stops"
    """Two readings are possible, or going on would leak."""
    NO_PASS = "Withholds a pass"
    """The figures are right, but the data hold evidence against the verdict."""
    NO_VERDICT = "Withholds a pass or a fail"
    HIDE = "Is left out of a report"

    def withholds(self, verdict: str | None) -> bool:
        if verdict == "pass":
            return self in (Way.NO_PASS, Way.NO_VERDICT)
        return verdict == "fail" and self is Way.NO_VERDICT


class Trouble(NamedTuple):
    way: Way
    message: str
    finding: str | None = None
    """As the manual lists it. A variant that only words the same finding otherwise has none."""


TROUBLE = {
    "non_answer": Trouble(
        Way.MEND,
        "{names} says that no answer was given, so the group of {people:,} people counts as unknown. For a real"
        " group, give `keep_group`.",
        'A group that says that no answer was given, such as "Race Not Available" or "Decline to self-identify". It'
        " counts as `missing`, unless it is in the mechanism's domain or an option names it.",
    ),
    "non_answer.pilot": Trouble(
        Way.MEND,
        "{names} says that no answer was given, so the pilot leaves out {people:,} people. To plan for"
        " such people, give `response_rates`; for a real group, `keep_group`.",
    ),
    "non_answer.copy": Trouble(
        Way.MEND, "{names} says that no answer was given, so it stays as it is. For a real group, add it to `domain`."
    ),
    "similar_names": Trouble(
        Way.MEND,
        "{spellings} were counted as one {noun}, {name!r}.",
        "`Male` and `male `. They are one group, under the commoner spelling.",
    ),
    "total_left_out": Trouble(
        Way.MEND,
        "{names} is the sum of other rows, and was left out.",
        "Rows that are named like totals, and are the sums of others. They are left out.",
    ),
    "forgotten_count": Trouble(
        Way.STOP,
        "Each combination of the other columns occurs once, so column {column!r} seems to say how many people a row"
        " stands for. If so, give `count={column!r}`.",
        "An unused column of whole numbers that is titled like a head count, or beside which each combination of the"
        " other columns occurs once",
    ),
    "forgotten_count.title": Trouble(
        Way.STOP,
        "Column {column!r} is titled like a head count, and each row would count as one person. If it says how many"
        " people a row stands for, give `count={column!r}`.",
    ),
    "forgotten_count.copy": Trouble(
        Way.STOP,
        "Column {column!r} is titled like a head count, and each row would be randomized once, as one person. Privatize"
        " a table with a row for each person.",
    ),
    "repeated_people": Trouble(
        Way.STOP,
        "Column {column!r} is titled like a person's identifier, and its values recur, such as {example!r}. Each row"
        " would count as another person, so the intervals would be too narrow. Give `person={column!r}`, or keep one"
        " row for each.",
        "An unused column that is titled like a person's identifier, whose values recur; or several parts that were"
        " each added up by person, or are copies of each other",
    ),
    "repeated_people.periods": Trouble(
        Way.STOP,
        "Column {column!r} is titled like a person's identifier, and its values recur from period to period, such as"
        " {example!r}. Give `person={column!r}` and `same_people=True`.",
    ),
    "repeated_people.parts": Trouble(
        Way.STOP,
        "These parts were each added up by person, and a person who is in two of them would count as two. Aggregate"
        " the rows together, unless nobody is in two parts.",
    ),
    "repeated_people.same_parts": Trouble(
        Way.STOP,
        "Some of the parts hold the very same counts. If one is a copy, {people:,} people would count twice. Leave the"
        " copies out.",
    ),
    "repeated_people.copy": Trouble(
        Way.STOP,
        "{name} repeats its values, and rows that share one share their {column!r}. Each of those rows would be"
        " randomized anew, so a majority vote would give the truth away. If it says who a row is about, give"
        " `person={title!r}`; otherwise `drop={title!r}`.",
    ),
    "missing_code": Trouble(
        Way.STOP,
        "In column {column!r}, {codes} lies apart from the other values and looks like a code, in {rows:,} of the rows."
        " If it means that there is no value, give {flags}.",
        "A number such as 999, 8888 or −1 that lies apart from the rest of a score, a value or a control; or a group"
        " called `-1`, `NA` or `?`",
    ),
    "missing_code.group": Trouble(
        Way.STOP,
        "{place} {name!r} in {rows:,} rows, which may be a group or a code for no answer. {remedy}. If it is a group,"
        " add `keep_group={name!r}`.",
    ),
    "possible_total": Trouble(
        Way.STOP,
        "The counts of {label} are the sum of several others'. Remove that total.",
        "A row or a segment that is the sum of others and is not named like a total, or is named like one and does not"
        " add up",
    ),
    "possible_total.name": Trouble(
        Way.STOP, "{label} is named like a total, though it is not the sum of the others. Remove that total."
    ),
    "possible_total.value": Trouble(
        Way.STOP, "Column {column!r} holds {value:g}, the sum of all its other rows. Remove that total."
    ),
    "possible_total.lines": Trouble(
        Way.STOP, "For most groups and outcomes, one row's count is the sum of the others'. Remove those totals."
    ),
    "unmatched_value": Trouble(
        Way.STOP,
        "`{option}` names {value!r}, which no row has. Did you mean {close!r}?",
        "A value of `where`, `positive`, `negative` or `missing` that no row has, while a close spelling occurs",
    ),
    "threshold_outside": Trouble(
        Way.STOP,
        "The scores run from {low:g} to {high:g}, so the threshold {threshold:g} treats everyone alike. Give it in the"
        " scores' own units.",
        "Every score is on one side of the threshold",
    ),
    "wide_tolerance": Trouble(
        Way.STOP,
        "The tolerance, {tolerance:g}, is beyond the spread of the values, whose standard deviation is {spread:.3g}, so"
        " nearly anything would pass. Give `max_gap` in the values' own units, and not in points or percent.",
        "`max_gap` is beyond the spread of the values",
    ),
    "wide_tolerance.logarithms": Trouble(
        Way.STOP,
        "The tolerance, {tolerance:g}, is beyond the spread of the logarithms, whose standard deviation is"
        " {spread:.3g}, so nearly anything would pass. For 5%, give `max_gap` as 0.05, or `min_ratio` as 0.95.",
    ),
    "already_logged": Trouble(
        Way.STOP,
        "Column {column!r} is titled like a logarithm, and a ratio of logarithms means nothing. For a ratio of"
        " {ratio:g} in natural logarithms, give `max_gap` as {gap:.4f} in place of `min_ratio`.",
        "A ratio, or `log`, of a column that is titled like a logarithm",
    ),
    "already_logged.twice": Trouble(
        Way.STOP,
        "Column {column!r} is titled like a logarithm already. Drop `log`, and give the tolerance as `max_gap`: 0.0513"
        " stands for a ratio of 0.95, and 0.2231 for 0.8.",
    ),
    "row_means": Trouble(
        Way.STOP,
        "Column {column!r} is titled like an average. If it holds each row's mean, and not each person's own value, the"
        " intervals would be far too narrow. Give a row for each person, or a table with count, sum_g and sum_gg.",
        "A `value` that is titled like an average, in rows that `count` several people",
    ),
    "filtered_rows": Trouble(
        Way.STOP,
        "{rows:,} of the sheet's rows are hidden or filtered out, and would be counted all the same. To keep only"
        " those that you see, give {filters}.",
        "A workbook hides rows that would be counted",
    ),
    "short_rows": Trouble(
        Way.STOP,
        "{rows:,} of the rows have fewer cells than the header ({lines}), so their values may stand in the wrong"
        " columns. Mend those lines, unless only their last cells are empty.",
        "Rows with fewer cells than the header",
    ),
    "separate_ethnicity": Trouble(
        Way.STOP,
        "Column {column!r} seems to hold Hispanic origin, which these rules count as a category beside the races. Add"
        " `group={column!r}`, and it is folded into race as the EEO-1 report does.",
        "Under `nyc_ll144`, Hispanic origin is in an unused column",
    ),
    "pilot_too_small": Trouble(
        Way.STOP,
        "For {names}, the pilot's variance rests on fewer than {fewest} rows, so the true one may be many times as"
        " large. Plan from a larger pilot, or cap the values by a rule set beforehand.",
        "A plan from real values whose variance rests on fewer than 10 rows",
    ),
    "twin_column": Trouble(
        Way.STOP,
        "{name} gives the true {column!r} away, and would be unchanged in the copy. Give `drop={title!r}`.",
        "`privatize` would copy a column that gives the groups away; or a control is the `value` in other units",
    ),
    "twin_column.control": Trouble(
        Way.STOP,
        "Column {column!r} seems to be {value!r} in other units, so adjusting for it would leave no gap. Drop"
        " `control={column!r}`.",
    ),
    "sorted_rows": Trouble(
        Way.STOP,
        "Neighbouring rows tend to share their group, so their order would give it away. Shuffle them first. If a"
        " person has several rows, give `person`.",
        "`privatize` would copy rows that are sorted by their group",
    ),
    "segment_fails": Trouble(
        Way.NO_PASS,
        "The adjusted gaps are within the tolerance, but {names} fails when judged alone. See `segments=each`.",
        "A segment of an adjusted audit or monitor fails alone, or the weakest or strongest people have a larger gap",
    ),
    "segment_fails.range": Trouble(
        Way.NO_PASS,
        "The adjusted gaps are within the tolerance overall. But rank people by their expected outcome, and in {range}"
        " a gap is beyond it, and larger than the overall gap by more than chance. Audit that range alone.",
    ),
    "member_fails": Trouble(
        Way.NO_PASS,
        "The merged groups are within the tolerance, but before merging a comparison of {names} fails.",
        "A member of a merged group fails alone, or they are too many to check",
    ),
    "member_fails.unchecked": Trouble(
        Way.NO_PASS, "The merged groups have too many members to check whether one of them fails alone."
    ),
    "little_overlap": Trouble(
        Way.NO_PASS,
        "Only {share} of some groups' people are in segments where they can be compared, and the adjusted gap is about"
        " those alone. Use coarser segments.",
        "Under half of a group, or of a pair of groups, is in segments where it can be compared",
    ),
    "little_overlap.controls": Trouble(
        Way.NO_VERDICT,
        "The controls of {names} barely overlap everyone else's, so the adjusted gap rests on extrapolation. Check that"
        " no control stands in for the group.",
        "A group's controls lie far from the others'",
    ),
    "heavy_tails": Trouble(
        Way.NO_PASS,
        "For {names}, a few large values or weights carry most of the variance, so the intervals may be too narrow."
        " Collect more rows, or cap the values by a rule set beforehand.",
        "A few large values or weights carry the variance, or real values come without the fourth powers that would"
        " show it",
    ),
    "heavy_tails.unchecked": Trouble(
        Way.NO_PASS,
        "A few large values can make a pass too easy, and these sums can't show whether they do. Add `sum_ggg` and"
        " `sum_gggg`, the sums of third and fourth powers, as the product's own query does.",
    ),
    "selective_answering": Trouble(
        Way.NO_PASS,
        "Those whose group is unknown fared otherwise than the rest: one outcome gave its group at least {ratio:.3g}"
        " times as often as the other, which is enough to overturn a pass. Ask a drawn sample of them for their group,"
        " or give `max_response_ratio`.",
        "The nonrespondents' outcomes differ from the respondents', by enough to overturn a pass",
    ),
    "selective_answering.shift": Trouble(
        Way.NO_PASS,
        "Those whose group is unknown fared otherwise than the rest, by enough to overturn a pass if they are mostly of"
        " one group. Ask a drawn sample of them for their group.",
    ),
    "answering_contradicted": Trouble(
        Way.NO_VERDICT,
        "For {names}, the gap depends by more than chance on what is assumed of who answers, so the data contradict"
        " that assumption or its alternative. Leave out `answering`, and the intervals allow for both.",
        "The data contradict the `answering` that was given, or `response_rates` on which the verdict rests",
    ),
    "answering_contradicted.outcome": Trouble(
        Way.NO_VERDICT,
        "The outcomes of those who answered differ from everyone's by more than chance. So they did not answer at"
        " random, and the figures are biased. Draw a sample, and follow up until nearly all of it has answered.",
    ),
    "answering_contradicted.rates": Trouble(
        Way.NO_VERDICT,
        "The response rates do not fit the number of people, and they decide how groups are weighed together. Mend"
        " `response_rates`, or leave them out.",
    ),
    "constant_outcome": Trouble(
        Way.NO_PASS,
        "The {rate} is {value} for everyone, so the gaps of 0 say nothing. Check the outcome's column and any"
        " threshold.",
        "Everybody has the same outcome, overall or within each segment; the controls explain over 99% of a 0/1"
        " outcome's variance; or everybody in a small group has the same real value",
    ),
    "constant_outcome.factor": Trouble(
        Way.NO_PASS,
        "Within each segment everybody has the same outcome, so the gaps of 0 say nothing. Check that no segment's"
        " column is the outcome under another name, such as a status.",
    ),
    "constant_outcome.controls": Trouble(
        Way.NO_PASS,
        "The controls all but fix the outcome, so adjusting for them leaves no gap to find. Check that no control is"
        " the outcome under another name, or follows from it, as a status code or a starting pay does.",
    ),
    "constant_outcome.group": Trouble(
        Way.NO_PASS, "For {names}, a few rows all have the same value, so their spread is unknown. Collect more rows."
    ),
    "rounded_rates": Trouble(
        Way.NO_VERDICT,
        "The rates were rounded, and with so many people the rounding alone could overturn the verdict. Give `events`,"
        " or rates with more digits.",
        "The rounding of `rate` could overturn the verdict",
    ),
    "rows_left_out": Trouble(
        Way.NO_VERDICT,
        "The estimate leaves out {people:,} people who lack a control or a factor. With them as a segment of their own,"
        " {outcome}. Fill in their values, or adjust for fewer columns.",
        "The verdict differs once the people who lack a control or a factor count as a segment of their own",
    ),
    "rows_left_out.unchecked": Trouble(
        Way.NO_VERDICT,
        "The estimate leaves out {people:,} people who lack a control, and these sums can't show whether that changes"
        " the verdict. Aggregate the table again.",
    ),
    "depends_on_form": Trouble(
        Way.NO_VERDICT,
        "For {names}, the adjusted and the linear figures differ by more than chance, so the controls may have sharp"
        " cut-offs that neither follows. Audit the table itself, or make its query with `sample`.",
        "Sums with controls come without a tree's leaves, and the two fits differ beyond chance",
    ),
    "mechanism_mismatch": Trouble(
        Way.NO_VERDICT,
        "These data can't have come from this mechanism: they imply impossible counts for {names}. So no figure here"
        " can be relied on. Check its ε and its groups, and that no rows were filtered out or relabelled.",
        "The data can't have come from the mechanism. This alone can't be accepted.",
    ),
    "mechanism_mismatch.counts": Trouble(
        Way.NO_VERDICT,
        "For {names}, a count is further below 0 than this noise explains. So no figure here can be relied on. Check"
        " that `noise_deviation` is the standard deviation, and not the scale.",
    ),
    "tiny_cells": Trouble(
        Way.HIDE,
        "The report withholds {what}, since the outcomes of fewer than {fewest} people could be read from them. To"
        " show them, give `accept=tiny_cells`.",
        "The outcomes of fewer than 5 people, and anything from which subtraction would give them",
    ),
    "tiny_cells.shown": Trouble(
        Way.HIDE, "The report shows or embeds the outcomes of fewer than {fewest} people. Do not publish it as it is."
    ),
}

ACCEPTABLE = tuple(key for key in TROUBLE if "." not in key and key != "mechanism_mismatch")


def way_of(code: str) -> Way | None:
    """None for a warning that only describes."""
    return TROUBLE[code].way if code in TROUBLE else None
