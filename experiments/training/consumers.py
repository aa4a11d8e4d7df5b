"""What happens between the steps of training: progress, checkpoints, and stopping on a signal."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence

from goodnoise.experiments.signals import held_signals

Consumer = Callable[[], None]


def run_to_end(steps: Iterator[int], consumers: Sequence[Consumer], save: Consumer) -> None:
    """Call the consumers after each step. A signal takes effect between two steps, after `save`."""
    for first in steps:  # it may compile for minutes, and a signal then loses nothing
        with held_signals() as caught:
            for _ in itertools.chain([first], steps):
                for consumer in consumers:
                    consumer()
                if caught:
                    break
            save()


def every(seconds: float, action: Consumer, at_once: bool = False) -> Consumer:
    due = time.monotonic() + (0 if at_once else seconds)

    def consumer() -> None:
        nonlocal due
        if time.monotonic() >= due:
            action()
            due = time.monotonic() + seconds

    return consumer
