"""Subset selection (Ye and Barg, 2018)."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array, read_only, sum_of_others
from .exchangeable import Chances, Exchangeable
from .mechanism import Uniform


@dataclass(frozen=True, eq=False)
class SubsetSelection(Exchangeable):
    """Reports a set of `subset_size` groups; a set with the true group is e^ε times as likely as another."""

    subset_size: int | Array

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = np.array(self.subset_size)
        if sizes.min() < 1 or (sizes % 1).any():
            raise InputError("no_information", "The subset size must be a whole number of at least 1.")
        object.__setattr__(self, "subset_size", read_only(sizes) if sizes.ndim else int(sizes))
        if sizes.max() >= self.group_count:
            raise InputError(
                "no_information",
                "With {group_count} groups the subset size must be at most {largest}; a report of all says nothing.",
                group_count=self.group_count,
                largest=self.group_count - 1,
            )

    def chances(self) -> Chances:
        size = self.subset_size
        others = self.group_count - 1
        exponent = np.negative(self.epsilon)
        left_out = self.group_count - size
        p = size / (size + left_out * np.exp(exponent))
        not_p = p * left_out * np.exp(exponent) / size
        contrast = -np.expm1(exponent) * p * left_out / others
        q = (size - 1 + not_p) / others
        not_q = (left_out - 1 + p) / others
        return Chances(p, not_p, q, not_q, p_minus_q=contrast)

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        # The report is the groups with the lowest keys; the true group's key puts it first or last.
        keys = uniform((len(groups), self.group_count))
        keys[np.arange(len(groups)), groups] = np.where(uniform(groups.shape) < self.chances().not_p, 2, -1)
        bits: Array = keys.argsort(axis=1).argsort(axis=1) < self.subset_size
        return bits

    def greatest_chances(self, shares: Array) -> Array:
        # The most telling set holds the group and the smallest others.
        ordered = np.sort(shares)
        size = int(np.max(self.subset_size))
        fewest = ordered[..., : size - 1].sum(axis=-1, keepdims=True)
        fellows = fewest + (ordered[..., size - 1, None] - shares).clip(0)
        rest = (sum_of_others(shares) - fellows).clip(0)
        chances: Array = shares / (shares + fellows + np.exp(np.negative(self.epsilon))[..., None] * rest)
        return chances

    def why_impossible(self, reports: Array) -> tuple[int, str] | None:
        named = reports.sum(axis=1)
        wrong = np.flatnonzero(named != np.max(self.subset_size))
        if not wrong.size:
            return None
        message = f"Names {named[wrong[0]]} groups, but every report of this mechanism names {self.subset_size}."
        return int(wrong[0]), message
