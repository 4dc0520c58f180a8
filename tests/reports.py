"""One report of each kind, from made-up counts."""

from privacy_cost.api.examples import EXAMPLES
from tests.support import NONE, events, moments, randomized

RACES = ("White", "Black or African American", "Hispanic or Latino", "Asian", "Two or more races")
SIZES = {
    (sex, race): size
    for sex in ("Female", "Male")
    for race, size in zip(RACES, (90_000, 40_000, 30_000, 20_000, 2000), strict=True)
}
HIRING = {
    key: (round(size * (0.11 if size == 2000 else 0.39 + 0.01 * (key[0] == "Male"))), size)
    for key, size in SIZES.items()
}
JOBS = {
    ("clerk", "men"): (1000, 0.2),
    ("clerk", "women"): (9000, 0.2),
    ("driver", "men"): (9000, 0.4125),
    ("driver", "women"): (1000, 0.4125),
}


def pay(name, count, mean, deviation=9000):
    squares = mean**2 + deviation**2
    powers = {
        "sum_ggg": mean**3 + 3 * mean * deviation**2,
        "sum_gggg": mean**4 + 6 * (mean * deviation) ** 2 + 3 * deviation**4,
    }
    return {
        "name": name,
        "count": count,
        **{key: count * one for key, one in {"sum_g": mean, "sum_gg": squares, **powers}.items()},
    }


def watched(rates_by_day, **keys):
    return [
        row | {"period": f"2026-03-{day:02}", **keys}
        for day, rates in enumerate(rates_by_day, 1)
        for row in events(
            {name: (rate * size, size) for name, rate, size in zip("abc", rates, (5000, 2000, 2000), strict=True)}
        )["groups"]
    ]


# From the tenth day on, b and c are each within 5 points of the reference, and 9 apart.
LASTING_GAP = watched([(0.3, 0.3, 0.3)] * 9 + [(0.3, 0.345, 0.255)] * 19)
HEADING = {"outcome": "Was invited to interview.", "data_source": "Made-up counts for 2026.", "date": "2026-12-01"}
REPORTS = {
    name: HEADING | request
    for name, request in {
        "randomized": {"audit": EXAMPLES["audit"] | {"max_gap": 0.15}},
        "law": {
            "audit": {"mechanism": NONE, "population": events(HIRING | {None: (4000, 11_000)}, key="values")},
            "rules": "nyc_ll144",
            "attribute_names": ["sex", "race or ethnicity"],
            "title": "Bias audit of the screening tool for warehouse and delivery applicants",
        },
        "crowded": {
            "audit": {
                "mechanism": randomized(9, [" × ".join(key) for key in SIZES]),
                "population": events(HIRING | {None: (4000, 11_000)}, key="values"),
                "max_misreport": 0.001,
            },
            "rules": "nyc_ll144",
            "attribute_names": ["sex", "race or ethnicity"],
            "outcome": "A long description of what was measured. " * 40,
            "data_source": "A long description of the data. " * 50,
        },
        "adjusted": {
            "audit": {
                "mechanism": NONE,
                "population": moments(
                    [
                        {"segment": job, **events({sex: (round(n * rate), n)})["groups"][0]}
                        for (job, sex), (n, rate) in JOBS.items()
                    ]
                ),
                "segments": "adjust",
                "max_gap": 0.05,
            }
        },
        "pay": {
            "audit": {
                "mechanism": NONE,
                "population": moments([pay("men", 900, 71_500), pay("women", 700, 58_690)], "true_group"),
                "max_gap": 2000,
            },
            "outcome": "Yearly salary, in dollars.",
        },
        "monitor": {"monitor": {"mechanism": NONE, "population": moments(LASTING_GAP), "max_gap": 0.05}},
        "segments": {
            "monitor": {
                "mechanism": NONE,
                "population": moments(
                    [row | {"segment": "north"} for row in LASTING_GAP] + watched([(0.3,) * 3] * 28, segment="south")
                ),
                "max_gap": 0.05,
                "segments": "each",
            }
        },
        "scores": {"scores": EXAMPLES["scores"]},
        "models": {"models": EXAMPLES["models"]},
    }.items()
}
