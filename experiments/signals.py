"""Stopping without losing work."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# What submitit has Slurm send before the time limit. Some clusters send it at a preemption too.
SLURM_WARNING = signal.Signals[f"SIG{os.environ.get('SUBMITIT_PREEMPT_SIGNAL', 'USR2')}"]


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
def stopping_at(stop_time: float | None) -> Iterator[threading.Event]:
    """Send the main thread a SIGTERM at `stop_time`. The event says whether that has happened."""
    out_of_time = threading.Event()

    def stop() -> None:
        out_of_time.set()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    timer = threading.Timer((stop_time or 0) - time.time(), stop)
    if stop_time is not None:
        timer.start()
    try:
        yield out_of_time
    finally:
        timer.cancel()


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Collect signals in a list for the block to watch, and deliver them when it ends."""
    caught: list[int] = []
    try:
        with handling([*STOPS, SLURM_WARNING], lambda number, _: caught.append(number)):
            yield caught
    finally:
        # Requeuing a job makes Slurm send SIGTERM, which must not pass for a request to stop for good.
        with handling([signal.SIGTERM] if SLURM_WARNING in caught else [], lambda *_: None):
            for number in caught:
                signal.raise_signal(number)
