"""Table II: dimension noise, with m picked as the paper seems to, and with two controls."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from goodnoise.experiments.streams import seeded, stream
from goodnoise.experiments.studies.tabular.schema import DimensionNoiseExperiment
from goodnoise.regularizers.dimension_noise import DimensionNoise
from goodnoise.regularizers.rectifying_points import Floats, Points

Rows = NDArray[np.intp]


def results(experiment: DimensionNoiseExperiment, data: Points, seed: int) -> dict[str, float]:
    study, model = experiment.study, seeded(experiment.model.partial()(), stream(seed, "fit"))
    train, test = halves(data.y, np.random.default_rng(stream(seed, "split")).permutation(len(data.y)))
    x = StandardScaler().fit(data.x[train]).transform(data.x)
    folds = StratifiedKFold(study.folds, shuffle=True, random_state=stream(seed, "folds") % 2**32)
    inner = [(train[fit], train[held]) for fit, held in folds.split(train, data.y[train])]

    def accuracy(features: Floats, fit: Rows = train, held: Rows = test) -> float:
        return 100 * float(
            np.mean(model.fit(features[fit], data.y[fit]).predict(features[held]) == data.y[held])
        )

    tested, validated, placebo = {}, {}, {}
    for m in study.m:
        noise = DimensionNoise(m, study.low, study.high, stream(seed, "projection", m) % 2**32)
        noisy = noise.fit_transform(x)
        coins = np.random.default_rng(stream(seed, "placebo", m)).choice([-1.0, 1.0], (len(x), m))
        tested[m], placebo[m] = accuracy(noisy), accuracy(np.hstack([x, coins]))
        validated[m] = round(sum(accuracy(noisy, *fold) for fold in inner), 9) if len(study.m) > 1 else 0
    # Of equal scores, the first m wins.
    by_test, by_folds = (max(scores, key=scores.__getitem__) for scores in (tested, validated))
    return {
        "cv_picked": tested[by_folds],
        "clean": accuracy(x),
        "test_picked": tested[by_test],
        "placebo": max(placebo.values()),
        "m_test_picked": by_test,
        "m_cv_picked": by_folds,
    }


def halves(labels: NDArray[Any], order: Rows) -> tuple[Rows, Rows]:
    """The first half of each class's rows in `order`, rounded up, and the rest."""
    parts = [np.array_split(order[labels[order] == label], 2) for label in np.unique(labels)]
    return np.concatenate([first for first, _ in parts]), np.concatenate([second for _, second in parts])
