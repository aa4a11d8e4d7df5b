"""The global random generators, which a user's model or layer may draw from: PyTorch's, Python's, NumPy's."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def seed_generators(device: torch.device, seed: int) -> None:
    # `torch.manual_seed` visits every kind of device, which is slow next to a small network's step.
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)
    # Python and NumPy use PyTorch's algorithm, so one seed would give all three related numbers.
    random.seed(seed + 1)
    np.random.seed((seed + 2) % 2**32)


@contextmanager
def forked_generators(device: torch.device) -> Iterator[None]:
    """After the block, the generators go on as if it had drawn nothing."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([] if device.type == "cpu" else [device.index], device_type=device.type):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def next_draws() -> tuple[float, float, float]:
    """A number from each generator of the CPU. They tell whether something has drawn since the seeding."""
    return float(torch.rand((), dtype=torch.float64)), random.random(), np.random.random()
