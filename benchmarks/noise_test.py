"""How often `assess_noise` says "π-noise", on made-up tables where the right answer is known."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import table
from goodnoise.experiments.pinoise import assess_noise, mutual_information
from goodnoise.experiments.pinoise.residuals import Floats

# From the features, the labels and three columns of standard normal jitter.
Noise = Callable[[Floats, Floats, Floats], Floats]

SHAPES = [(30, 3), (200, 3), (60, 30)]  # rows and features
USELESS: dict[str, Noise] = {
    "Independent": lambda x, y, jitter: jitter,
    "Copies": lambda x, y, jitter: x[:, :3],
    "Copies with jitter of sd 0.1": lambda x, y, jitter: x[:, :3] + 0.1 * jitter,
    "Mixtures": lambda x, y, jitter: _mixture(x) + 0 * jitter,
    "Mixtures with jitter of sd 0.5": lambda x, y, jitter: _mixture(x) + 0.5 * jitter,
}
USEFUL: dict[str, Noise] = {
    "The label with jitter": lambda x, y, jitter: y + jitter,
    "The features' own error with jitter": lambda x, y, jitter: 0.5 * jitter - (x[:, :3] - y),
}


def _mixture(x: Floats) -> Floats:
    """Mostly the direction that separates the classes, which is the one that weakens a penalty most."""
    return np.asarray(x[:, :3].sum(axis=1, keepdims=True) + 0.1 * x.sum(axis=1, keepdims=True))


def draw(noise: Noise, rows: int, features: int, seed: int) -> tuple[Floats, Floats, Floats]:
    """Two classes, whose means are 1.5 standard deviations apart in each of the first three features."""
    rng = np.random.default_rng(seed)
    y = np.resize([0, 1.5], (rows, 1))
    x = rng.normal(size=(rows, features))
    x[:, :3] += y
    return x, y, noise(x, y, rng.normal(size=(rows, 3)))


def _is_pi_noise(noise: Noise, rows: int, features: int, additive: bool, seed: int) -> bool:
    x, y, columns = draw(noise, rows, features, seed)
    if additive:
        columns = np.pad(columns, [(0, 0), (0, features - 3)])
    # An estimate that is not positive fails the first test, so the shuffles are saved.
    return (
        mutual_information(x, y > 0, columns, additive=additive, seed=seed) > 0
        and assess_noise(x, y > 0, columns, additive=additive, permutations=19, seed=seed).is_pi_noise
    )


def measure() -> str:
    settings = [(*shape, additive) for additive in (False, True) for shape in SHAPES]
    lines = []
    for noises, draws in ((USELESS, 100), (USEFUL, 20)):
        for name, noise in noises.items():
            counts = [sum(_is_pi_noise(noise, *each, seed) for seed in range(draws)) for each in settings]
            lines.append([name, str(draws), *map(str, counts)])
    heads = [f"{rows} x {features}{', added' if additive else ''}" for rows, features, additive in settings]
    return table(["Noise", "Draws", *heads], lines)


if __name__ == "__main__":
    with threadpool_limits(1):
        print(measure())
