"""Adding the classified cells up to a population's rows."""

from collections.abc import Sequence
from functools import partial, reduce

from ...definitions.metrics import CELLS, RATES, SCORE_WEIGHTS, rate_names
from ..aggregation import Aggregation
from .classes import omission_counts
from .controls import product_lists
from .dialects import EMBEDDED, Dialect
from .models import model_lists
from .persons import by_person, shared_rows
from .phrases import centre_names, further_keys, group_keys, literal, outcome_sums
from .proxies import cell_means
from .scores import score_steps

_LABELS = {"positives": 1, "negatives": 0}
_CELL_CLASSES = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}


def total_steps(aggregation: Aggregation, dialect: Dialect = EMBEDDED) -> tuple[dict[str, str], str]:
    """Any further steps, and the query's last SELECT."""
    counts, sums = _measures(aggregation)
    steps: dict[str, str] = {}
    if aggregation.is_score:
        steps = score_steps(aggregation)
    elif aggregation.person and aggregation.control:
        steps = {"pc_shared": shared_rows(aggregation)}
        counts |= {name: "SUM(line_count)" for name in ("count", "logged_rows") if name in counts}
        sums = {"people": "SUM(n)"} | sums
    elif aggregation.person:
        prefixes = list(_rate_prefixes(aggregation))
        steps, counts, sums = by_person(aggregation, _keys(aggregation), counts, sums, prefixes)
    if aggregation.has_cross_products:
        steps["pc_counted"] = _counted_step(aggregation, ["pc_classes", *steps][-1])
    return steps, _result(aggregation, counts, sums, ["pc_classes", *steps][-1], dialect)


def _keys(aggregation: Aggregation) -> list[str]:
    further = ["lowest" if key == "score" else key for key in further_keys(aggregation)]
    return [*aggregation.slices, *group_keys(aggregation), *further]


def _measures(aggregation: Aggregation) -> tuple[dict[str, str], dict[str, str]]:
    """The whole numbers and the sums of some cells."""
    over = partial(_over, aggregation)
    counts = {"count": "SUM(n)"}
    sums = {}
    if aggregation.counts_cells:
        counts = {cell: over((cell,), "n") for cell in CELLS}
    elif aggregation.models:
        if aggregation.label:
            counts["positive_labels"] = _with_label(1, "n")
    elif aggregation.is_score:
        counts = {name: _with_label(label, "n") for name, label in _LABELS.items()}
        if aggregation.weight:
            terms = (_with_label(label, term) for term in ("h", "hh") for label in (1, 0))
            sums = dict(zip(SCORE_WEIGHTS, terms, strict=True))
    elif aggregation.is_loss:
        sums = {f"sum_{name}": f"SUM({name})" for name in outcome_sums(aggregation)}
        counts["negative_rows"] = sums.pop("sum_negatives")
        if aggregation.log:
            counts["logged_rows"] = "SUM(n)"
    else:
        for prefix, rate in _rate_prefixes(aggregation).items():
            sums |= {prefix + name: term for name, term in _rate_sums(aggregation, rate).items()}
    if aggregation.rate:  # A column is taken to have the digits of its longest rate, since zeros at the end get lost.
        counts["rounding"] = "FLOOR(SUM(n) * 5e-1 / POWER(1e1, LEAST(MAX(MAX(decimals)) OVER (), 20)) + 5e-1)"
    counts |= {name: f"SUM({name})" for name in omission_counts(aggregation)}
    unclassified = " OR ".join(f"{role}_class IS NULL" for role in aggregation.class_roles) or "FALSE"
    counts["invalid_rows"] = f"SUM(CASE WHEN {unclassified} THEN line_count ELSE line_count - readable END)"
    return counts, sums


def _with_label(label: int, term: str) -> str:
    return f"SUM(CASE WHEN label_class = {label} THEN {term} ELSE 0 END)"


def _rate_prefixes(aggregation: Aggregation) -> dict[str, str]:
    """Each rate, under what the names of its sums start with. Only equalized odds has two."""
    return dict(zip(("", "fpr_"), rate_names(aggregation.metric or "selection_rate"), strict=False))


def _rate_sums(aggregation: Aggregation, rate: str) -> dict[str, str]:
    events, eligible = RATES[rate]
    over = partial(_over, aggregation)
    first, second = ("h", "hh") if aggregation.weight else ("n", "n")
    sums = {"sum_g": over(events, first), "sum_gg": over(events, second)}
    if aggregation.is_tallied:
        sums = {"sum_g": f"SUM(events_{first})", "sum_gg": f"SUM(events_{second})"}
    if aggregation.weight or aggregation.person or eligible != CELLS:
        sums |= {"sum_h": over(eligible, first), "sum_hh": over(eligible, second), "sum_gh": sums["sum_gg"]}
    if aggregation.weight:
        sums["sum_hhhh"] = over(eligible, "hhhh")
    return sums


def _over(aggregation: Aggregation, cells: tuple[str, ...], term: str) -> str:
    if cells == CELLS:
        return f"SUM({term})"
    return f"SUM(CASE WHEN {_is_among(aggregation, cells)} THEN {term} ELSE 0 END)"


