"""The rules on the labels of groups and segments: codes, non-answers, spellings and totals.

They work on a population's rows, which are few, so a file, a frame, a query's result and a request all share them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from ..definitions.messages import Message
from ..definitions.missing import SPREADSHEET_ERRORS, is_non_answer, looks_missing, may_be_missing_code
from ..definitions.names import NAME_SEPARATOR, folded, listing, spelling_key, visible
from ..definitions.numbers import canonical
from ..schemas.common import Notice, notice
from .errors import TableError, settled
from .rows import Row, added_up, keys_of, size_of, values_of
from .totals import Total, find_totals, named_like_a_total

_ONLY_A_TOTAL = re.compile(r"((grand|sub) ?)?totals?( .*)?|.* total")
_CLOSE_SPELLING = 0.8
_SLICES = ("segment", "stratum")


@dataclass(frozen=True, kw_only=True)
class LabelRules:
    """What the caller knows of the rows."""

    real_groups: Collection[str] = ()
    """Labels that are groups whatever they look like."""
    accept: Collection[str] = ()
    columns: Sequence[str] = ()
    """Those of the attributes, for the messages."""
    merges_spellings: bool = True
    """With noise, a report that is spelled otherwise than the domain has it is an error."""
    knows_the_domain: bool = False
    """Only then can a non-answer be told from a report of the mechanism. Otherwise it is left for the service."""
    no_totals: bool = False
    """Whether the caller vouches that there is none."""
    may_hold_totals: bool = True
    """Only a row that stands for several people can be the sum of others."""
    removes_totals: bool = True
    """Not if figures such as a median were taken with the totals among the rows."""
    looks_for_subtotals: bool = False
    private_groups: bool = False
    """Whether to skip what could tell which group a person is in."""

    def is_real(self, label: str) -> bool:
        return any(spelling_key(label) == spelling_key(group) for group in self.real_groups)


class CleanRows(NamedTuple):
    rows: Sequence[Row]
    """The very list that was given, if nothing changed."""
    warnings: list[Notice]


def clean_labels(rows: Sequence[Row], rules: LabelRules) -> CleanRows:
    """It raises a `TableError` for a stop that was not accepted."""
    warnings: list[Notice] = []
    if not _are_plain(_distinct_labels(rows)):
        for step in (_stop_at_codes, _without_non_answers, _with_one_spelling):
            rows, found = step(rows, rules)
            warnings += settled(found, rules.accept)
    if rules.no_totals:
        return CleanRows(rows, warnings)
    if rules.may_hold_totals:
        rows, found = _without_totals(rows, rules)
        warnings += settled(found, rules.accept)
    return CleanRows(rows, warnings + settled(_named_totals(rows, rules, warnings), rules.accept))


def labels_to_keep(rows: Sequence[Row], keep_group: Collection[str]) -> list[str]:
    """Those of `keep_group` that the service must be told of too."""
    kept = set(map(spelling_key, keep_group))
    labels = dict.fromkeys(label for row in rows for label in (*values_of(row), row.get("segment") or ""))
    return [label for label in labels if label and spelling_key(label) in kept]


def with_first_spellings(rows: Sequence[Row]) -> list[Row]:
    """For the rows of several tables, each of which chose its own."""
    first: dict[tuple[int, str], str] = {}
    return [_relabelled(row, lambda at, label: first.setdefault((at, spelling_key(label)), label)) for row in rows]


def without_codes(rows: Sequence[Row], missing: Sequence[str]) -> CleanRows:
    """For a table of counts: the rows that `missing` names join the people with no report."""
    labels = [label for _, label in _people_by_label(rows)]
    codes = {canonical(folded(code)): code for code in missing}
    found = {canonical(folded(label)) for label in labels}
    warnings = [unmatched("missing", code, labels, missing) for key, code in codes.items() if key not in found]
    return CleanRows(_with_labels(rows, lambda _, label: "" if canonical(folded(label)) in codes else label), warnings)


def unmatched(option: str, value: str, held: Iterable[str], named: Collection[str]) -> Notice:
    """For a value that no row has. One that is `named` too is no misspelling, and nor is another number or date."""
    taken = set(map(folded, named))
    others = {folded(other): other for other in held if folded(other) not in taken}
    spellings = [other for other in others if re.findall(r"-?\d+", other) == re.findall(r"-?\d+", value)]
    close = get_close_matches(folded(value), spellings, 1, _CLOSE_SPELLING)
    if close:
        return notice("unmatched_value", option=option, value=value, close=others[close[0]][:60])
    return notice("unused_option.value", option=option, value=value)


def _with_labels(rows: Sequence[Row], relabel: Callable[[int, str], str]) -> Sequence[Row]:
    """`relabel` takes an attribute's position and its label, and gives the new one: empty for no answer."""
    changed = [_relabelled(row, relabel) for row in rows]
    if all(values_of(new) == values_of(old) for new, old in zip(changed, rows, strict=True)):
        return rows
    return _merged(rows, changed)


