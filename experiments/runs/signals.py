"""Stopping without losing work."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SLURM_TIME_LIMIT = signal.SIGUSR2


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Signals that are ignored, as under `nohup`, stay ignored."""
    earlier = {n: signal.signal(n, handler) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Collect signals in a list for the block to watch, and deliver them when it ends."""
    caught: list[int] = []
    try:
        with handling([*STOPS, _SLURM_TIME_LIMIT], lambda number, _: caught.append(number)):
            yield caught
    finally:
        # Requeuing a job makes Slurm send SIGTERM, which must not pass for a request to stop for good.
        with handling([signal.SIGTERM] if _SLURM_TIME_LIMIT in caught else [], lambda *_: None):
            for number in caught:
                signal.raise_signal(number)
