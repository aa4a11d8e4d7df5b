"""Every random choice of a run has its own stream, so that two runs with one seed are paired."""

import hashlib
from typing import Any


def stream(seed: int, purpose: str, *place: int | str) -> int:
    """A seed that depends on the run's seed, on what it is for, and on a site, step or split."""
    hashed = hashlib.blake2b(repr((seed, purpose, *place)).encode(), digest_size=8)
    return int.from_bytes(hashed.digest()) >> 2


def seeded(estimator: Any, seed: int) -> Any:
    """Set every `random_state` of a scikit-learn estimator that is still None."""
    unset = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unset, seed % 2**32))
