"""Merging groups after the correction: a merged group's weight is the sum of its members'.

Relabelling their reports instead would change the mechanism, and give a wrong answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...definitions.names import NAME_SEPARATOR, listing
from ..errors import InputError
from ..numerics.arrays import Array, combine, diagonal_matrix, divide, total
from .weighted import Weighted


def new_names(
    groups: Sequence[str], attributes: Sequence[int] | None, unions: Mapping[str, Sequence[str]] | None
) -> list[str]:
    """What each group becomes: first its values of these `attributes` alone, and then its name in `unions`."""
    names = list(groups) if attributes is None else _attributes_of(groups, attributes)
    known = list(dict.fromkeys(names))
    renamed = dict[str, str]()
    for name, members in (unions or {}).items():
        for member in members:
            if member not in known:
                raise InputError(
                    "unknown_member",
                    "'{member}' is not a group. The groups are {names}.",
                    member=member,
                    names=listing(known, 10),
                )
            if renamed.setdefault(member, name) != name:
                raise InputError(
                    "unknown_member",
                    "'{member}' can't be part of both '{earlier}' and '{group}'.",
                    member=member,
                    earlier=renamed[member],
                    group=name,
                )
    taken = [name for name in unions or {} if name in known and name not in renamed]
    if taken:
        raise InputError(
            "unknown_member",
            "'{group}' is a group already. List it among the members, or use another name.",
            group=taken[0],
        )
    names = [renamed.get(name, name) for name in names]
    if len(set(names)) < 2:
        raise InputError("too_few_groups", "That leaves one group, and a gap needs two.")
    return names


def _attributes_of(groups: Sequence[str], attributes: Sequence[int]) -> list[str]:
    values = [name.split(NAME_SEPARATOR) for name in groups]
    width = len(values[0])
    if width < 2 or any(len(parts) != width for parts in values):
        raise InputError(
            "unknown_attribute",
            "The groups are not an intersection: each needs the same number of values, joined by '{separator}'.",
            separator=NAME_SEPARATOR,
        )
    if not 0 < len(attributes) == len(set(attributes).intersection(range(width))):
        raise InputError(
            "unknown_attribute", "Give each attribute once, by its position from 0 to {last}.", last=width - 1
        )
    return [NAME_SEPARATOR.join(parts[at] for at in attributes) for parts in values]


def merged(weighted: Weighted, names: Sequence[str]) -> Weighted:
    """`names` has each of the source's groups' new name. Groups that are merged already stay as they are."""
    groups = list(dict.fromkeys(names))
    if weighted.before_merging is not None or list(names) == list(weighted.groups):
        return weighted
    member = np.equal.outer(names, groups).astype(float)
    # A member that answers less often stands for more people with each answer.
    answered = combine(weighted.sums.count, weighted.weights).clip(0)
    answered = answered + 1e-9 * np.maximum(total(answered), 1)
    rates = combine(answered, member) / combine(answered / weighted.group_response_rates, member)
    scale = member * rates[..., None, :] / weighted.group_response_rates[..., None]

    noise = _merged_noise(weighted, member, scale, answered.shape)
    own = scale.sum(axis=-1)
    own_square = divide(combine(answered * (own**2 + noise), member), combine(answered * own, member), 1.0)
    return replace(
        weighted,
        groups=groups,
        weights=weighted.weights @ scale,
        random_pick=weighted.picked_at_random @ scale,
        noise=diagonal_matrix(own_square - 1).round(12),
        named=(weighted.named @ member).clip(0, 1),
        response_rates=None if weighted.response_rates is None else rates,
        before_merging=weighted,
    )


def _merged_noise(weighted: Weighted, member: Array, scale: Array, shape: tuple[int, ...]) -> Array:
    """For a person of each of the source's groups, the variance of the weight of the group that it is merged into."""
    noise = np.zeros(shape)
    for group, union in enumerate(member.argmax(axis=1)):
        fellows = np.flatnonzero(member[:, union])
        covariances = weighted.pair_noise(np.full_like(fellows, group), fellows)[..., fellows]
        noise[..., fellows] += scale[..., group, union, None] * combine(scale[..., fellows, union], covariances)
    return noise