def _relabelled(row: Row, relabel: Callable[[int, str], str]) -> Row:
    if not values_of(row):
        return row
    labels = [label and relabel(at, label) for at, label in enumerate(values_of(row))]
    if row.get("values"):
        return row | {"values": [label or None for label in labels] if any(labels) else None}
    return row | {"pattern" if row.get("pattern") else "name": labels[0] or None}


def _merged(rows: Sequence[Row], changed: list[Row]) -> list[Row]:
    """A row that was given twice stays so, since adding it up would hide that mistake."""
    if len({keys_of(row) for row in rows}) < len(rows) or len({keys_of(row) for row in changed}) == len(rows):
        return changed
    if "others" in rows[0]:
        raise TableError(
            "Several rows of these noisy counts stand for one group, or for no answer, and their noise would add up."
            " Count them together before adding noise, or give `keep_group`."
        )
    return added_up(changed)


def _distinct_labels(rows: Sequence[Row]) -> frozenset[str]:
    labels = {label for row in rows for label in values_of(row)}
    labels.update(row[key] for key in _SLICES if rows[0].get(key) for row in rows if row[key])
    return frozenset(labels - {""})


@lru_cache(maxsize=256)
def _are_plain(labels: frozenset[str]) -> bool:
    """Nearly all are, and those of a batch are much the same."""
    is_tidy = all(
        label == visible(label) and not any(map(looks_missing, label.split(NAME_SEPARATOR))) for label in labels
    )
    return is_tidy and len(set(map(spelling_key, labels))) == len(labels)


def _people_by_label(rows: Sequence[Row]) -> Counter[tuple[int, str]]:
    """By an attribute's position and its label."""
    people = Counter[tuple[int, str]]()
    for row in rows:
        for at, label in enumerate(values_of(row)):
            if label:
                people[at, label] += size_of(row) + (row.get("omitted_rows") or 0)
    return people


def _has_part(test: Callable[[str], bool], label: str, rules: LabelRules) -> bool:
    """An intersection may come as one name."""
    return not rules.is_real(label) and any(
        test(part) and not rules.is_real(part) for part in label.split(NAME_SEPARATOR)
    )


def _stop_at_codes(rows: Sequence[Row], rules: LabelRules) -> CleanRows:
    if not rules.merges_spellings:  # With noise, the domain says what a report can be.
        return CleanRows(rows, [])
    stops = []
    for (at, label), people in _people_by_label(rows).items():
        name = visible(label)
        if not name or not _has_part(may_be_missing_code, name, rules):
            continue
        place = f"Column {rules.columns[at]!r} holds" if rules.columns else "The groups include"
        remedy = (
            "If it means no answer, make its name null"
            if rules.knows_the_domain
            else "If it means no answer, add `missing={name!r}`"
        )
        if folded(name) in SPREADSHEET_ERRORS:
            remedy = f"Mend the formula. {remedy}"
        stops.append(
            notice("missing_code.group", place=place, name=name, rows=people, remedy=Message(remedy, name=name))
        )
    return CleanRows(rows, stops)


def _without_non_answers(rows: Sequence[Row], rules: LabelRules) -> CleanRows:
    """A set-valued report is never a word, so among those the domain need not be known."""
    if not (rules.knows_the_domain or any(row.get("pattern") for row in rows)):
        return CleanRows(rows, [])
    labels = dict.fromkeys(label for _, label in _people_by_label(rows))
    declined = [label for label in labels if _has_part(is_non_answer, label, rules)]
    if not declined:
        return CleanRows(rows, [])
    affected = [row for row in rows if not set(values_of(row)).isdisjoint(declined)]
    people = sum(size_of(row) + (row.get("omitted_rows") or 0) for row in affected)
    mended = _with_labels(rows, lambda _, label: "" if label in declined else label)
    return CleanRows(mended, [notice("non_answer", names=listing(declined), people=people)])


