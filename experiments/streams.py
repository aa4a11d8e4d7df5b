"""Every random choice of a run has its own stream, so that two runs with one seed are paired."""

import hashlib


def stream(seed: int, purpose: str, *place: int | str) -> int:
    """A seed that depends on the run's seed, on what it is for, and on a site, step or split."""
    hashed = hashlib.blake2b(repr((seed, purpose, *place)).encode(), digest_size=8)
    return int.from_bytes(hashed.digest()) >> 2