def _is_among(aggregation: Aggregation, cells: tuple[str, ...]) -> str:
    if cells == CELLS:
        return "TRUE"
    if not aggregation.label:
        return "prediction_class = 1"
    return " OR ".join("(label_class = {} AND prediction_class = {})".format(*_CELL_CLASSES[cell]) for cell in cells)


def _counted_step(aggregation: Aggregation, source: str) -> str:
    """A thousand cross-products share these two conditions, and some engines limit a query's length."""
    events, eligible = RATES.get(rate_names(aggregation.metric or "")[0], RATES["selection_rate"])
    is_event, is_counted = (
        f"CAST(CASE WHEN {_is_among(aggregation, cells)} THEN 1 ELSE 0 END AS DOUBLE)"
        for cells in (CELLS if aggregation.is_loss else events, eligible)
    )
    return f"SELECT *, {is_event} AS pc_g, {is_counted} AS pc_h FROM {source}"


def _control_lists(aggregation: Aggregation) -> dict[str, list[str]]:
    """Each term is multiplied by `pc_g` in the numerator, and by `pc_h` in the denominator."""
    h, hh = ("lacking_h", "lacking_hh") if aggregation.weight else ("lacking_n", "lacking_n")
    g = h
    gg = hh
    gh = hh
    if aggregation.is_loss:
        g = "lacking_g"
        gg = "lacking_gg"
        gh = "lacking_gh" if aggregation.weight else "lacking_g"
    lacking = [f"SUM(pc_g * {g})", f"SUM(pc_h * {h})", f"SUM(pc_g * {gg})", f"SUM(pc_h * {hh})", f"SUM(pc_g * {gh})"]
    return product_lists(aggregation) | {
        "centres": [f"MAX({name})" for name in centre_names(aggregation)],
        "sums_without_controls": ["CAST(SUM(lacking_n) AS DOUBLE)", *lacking],
    }


def _array(terms: Sequence[str], dialect: Dialect) -> str:
    numbers = [f"COALESCE({term}, 0e0)" for term in terms]
    size = dialect.longest_array or len(numbers)
    first, *rest = (f"[{', '.join(numbers[start : start + size])}]" for start in range(0, len(numbers), size))
    return reduce("LIST_CONCAT({}, {})".format, rest, first)


def _key_fields(aggregation: Aggregation) -> dict[str, str]:
    """Those that say whom a row is about."""
    if len(aggregation.group) > 1:
        # BigQuery's arrays can't hold a NULL, so an attribute that was not given is empty.
        values = ", ".join(f"COALESCE({key}, '')" for key in group_keys(aggregation))
        fields = {"values": f"CASE WHEN COALESCE({', '.join(group_keys(aggregation))}) IS NOT NULL THEN [{values}] END"}
    else:
        fields = {"pattern" if aggregation.patterns else "name": "group_0"}
    fields |= {name: name for name in aggregation.slices}
    if len(aggregation.adjust_for) > 1:
        fields["factors"] = str(len(aggregation.adjust_for))
    if aggregation.has_leaves:
        fields["leaf"] = "leaf"
    if aggregation.proxy:
        fields["proxy"] = cell_means(len(aggregation.proxy))
    if aggregation.ask_chance:
        fields["ask_chance"] = "ask_chance"
    if aggregation.period:
        fields["period"] = "period"
    if aggregation.is_score:
        fields["score"] = "lowest"
    return fields


def _result(
    aggregation: Aggregation, counts: dict[str, str], sums: dict[str, str], source: str, dialect: Dialect
) -> str:
    whole_numbers = {name: f"CAST({term} AS BIGINT)" for name, term in counts.items()}
    # The counts of odd rows, such as `invalid_rows`, come after the figures that a reader looks for.
    odd_rows = {name: term for name, term in whole_numbers.items() if name.endswith("_rows")}
    fields = _key_fields(aggregation)
    fields |= {name: term for name, term in whole_numbers.items() if name not in odd_rows}
    fields |= {name: f"CAST(COALESCE({term}, 0) AS DOUBLE)" for name, term in sums.items()}
    fields |= odd_rows
    if aggregation.has_cross_products:
        fields |= {name: _array(terms, dialect) for name, terms in _control_lists(aggregation).items()}
    if aggregation.proxy and not aggregation.period:
        fields["proxy_sums"] = _array([f"SUM(proxy_{at})" for at in range(len(aggregation.proxy))], dialect)
    if aggregation.models:  # With their names, so that an exported result says which entry is whose.
        fields |= model_lists(aggregation)
        fields["models"] = f"[{', '.join(map(literal, aggregation.models))}]"
        if aggregation.baseline:
            fields["baseline"] = literal(aggregation.baseline)
    keys = ", ".join(_keys(aggregation))
    columns = ", ".join(f'{term} AS "{name}"' for name, term in fields.items())
    return f"SELECT {columns} FROM {source} GROUP BY {keys} ORDER BY {keys}"
