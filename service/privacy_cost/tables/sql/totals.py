"""Adding the classified cells up to a population's rows."""

from collections.abc import Iterable
from functools import partial
from itertools import product

from ...definitions.metrics import CELLS, RATES, SCORE_WEIGHTS, rate_names
from ..aggregation import Aggregation
from .classes import omission_counts
from .controls import product_lists
from .models import model_lists
from .phrases import FOURTH_POWERS, further_keys, group_keys, literal, outcome_sums
from .proxies import cell_means
from .scores import score_steps

_LABELS = {"positives": 1, "negatives": 0}
_CELL_CLASSES = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}


def total_steps(aggregation: Aggregation) -> tuple[dict[str, str], str]:
    """Any further steps, and the query's last SELECT."""
    counts, sums = _measures(aggregation)
    if aggregation.is_score:
        return score_steps(aggregation), _result(aggregation, counts, sums, "pc_binned")
    if aggregation.person is None:
        return {}, _result(aggregation, counts, sums, "pc_classes")
    keys = _keys(aggregation)
    own = {key: f"MAX({key})" for key in keys} | {f"own_{name}": term for name, term in counts.items()}
    prefixes = _rate_prefixes(aggregation)
    for prefix, factor in product(prefixes, "gh"):
        own[prefix + factor] = f"CAST({sums.get(f'{prefix}sum_{factor}', 'SUM(n)')} AS DOUBLE)"
    own["own_invalid_rows"] = (
        f"CASE WHEN person IS NULL OR {torn(keys)} THEN SUM(line_count) ELSE {counts['invalid_rows']} END"
    )
    columns = ", ".join(f"{term} AS {alias}" for alias, term in own.items())
    persons = f"SELECT {columns} FROM pc_classes GROUP BY {person_keys(aggregation)}"
    counts = {name: f"SUM(own_{name})" for name in counts} | {"count": "SUM(CASE WHEN own_count > 0 THEN 1 ELSE 0 END)"}
    fourth = FOURTH_POWERS if len(prefixes) == 1 else ("hhhh",)
    sums = {
        f"{prefix}sum_{name}": f"SUM({' * '.join(prefix + factor for factor in name)})"
        for prefix, name in product(prefixes, ("g", "gg", "h", "hh", "gh", *fourth))
    }
    return {"pc_persons": persons}, _result(aggregation, counts, sums, "pc_persons")


def person_keys(aggregation: Aggregation) -> str:
    return "person, period" if aggregation.same_people and aggregation.period else "person"


def torn(keys: Iterable[str]) -> str:
    """Whether one person's rows differ in these keys. A row with no report does not differ."""
    return " OR ".join(f"MIN(LOWER({key})) <> MAX(LOWER({key}))" for key in keys)


def _keys(aggregation: Aggregation) -> list[str]:
    further = ["lowest" if key == "score" else key for key in further_keys(aggregation)]
    return [*aggregation.slices, *group_keys(aggregation), *further]


def _measures(aggregation: Aggregation) -> tuple[dict[str, str], dict[str, str]]:
    """The whole numbers and the sums of some cells."""

    over = partial(_over, aggregation)
    counts, sums = {"count": "SUM(n)"}, {}
    if aggregation.counts_cells:
        counts = {cell: over((cell,), "n") for cell in CELLS}
    elif aggregation.models:
        counts |= {"positive_labels": "SUM(CASE WHEN label_class = 1 THEN n ELSE 0 END)"} if aggregation.label else {}
    elif aggregation.is_score:
        counts = {name: f"SUM(CASE WHEN label_class = {kind} THEN n ELSE 0 END)" for name, kind in _LABELS.items()}
        terms = (
            f"SUM(CASE WHEN label_class = {kind} THEN {term} ELSE 0 END)" for term in ("h", "hh") for kind in (1, 0)
        )
        sums = dict(zip(SCORE_WEIGHTS, terms, strict=True)) if aggregation.weight else {}
    elif aggregation.is_loss:
        sums = {f"sum_{name}": f"SUM({name})" for name in outcome_sums(aggregation)}
        counts["negative_rows"] = sums.pop("sum_negatives")
        counts |= {"logged_rows": "SUM(n)"} if aggregation.log else {}
    else:
        for prefix, rate in _rate_prefixes(aggregation).items():
            sums |= {prefix + name: term for name, term in _rate_sums(aggregation, rate).items()}
    if aggregation.rate:  # A column is taken to have the digits of its longest rate, since zeros at the end get lost.
        counts["rounding"] = "FLOOR(SUM(n) * 5e-1 / POWER(1e1, LEAST(MAX(MAX(decimals)) OVER (), 20)) + 5e-1)"
    counts |= {name: f"SUM({name})" for name in omission_counts(aggregation)}
    unclassified = " OR ".join(f"{role}_class IS NULL" for role in aggregation.class_roles) or "FALSE"
    return (
        counts | {"invalid_rows": f"SUM(CASE WHEN {unclassified} THEN line_count ELSE line_count - readable END)"},
        sums,
    )


