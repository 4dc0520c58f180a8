"""A family of mechanisms at many ε at once."""

from ..core.arrays import Array
from ..core.mechanisms import Mechanism
from ..core.subset_size import best_subset_size
from .channels import Channel
from .setting import Setting


def subset_sizes(channel: Channel, setting: Setting, epsilons: Array) -> Array | None:
    """The best size at each ε, where the family leaves it open."""
    if channel.kind != "subset_selection" or channel.subset_size is not None:
        return None
    return best_subset_size(epsilons, setting.populations(), setting.against)


def members(channel: Channel, setting: Setting, epsilons: Array) -> Mechanism:
    return channel.build(epsilons, subset_sizes(channel, setting, epsilons))
