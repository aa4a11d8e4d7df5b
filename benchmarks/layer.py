"""The layer, forward and backward, beside the plain layer and a bare copy."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean

import torch
from torch import Tensor

from benchmarks import plain
from benchmarks.timing import CPU, medians, table
from goodnoise.regularizers import patch_shuffle

SHAPES = [(64, 3, 24, 24), (128, 64, 12, 12), (32, 32, 48, 48)]
PATCHES = [(1, 2), (2, 2), (2, 4), (3, 3), (4, 4), (6, 6)]
EPSILONS = [0.01, 0.05, 0.3]
LAYOUTS = [torch.contiguous_format, torch.channels_last]


def _case(x: Tensor, patch: tuple[int, int], epsilon: float) -> dict[str, float]:
    gradient = torch.ones_like(x)

    def both_ways(layer: Callable[[Tensor, tuple[int, int], float], Tensor]) -> Callable[[], object]:
        return lambda: torch.autograd.grad(layer(x, patch, epsilon), x, gradient)

    actions = {"ours": both_ways(patch_shuffle), "plain": both_ways(plain.patch_shuffle)}
    actions["copy"] = lambda: (x.detach().clone(), gradient.clone())
    # Three calls a turn, or each would mostly measure what the one before left in the caches and the heap.
    thrice = {
        name: lambda action=action: [action() and None for _ in range(3)] for name, action in actions.items()
    }
    return medians(thrice, 7 if x.numel() > 1e6 else 21)


def measure(device: torch.device = CPU) -> str:
    torch.set_num_threads(1)
    groups = defaultdict(list)
    for shape, patch, epsilon, layout in itertools.product(SHAPES, PATCHES, EPSILONS, LAYOUTS):
        x = torch.randn(shape, device=device).contiguous(memory_format=layout)
        times = _case(x.requires_grad_(), patch, epsilon)
        names = ["**All**", f"ε = {epsilon}", "{}x{} patches".format(*patch), "x".join(map(str, shape))]
        for order, name in enumerate([*names, str(layout).removeprefix("torch.")]):
            groups[order, name].append(times)
    rows = [
        [
            name,
            f"**{geometric_mean(case['plain'] / case['ours'] for case in cases):.1f}x**",
            f"{min(case['plain'] / case['ours'] for case in cases):.1f}x",
            f"{geometric_mean(case['ours'] / case['copy'] for case in cases):.1f}",
        ]
        for (_, name), cases in sorted(groups.items(), key=lambda group: group[0][0])
    ]
    return table(
        ["Cases", "Speed-up, geometric mean", "Worst case", "Time in bare copies, there and back"], rows
    )
