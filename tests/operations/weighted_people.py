"""A few people with scores and sample weights."""

import pandas as pd

COLUMNS = {"group": "g", "label": "y", "keyed_by": "true_group"}


def people(rng, rows=600):
    label = rng.random(rows) < 0.4
    score = (rng.normal(size=rows) + label).round().clip(0, 2)
    return pd.DataFrame({"g": rng.choice(["a", "b"], rows), "y": label, "s": score, "w": rng.lognormal(0, 0.6, rows)})
