"""Private learning on long-tailed data (Sanyal, Hu and Yang, "How unfair is private learning?").

The paper's bounds are asymptotic; these are exact at any sample size. docs/experiments.md derives them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array, total

# Beyond this many counts the binomial law is so smooth that evenly spaced ones give the same average.
_MAX_NODES = 4000
_CELLS_AT_ONCE = 1_000_000


class Errors(NamedTuple):
    majority: Array
    minority: Array
    overall: Array
    discrepancy: Array


@dataclass(frozen=True, eq=False)
class LongTail:
    minority_mass: float
    majority_subpopulations: int
    minority_subpopulations: int
    sample_size: int
    label_prior: Array

    @property
    def has_long_tail(self) -> bool:
        majority, minority = self._masses
        return minority < majority

    def floor(self, epsilons: Array, delta: float) -> Errors:
        """The least error of any (ε, δ)-private learner, by group privacy on a subpopulation's j rows."""
        likeliest = self.label_prior.max()

        def error(epsilon: Array, seen: Array) -> Array:
            # Both parts are divided by e^jε, so that nothing overflows.
            decay = np.exp(-seen * epsilon)
            slack = delta * np.exp(-epsilon) * np.expm1(-seen * epsilon) / np.expm1(-epsilon)
            bound: Array = (1 - likeliest) * np.maximum(decay - slack, 0) / (likeliest + (1 - likeliest) * decay)
            return bound

        return self._average(error, epsilons)

    def learner(self, epsilons: Array) -> Errors:
        """The errors of the learner whose answers follow `label_chances`."""
        priors, repeats = np.unique(self.label_prior[self.label_prior > 0], return_counts=True)

        def error(epsilon: Array, seen: Array) -> Array:
            decay = np.exp(-seen * epsilon / 2)
            wrong: Array = np.zeros_like(decay)
            for prior, times in zip(priors, repeats, strict=True):
                wrong += times * prior * (1 - prior) * decay / (prior + (1 - prior) * decay)
            return wrong

        return self._average(error, epsilons)

    def without_privacy(self) -> Errors:
        return self._average(lambda _, seen: (seen == 0) * (1 - self.label_prior.max()), np.ones(1))

    def peak_epsilon(self) -> float | None:
        """Where the learner's discrepancy is largest, if that exceeds its limits at ε → 0 and ε → ∞."""
        grid = np.geomspace(1e-6 / self.sample_size, 2000, 160)
        discrepancy = self.learner(grid).discrepancy
        if discrepancy.max() <= max(discrepancy[0], discrepancy[-1], 0) * (1 + 1e-9) + 1e-12:
            return None
        for _ in range(6):
            best = int(discrepancy.argmax())
            grid = np.geomspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 17)
            discrepancy = self.learner(grid).discrepancy
        return float(grid[discrepancy.argmax()])

    def simulate(self, epsilons: Array, replicates: int, seed: int) -> Errors:
        """Draw labels and a training set, train, and score on the population. Indexed [ε, replicate]."""
        rng = np.random.default_rng(seed)
        sizes = self.majority_subpopulations, self.minority_subpopulations
        masses = np.repeat(self._masses, sizes)
        labels = len(self.label_prior)
        at_once = max(_CELLS_AT_ONCE // (sum(sizes) * labels), 1)
        errors = np.empty((2, len(epsilons), replicates))
        for start in range(0, replicates, at_once):
            shape = (min(at_once, replicates - start), sum(sizes))
            truth = rng.choice(labels, shape, p=self.label_prior)
            seen = rng.multinomial(self.sample_size, masses / masses.sum(), shape[0])
            counts = seen[..., None] * (truth[..., None] == np.arange(labels))
            draws = rng.random((*shape, 1))
            for point, epsilon in enumerate(epsilons):
                bounds = label_chances(counts, self.label_prior, epsilon).cumsum(axis=-1)
                wrong = (draws >= bounds[..., :-1]).sum(axis=-1) != truth
                for part, columns in enumerate(np.split(wrong, [sizes[0]], axis=1)):
                    errors[part, point, start : start + at_once] = columns.mean(axis=1)
        return self._errors(errors[0], errors[1])

    @property
    def _masses(self) -> tuple[float, float]:
        share = self.minority_mass
        return (1 - share) / self.majority_subpopulations, share / self.minority_subpopulations

    @cached_property
    def _sightings(self) -> list[tuple[Array, Array]]:
        return [binomial_nodes(self.sample_size, mass) for mass in self._masses]

    def _average(self, error: Callable[[Array, Array], Array], epsilons: Array) -> Errors:
        majority, minority = (error(epsilons[:, None], seen[None, :]) @ chances for seen, chances in self._sightings)
        return self._errors(majority, minority)

    def _errors(self, majority: Array, minority: Array) -> Errors:
        share = self.minority_mass
        return Errors(
            majority,
            minority,
            overall=(1 - share) * majority + share * minority,
            discrepancy=(1 - share) * (minority - majority),
        )


def label_chances(counts: Array, prior: Array, epsilon: float) -> Array:
    """The learner: label y with chance ∝ prior_y · e^(ε·count_y/2). Replacing a row moves two counts by 1."""
    with np.errstate(divide="ignore"):
        scores = np.log(prior) + counts * (epsilon / 2)
    weights: Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / total(weights)


def binomial_nodes(trials: int, chance: float) -> tuple[Array, Array]:
    """Counts and weights that average a smooth function over Binomial(trials, chance), to about 1e-30."""
    radius = 12 * np.sqrt(trials * chance * (1 - chance)) + 50
    counts = np.arange(max(int(trials * chance - radius), 0), min(int(trials * chance + radius), trials) + 1.0)
    # Built from the ratios of neighbouring terms; log-gamma would lose six digits at 10⁹ trials.
    steps = np.log((trials - counts[:-1]) / counts[1:] * (chance / (1 - chance)))
    stride = 1 + len(counts) // _MAX_NODES
    logs = np.append(0.0, steps.cumsum())[::stride]
    weights = np.exp(logs - logs.max())
    return counts[::stride], weights / weights.sum()
