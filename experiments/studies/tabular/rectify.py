"""Figures 4 to 6: a model fitted to data with added noise points, and with points meant to rectify them."""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from goodnoise.experiments.errors import UserError
from goodnoise.experiments.streams import seeded, stream
from goodnoise.experiments.studies.tabular.schema import Cluster, RectifyExperiment
from goodnoise.models.linear import MatchedKMeans
from goodnoise.regularizers.rectifying_points import Points, boundaries, search_rectifying_points

_TRUSTED_A_CLASS = 10


class Scene(NamedTuple):
    original: Points
    noise: Points
    rectifying: Points

    @property
    def whole(self) -> Points:
        return self.original.plus(self.noise).plus(self.rectifying)


def check(experiment: RectifyExperiment, data: Points) -> None:
    name, points = experiment.dataset.name, experiment.points
    if data.x.shape[1] != 2:
        raise UserError(f"points are added in two dimensions, but {name} has more; set dataset.project=true")
    if (label := max(points.noise.label, points.rectifying.label)) > data.y.max():
        raise UserError(f"points={points.name} has the label {label}, but {name}'s end at {data.y.max()}")


def scene(experiment: RectifyExperiment, data: Points, seed: int) -> Scene:
    panel, points = experiment.study.panel, experiment.points

    def drawn(cluster: Cluster, count: int, purpose: str) -> Points:
        """Fewer points are the first rows of more."""
        spread = np.array(cluster.variance) ** (0.5 if experiment.study.spread == "variance" else 1)
        x = np.random.default_rng(stream(seed, purpose)).normal(cluster.mean, spread, (count, 2))
        return Points(x, np.full(count, cluster.label))

    noise = drawn(points.noise, 0 if panel == "clean" else points.noise.count, "noise points")
    if panel == "searched":
        return Scene(data, noise, _searched(experiment, data, data.plus(noise), seed))
    count = {"rectified": points.rectifying.count, "excessive": points.excessive}.get(panel, 0)
    return Scene(data, noise, drawn(points.rectifying, count, "rectifying points"))


def fitted(experiment: RectifyExperiment, points: Points, seed: int) -> Any:
    return seeded(experiment.model.partial()(), stream(seed, "fit")).fit(*points)


def results(experiment: RectifyExperiment, data: Points, seed: int) -> dict[str, float]:
    """As in the paper, accuracy is on the points that were fitted."""
    check(experiment, data)
    made = scene(experiment, data, seed)
    model = fitted(experiment, made.whole, seed)
    frozen = fitted(experiment, data.plus(made.noise), seed) if len(made.rectifying.y) else model
    found = {
        "original_points": 100 * float(model.score(*data)),
        "all_points": 100 * float(model.score(*made.whole)),
        "frozen": 100 * float(frozen.score(*made.whole)),
    }
    with contextlib.suppress(ValueError):  # a model that is not linear has no angles
        angle = _angle(model)
        found |= {
            "angle": angle,
            "tilt": abs((angle - _angle(fitted(experiment, data, seed)) + 180) % 360 - 180),
        }
    return found


def _angle(model: Any) -> float:
    x, y, _ = boundaries(model)[0]
    return float(np.degrees(np.arctan2(y, x)))


def _searched(experiment: RectifyExperiment, data: Points, polluted: Points, seed: int) -> Points:
    rng = np.random.default_rng(stream(seed, "search"))
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(data.y == k))[:_TRUSTED_A_CLASS] for k in np.unique(data.y)]
    )
    model = fitted(experiment, polluted, seed)
    if isinstance(model, MatchedKMeans):  # a candidate then costs one descent, not ten
        model = MatchedKMeans(n_init=1, init=model.cluster_centers_)
    return search_rectifying_points(model, polluted, Points(data.x[rows], data.y[rows]), rng)
