"""Checks of a regularizer's arguments. Each returns the value that it was given."""

import math


def positive(name: str, value: float) -> float:
    if not (_is_number(value) and 0 < value < math.inf):
        raise ValueError(f"{name} should be a number above 0, not {value!r}")
    return value


def share(name: str, value: float) -> float:
    """Zero is refused, since the regularizer would then be a baseline under another name."""
    if not (_is_number(value) and 0 < value <= 1):
        raise ValueError(f"{name} should be a number above 0 and at most 1, not {value!r}")
    return value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