def _with_one_spelling(rows: Sequence[Row], rules: LabelRules) -> CleanRows:
    warnings: list[Notice] = []
    if rules.merges_spellings:
        people = _people_by_label(rows)
        names = [
            _spellings(
                {label: size for (at, label), size in people.items() if at == position}, "group", rules, warnings
            )
            for position in range(max((at + 1 for at, _ in people), default=0))
        ]
        rows = _with_labels(rows, lambda at, label: names[at][label])
    for key in _SLICES:
        if not all(row.get(key) for row in rows):
            continue
        sizes = Counter[str]()
        for row in rows:
            sizes[row[key]] += size_of(row)
        segments = {label: name or label for label, name in _spellings(sizes, key, rules, warnings).items()}
        if any(label != name for label, name in segments.items()):
            rows = _merged(rows, [row | {key: segments[row[key]]} for row in rows])
    return CleanRows(rows, warnings)


def _spellings(sizes: Mapping[str, int], noun: str, rules: LabelRules, warnings: list[Notice]) -> dict[str, str]:
    """The name that each spelling stands for: one that the caller knows, or else the commonest."""
    alike = defaultdict[str, list[str]](list)
    for label in sorted(sizes, key=lambda label: (-sizes[label], label)):
        alike[spelling_key(label)].append(label)
    names: dict[str, str] = {}
    for key, forms in alike.items():
        known = [group for group in rules.real_groups if spelling_key(group) == key] if rules.knows_the_domain else []
        if len(set(known)) > 1:  # The request tells them apart.
            names |= {form: form for form in forms}
            continue
        is_alone = len(forms) == 1 and rules.knows_the_domain
        commonest = forms[0] if is_alone else visible(forms[0])
        name = known[0] if known else commonest
        names |= dict.fromkeys(forms, name)
        if len(forms) > 1 and key:
            spellings = " and ".join(map(repr, sorted(forms)))
            warnings.append(notice("similar_names", spellings=spellings, noun=noun, name=name))
    return names


def _without_totals(rows: Sequence[Row], rules: LabelRules) -> CleanRows:
    """A grand total may add up only once the margins are gone."""
    left_out: list[str] = []
    while True:
        found = find_totals(rows, of_groups=not rules.private_groups, subtotals=rules.looks_for_subtotals)
        totals = [total for total in found if not rules.is_real(total.label)]
        certain = [total for total in totals if total.is_certain and rules.removes_totals]
        if not certain:
            break
        left_out += [total.label for total in certain]
        gone = {at for total in certain for at in total.rows}
        rows = [row for at, row in enumerate(rows) if at not in gone]
    warnings = [notice("total_left_out", names=listing(list(dict.fromkeys(left_out))))] if left_out else []
    return CleanRows(rows, warnings + [notice("possible_total", label=_in_words(total)) for total in totals[:1]])


def _in_words(total: Total) -> str:
    return repr(total.label) if total.label else "the rows with no name"


def _named_totals(rows: Sequence[Row], rules: LabelRules, earlier: Sequence[Notice]) -> Iterator[Notice]:
    """A total may have been rounded, may have noise, or may count people whom no other row does."""
    if any(warning.code == "possible_total" for warning in earlier):
        return
    for label in _total_names(_distinct_labels(rows), "others" in rows[0]):
        is_group = any(label in values_of(row) for row in rows)
        # A department may be called Total Rewards.
        is_total = is_group or (rules.may_hold_totals and folded(label) in ("total", "grand total"))
        if is_total and not rules.is_real(label):
            yield notice("possible_total.name", label=repr(label))


@lru_cache(maxsize=256)
def _total_names(labels: frozenset[str], are_noisy: bool) -> list[str]:
    if are_noisy:  # Nothing adds up then, so only a name can show one.
        return sorted(label for label in labels if named_like_a_total(label) and "other" not in label.casefold())
    return sorted(label for label in labels if _ONLY_A_TOTAL.fullmatch(folded(label).strip("()[]: ")))