def _rate_prefixes(aggregation: Aggregation) -> dict[str, str]:
    """Each rate, under what the names of its sums start with. Only equalized odds has two."""
    return dict(zip(("", "fpr_"), rate_names(aggregation.metric or "selection_rate"), strict=False))


def _rate_sums(aggregation: Aggregation, rate: str) -> dict[str, str]:
    (events, eligible), over = RATES[rate], partial(_over, aggregation)
    first, second = ("h", "hh") if aggregation.weight else ("n", "n")
    sums = {"sum_g": over(events, first), "sum_gg": over(events, second)}
    if aggregation.is_tallied:
        sums = {"sum_g": f"SUM(events_{first})", "sum_gg": f"SUM(events_{second})"}
    if aggregation.weight or aggregation.person or eligible != CELLS:
        sums |= {"sum_h": over(eligible, first), "sum_hh": over(eligible, second), "sum_gh": sums["sum_gg"]}
    return sums | ({"sum_hhhh": over(eligible, "hhhh")} if aggregation.weight else {})


def _over(aggregation: Aggregation, cells: tuple[str, ...], term: str) -> str:
    if cells == CELLS:
        return f"SUM({term})"
    both = ("(label_class = {} AND prediction_class = {})".format(*_CELL_CLASSES[cell]) for cell in cells)
    return f"SUM(CASE WHEN {' OR '.join(both) if aggregation.label else 'prediction_class = 1'} THEN {term} ELSE 0 END)"


def _result(aggregation: Aggregation, counts: dict[str, str], sums: dict[str, str], source: str) -> str:
    if len(aggregation.group) > 1:
        # BigQuery's arrays can't hold a NULL, so an attribute that was not given is empty.
        values = ", ".join(f"COALESCE({key}, '')" for key in group_keys(aggregation))
        fields = {"values": f"CASE WHEN COALESCE({', '.join(group_keys(aggregation))}) IS NOT NULL THEN [{values}] END"}
    else:
        fields = {"pattern" if aggregation.patterns else "name": "group_0"}
    fields |= {name: name for name in aggregation.slices}
    fields |= {"proxy": cell_means(len(aggregation.proxy))} if aggregation.proxy else {}
    fields |= {"ask_chance": "ask_chance"} if aggregation.ask_chance else {}
    fields |= {"period": "period"} if aggregation.period else {}
    fields |= {"score": "lowest"} if aggregation.is_score else {}
    whole = {name: f"CAST({term} AS BIGINT)" for name, term in counts.items()}
    last = {name: whole.pop(name) for name in list(whole) if name.endswith("_rows")}
    fields |= whole | {name: f"CAST(COALESCE({term}, 0) AS DOUBLE)" for name, term in sums.items()} | last
    if aggregation.control:
        rate = RATES.get(rate_names(aggregation.metric or "")[0], RATES["selection_rate"])
        fields |= product_lists(aggregation, lambda events, name: _over(aggregation, rate[not events], name))
    if aggregation.models:  # With their names, so that an exported result says which entry is whose.
        fields |= model_lists(aggregation) | {"models": f"[{', '.join(map(literal, aggregation.models))}]"}
        fields |= {"baseline": literal(aggregation.baseline)} if aggregation.baseline else {}
    keys, columns = ", ".join(_keys(aggregation)), ", ".join(f'{term} AS "{name}"' for name, term in fields.items())
    return f"SELECT {columns} FROM {source} GROUP BY {keys} ORDER BY {keys}"
