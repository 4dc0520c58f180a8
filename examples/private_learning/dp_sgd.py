"""Training by Opacus's DP-SGD."""

import math
import warnings
from functools import cache

import torch
from opacus import GradSampleModuleFastGradientClipping
from opacus.accountants.utils import get_noise_multiplier
from opacus.optimizers import DPOptimizerFastGradientClipping
from opacus.utils.fast_gradient_clipping_utils import DPLossFastGradientClipping

CLIPPING = 1.0
# Opacus's own orders stop at 63, which can't certify the smallest ε.
_ORDERS = [1 + tenths / 10 for tenths in range(5, 100, 5)] + sorted({round(11 * 1.15**step) for step in range(36)})


@cache
def noise_for(epsilon, delta, rate, steps):
    return get_noise_multiplier(
        target_epsilon=epsilon,
        target_delta=delta,
        sample_rate=rate,
        steps=steps,
        epsilon_tolerance=epsilon / 100,
        alphas=_ORDERS,
    )


def predictions(make_model, features, labels, tested, *, epsilon, delta, epochs, rate, learning_rate, seed):
    """Each step takes each row with chance `rate`. An infinite ε trains with neither clipping nor noise."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    warnings.filterwarnings("ignore", "Full backward hook")
    network, steps = make_model(), round(epochs / rate)
    model, loss = network, torch.nn.CrossEntropyLoss()
    optimizer = adam = torch.optim.Adam(network.parameters(), learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)
    if epsilon < math.inf:
        model = GradSampleModuleFastGradientClipping(network, max_grad_norm=CLIPPING)
        optimizer = DPOptimizerFastGradientClipping(
            adam,
            noise_multiplier=noise_for(epsilon, delta, rate, steps),
            max_grad_norm=CLIPPING,
            expected_batch_size=round(rate * len(labels)),
        )
        loss = DPLossFastGradientClipping(model, optimizer, loss)
    features, labels = torch.from_numpy(features), torch.from_numpy(labels)
    for _ in range(steps):
        batch = torch.rand(len(labels)) < rate
        optimizer.zero_grad()
        loss(model(features[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        return network.eval()(torch.from_numpy(tested)).argmax(dim=1).numpy()
