"""A run's results: each metric that is asked for, under each condition, in float32 after the last step."""

from collections.abc import Callable, Sequence

from torch import Tensor

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.data.splits import Split, Splits, polluted
from goodnoise.experiments.evaluation.metrics import accuracy, compute, error


def measure_all(
    logits_of: Callable[[Split], Tensor], splits: Splits, seed: int, experiments: Sequence[NetworkExperiment]
) -> dict[str, float]:
    """By name. The error and the accuracy on clean images are always among them."""
    noises = {"": None} | {each.condition: each.test_noise for each in experiments}
    results = {}
    for condition, noise in noises.items():
        for prefix, name, clean in [
            ("", "test", splits.test),
            ("validation ", "validation", splits.validation),
        ]:
            if clean is None:
                continue
            split = polluted(clean, noise, seed, name)
            logits = logits_of(split)
            results[f"{prefix}error{condition}"] = error(logits, split.labels)
            results[f"{prefix}accuracy{condition}"] = accuracy(logits, split.labels)
            for each in experiments:
                if each.condition == condition:
                    results[prefix + each.result_name] = compute(each.metric, logits, split)
    return results
