"""The two examples that open each command's help. The tests run them."""

_DECISIONS = "people.csv --group race --prediction hired"
_TRUE = f"{_DECISIONS} --keyed-by true_group"
_GROUPS = "--domain a --domain b"
_CLASSIFIER = "--label qualified --prediction hired --metric equal_opportunity"

EXAMPLES = {
    "": (f"audit {_TRUE} --min-ratio 0.8", f"plan sample-size {_TRUE} --epsilon 1 --gap 0.05"),
    "serve": ("serve", "serve --port 8080 --workers 2"),
    "sql": (
        "sql --dialect postgres --table hr.applicants --group race --prediction hired",
        f"sql --dialect bigquery --table hr.applicants --group race {_CLASSIFIER} --where year=2026",
    ),
    "aggregate": (f"aggregate {_TRUE}", f"aggregate {_DECISIONS} --central-epsilon 1 {_GROUPS}"),
    "privatize": (
        f"privatize people.csv --group race --epsilon 1 {_GROUPS} --out private.csv",
        f"privatize people.csv --group race --person id --epsilon 2 {_GROUPS} --out private.csv.gz",
    ),
    "cost": (f"cost {_TRUE} --epsilon 1", f"cost {_TRUE} --mechanism none --response-rate 0.8"),
    "curve": (
        f"curve {_TRUE} --epsilon 0.5 --epsilon 1 --epsilon 2",
        f"curve {_TRUE} --epsilon 1 --mechanism unary_encoding",
    ),
    "audit": (
        f"audit {_TRUE} --min-ratio 0.8",
        "audit counts.csv --group race --events selected --count applicants --keyed-by true_group",
    ),
    "batch": ("batch audits.json", "batch audits.json --json"),
    "monitor": (
        f"monitor {_TRUE} --period day --max-gap 0.05",
        f"monitor {_TRUE} --period day --every week --min-ratio 0.8 --out monitor.html",
    ),
    "scores": (
        "scores people.csv --group race --label qualified --prediction score --keyed-by true_group",
        f"scores people.csv --group race --label qualified --prediction score --epsilon 2 {_GROUPS}",
    ),
    "models": (
        f"models {_TRUE} --prediction hired_new --label qualified --max-gap 0.05 --out models.html",
        "models people.csv --group race --baseline hired --prediction hired_new --mechanism none --max-widening 0.01",
    ),
    "report": (
        f"report {_TRUE} --min-ratio 0.8 --out report.html",
        f"report {_TRUE} --group sex --rules nyc_ll144 --out report.html",
    ),
    "plan": (f"plan sample-size {_TRUE} --epsilon 1 --gap 0.05", f"plan epsilon {_TRUE} --min-are 0.5"),
    "plan sample-size": (
        f"plan sample-size {_TRUE} --epsilon 1 --gap 0.05",
        f"plan sample-size {_TRUE} --epsilon 1 --min-ratio 0.8",
    ),
    "plan epsilon": (f"plan epsilon {_TRUE} --gap 0.05 --sample-size 50000", f"plan epsilon {_TRUE} --min-are 0.5"),
    "plan detectable-gap": (
        f"plan detectable-gap {_TRUE} --epsilon 1",
        f"plan detectable-gap {_TRUE} --epsilon 1 --sample-size 50000 --power 0.9",
    ),
    "plan power": (
        f"plan power {_TRUE} --epsilon 1 --gap 0.05",
        f"plan power {_TRUE} --epsilon 1 --max-gap 0.05 --sample-size 50000",
    ),
    "plan whom-to-ask": (
        "plan whom-to-ask people.csv --prediction hired --proxy a=p_a --proxy b=p_b --mechanism none --budget 100",
        "plan whom-to-ask people.csv --prediction hired --proxy a=p_a --proxy b=p_b --mechanism none --gap 0.2",
    ),
    "plan training": (
        f"plan training {_TRUE} --epsilon 1 --max-gap 0.05 --sample-size 50000",
        f"plan training {_TRUE} --epsilon 2 --min-ratio 0.8 --sample-size 50000 --audit-size 20000",
    ),
    "compare": (f"compare {_TRUE} --epsilon 1", f"compare {_TRUE} --epsilon 1 --json"),
    "design": (f"design {_TRUE} --epsilon 1", f"design {_TRUE} --epsilon 1 --response-rate 0.8"),
    "ask": (
        "ask people.csv --prediction hired --proxy a=p_a --proxy b=p_b --mechanism none --budget 100 --out sample.csv",
        "ask people.csv --prediction hired --proxy a=p_a --proxy b=p_b --epsilon 2 --budget 200 --out sample.parquet",
    ),
}
