"""The commands, each with the two examples that open its help. The tests run those."""

from typing import NamedTuple


class Command(NamedTuple):
    purpose: str
    examples: tuple[str, str]
    question: str = ""
    statuses: str | None = None


_AUDIT_STATUSES = (
    "Exit status: 0 pass, or no tolerance given; 1 fail; 2 bad input or no answer; 3 inconclusive. "
    "A pipeline therefore goes on only when fairness is shown."
)
_DECISIONS = "people.csv --group race --prediction hired"
_TRUE = f"{_DECISIONS} --keyed-by true_group"
_GROUPS = "--domain a --domain b"
_CLASSIFIER = "--label qualified --prediction hired --metric equal_opportunity"
_PROXY = "people.csv --prediction hired --proxy a=p_a --proxy b=p_b"

COMMANDS = {
    "": Command(
        "what privatized or missing attributes cost a fairness study",
        (f"audit {_TRUE} --min-ratio 0.8", f"plan sample-size {_TRUE} --epsilon 1 --gap 0.05"),
    ),
    "serve": Command("start the service", ("serve", "serve --port 8080 --workers 2")),
    "sql": Command(
        "print the query that aggregates a table",
        (
            "sql --dialect postgres --table hr.applicants --group race --prediction hired",
            f"sql --dialect bigquery --table hr.applicants --group race {_CLASSIFIER} --where year=2026",
        ),
        "sql",
    ),
    "aggregate": Command(
        "print a file's population as JSON",
        (f"aggregate {_TRUE}", f"aggregate {_DECISIONS} --central-epsilon 1 {_GROUPS}"),
        "aggregate",
    ),
    "privatize": Command(
        "copy a table, with each person's group replaced by a randomized report",
        (
            f"privatize people.csv --group race --epsilon 1 {_GROUPS} --out private.csv",
            f"privatize people.csv --group race --person id --epsilon 2 {_GROUPS} --out private.csv.gz",
        ),
        "privatize",
    ),
    "cost": Command(
        "what privacy costs",
        (f"cost {_TRUE} --epsilon 1", f"cost {_TRUE} --mechanism none --response-rate 0.8"),
        "cost",
    ),
    "curve": Command(
        "what privacy costs over a range of ε",
        (
            f"curve {_TRUE} --epsilon 0.5 --epsilon 1 --epsilon 2",
            f"curve {_TRUE} --epsilon 1 --mechanism unary_encoding",
        ),
        "curve",
    ),
    "audit": Command(
        "how unfair the model really is",
        (
            f"audit {_TRUE} --min-ratio 0.8",
            "audit counts.csv --group race --events selected --count applicants --keyed-by true_group",
        ),
        "audit",
        _AUDIT_STATUSES,
    ),
    "batch": Command(
        "many audits, from one JSON request",
        ("batch audits.json", "batch audits.json --json"),
        "audit_batch",
        _AUDIT_STATUSES,
    ),
    "monitor": Command(
        "watch a model over time",
        (
            f"monitor {_TRUE} --period day --max-gap 0.05",
            f"monitor {_TRUE} --period day --every week --min-ratio 0.8 --out monitor.html",
        ),
        "monitor",
        "Exit status: 0 no alarm, which is not a pass; 1 alarm; 2 bad input or no answer; 3 a withheld verdict.",
    ),
    "scores": Command(
        "a score's AUC, calibration and thresholds, for each group",
        (
            "scores people.csv --group race --label qualified --prediction score --keyed-by true_group",
            f"scores people.csv --group race --label qualified --prediction score --epsilon 2 {_GROUPS}",
        ),
        "scores",
    ),
    "models": Command(
        "choose among models, or gate a new one",
        (
            f"models {_TRUE} --prediction hired_new --label qualified --max-gap 0.05 --out models.html",
            f"models {_TRUE} --baseline hired_new --max-widening 0.01",
        ),
        "models",
        "Exit status: 0 a model is selected, or nothing was asked; 1 all fail; 2 bad input; 3 inconclusive.",
    ),
    "report": Command(
        "an audit as an HTML report to sign",
        (
            f"report {_TRUE} --min-ratio 0.8 --out report.html",
            f"report {_TRUE} --group sex --rules nyc_ll144 --out report.html",
        ),
        "report",
        _AUDIT_STATUSES,
    ),
    "run": Command(
        "every question of a study file",
        ("run study.toml", "run study.toml --out report.html"),
        statuses=_AUDIT_STATUSES,
    ),
    "plan": Command(
        "plan a study", (f"plan sample-size {_TRUE} --epsilon 1 --gap 0.05", f"plan epsilon {_TRUE} --min-are 0.5")
    ),
    "plan sample-size": Command(
        "the people needed to detect --gap, or for a verdict",
        (
            f"plan sample-size {_TRUE} --epsilon 1 --gap 0.05",
            f"plan sample-size {_TRUE} --epsilon 1 --min-ratio 0.8",
        ),
        "plan_sample_size",
    ),
    "plan epsilon": Command(
        "the smallest ε that can detect --gap, or keep --min-are",
        (f"plan epsilon {_TRUE} --gap 0.05 --sample-size 50000", f"plan epsilon {_TRUE} --min-are 0.5"),
        "plan_epsilon",
    ),
    "plan detectable-gap": Command(
        "the smallest gap that the sample can detect",
        (
            f"plan detectable-gap {_TRUE} --epsilon 1",
            f"plan detectable-gap {_TRUE} --epsilon 1 --sample-size 50000 --power 0.9",
        ),
        "plan_detectable_gap",
    ),
    "plan power": Command(
        "the chance of detecting --gap",
        (
            f"plan power {_TRUE} --epsilon 1 --gap 0.05",
            f"plan power {_TRUE} --epsilon 1 --max-gap 0.05 --sample-size 50000",
        ),
        "plan_power",
    ),
    "plan whom-to-ask": Command(
        "whom to ask for their group, for a --budget or a goal",
        (
            f"plan whom-to-ask {_PROXY} --mechanism none --budget 100",
            f"plan whom-to-ask {_PROXY} --mechanism none --gap 0.2",
        ),
        "plan_whom_to_ask",
    ),
    "plan training": Command(
        "the bound to train a fair model with",
        (
            f"plan training {_TRUE} --epsilon 1 --max-gap 0.05 --sample-size 50000",
            f"plan training {_TRUE} --epsilon 2 --min-ratio 0.8 --sample-size 50000 --audit-size 20000",
        ),
        "plan_training",
    ),
    "compare": Command(
        "rank the standard mechanisms",
        (f"compare {_TRUE} --epsilon 1", f"compare {_TRUE} --epsilon 1 --json"),
        "compare_mechanisms",
    ),
    "design": Command(
        "design the best mechanism",
        (f"design {_TRUE} --epsilon 1", f"design {_TRUE} --epsilon 1 --response-rate 0.8"),
        "design_mechanism",
    ),
    "ask": Command(
        "copy a table, and draw the people to ask for their group",
        (
            f"ask {_PROXY} --mechanism none --budget 100 --out sample.csv",
            f"ask {_PROXY} --epsilon 2 --budget 200 --out sample.parquet",
        ),
        "plan_whom_to_ask",
    ),
}
