"""A run's results: each metric that is asked for, under each condition, in float32 after the last step."""

from collections.abc import Callable, Sequence

from torch import Tensor

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.data.splits import Split, Splits, polluted
from goodnoise.experiments.evaluation.metrics import accuracy, compute, error
from goodnoise.experiments.store.predicted import write_predicted
from goodnoise.experiments.store.records import RunFolder


def measure_all(
    logits_of: Callable[[Split], Tensor],
    splits: Splits,
    seed: int,
    experiments: Sequence[NetworkExperiment],
    folder: RunFolder,
) -> dict[str, float]:
    """By name. The error and the accuracy on clean images are always among them.

    The class that each test image was given goes into `folder`, so that runs can be paired image by image.
    """
    noises = {"": None} | {each.condition: each.test_noise for each in experiments}
    test = splits.test if experiments[0].scored_on == "test" else None
    results, predicted = {}, {}
    for condition, noise in noises.items():
        for prefix, name, clean in [("", "test", test), ("validation ", "validation", splits.validation)]:
            if clean is None:
                continue
            split = polluted(clean, noise, seed, name)
            logits = logits_of(split)
            if name == "test":
                predicted[condition] = logits.argmax(1).tolist()
            results[f"{prefix}error{condition}"] = error(logits, split.labels)
            results[f"{prefix}accuracy{condition}"] = accuracy(logits, split.labels)
            for each in experiments:
                if each.condition == condition:
                    result_name = prefix + each.result_name.removeprefix("validation ")
                    results[result_name] = compute(each.metric, logits, split)
    if predicted:
        write_predicted(folder, predicted)
    return results
