"""The private forest of Fletcher and Islam (2017), which is diffprivlib's, at any depth.

Splits ignore the data, so only the nodes that some row reaches need to be drawn. diffprivlib builds them all.
"""

import numpy as np


def leaves(rng, rows, bounds, depth, categorical=()):
    """Each row's leaf in one random tree. A categorical feature splits by value, and only once on a path."""
    node, (low, high) = np.zeros(len(rows), int), (np.array([side], float) for side in bounds)
    free, by_value = np.ones_like(low, bool), np.isin(np.arange(rows.shape[1]), categorical)
    for _ in range(depth):
        nodes, feature = np.arange(len(low)), (rng.random(low.shape) * free).argmax(axis=1)
        cut, values = rng.uniform(low[nodes, feature], high[nodes, feature]), rows[np.arange(len(rows)), feature[node]]
        branch = np.where(by_value[feature[node]], values, values > cut[node]).astype(int)
        children, node = np.unique(node * (branch.max() + 1) + branch, return_inverse=True)
        parent, side = np.divmod(children, branch.max() + 1)
        low, high, free, at = low[parent], high[parent], free[parent], (np.arange(len(parent)), feature[parent])
        low[at], high[at] = np.where(side, cut[parent], low[at]), np.where(side, high[at], cut[parent])
        free[at] = ~by_value[at[1]]
    return node


def forest_predictions(rng, features, labels, tested, epsilons, trees=10, **shape):
    """For each ε, the vote of trees that each learn from their own rows. A tie goes to 0, as in diffprivlib."""
    votes = np.zeros((len(epsilons), len(tested)))
    for own in np.array_split(rng.permutation(len(labels)), trees):
        leaf = leaves(rng, np.concatenate([features[own], tested]), **shape)
        lead = np.bincount(leaf[: len(own)], 2.0 * labels[own] - 1, leaf.max() + 1)
        # Permute-and-flip between two classes gives the rarer with chance e^(−ε × the lead) / 2.
        flipped = rng.random((len(epsilons), len(lead))) < np.exp(-np.outer(epsilons, np.abs(lead))) / 2
        votes += ((lead > 0) ^ flipped)[:, leaf[len(own) :]]
    return votes > trees / 2
