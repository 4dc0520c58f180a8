"""The released figures that were wrong: which requests, and which places in their answers. Each has its own test."""


def rows(request):
    return request.get("population", {}).get("groups", [])


def weighted(request, answer):
    return any(row.get("sum_h") != row.get("sum_hh") for row in rows(request))


def counts_the_silent(request, answer):
    has_row = any(not (row.get("name") or row.get("values") or row.get("pattern")) for row in rows(request))
    return request.get("max_response_ratio") and (has_row or against_everyone(request, answer))


def against_everyone(request, answer):
    return request.get("compare_to") == "overall"


def weighted_by_default(request, answer):
    return weighted(request, answer) and "reference" not in request and len(rows(request)) > 5


def small_sample(request, answer):
    return any(warning["code"] == "small_sample" for warning in answer.get("warnings", ()))


def few_rows_and_no_verdict(request, answer):
    return answer.get("verdict") == "inconclusive" and answer["sample_size"] < 1000


PLANNED = r"plan_\w+/(sample_size|power|gap|epsilon|mechanism/epsilon)"
CORRECTIONS = [
    (weighted_by_default, r"audit/(reference|gaps)"),
    (small_sample, r"audit/(worst_pair|equality_test/(statistic|p_value)|gaps/\d+/p_value)"),
    (weighted, r"audit/rates/\d+/share"),
    (counts_the_silent, r"audit/(gaps/\d+/(sensitivity_|verdict)|verdict|worst_pair)"),
    (against_everyone, PLANNED),
    (small_sample, PLANNED),
    (few_rows_and_no_verdict, r"audit/worst_pair"),
]
