"""The conditions of a suite: the clean test images, and each corruption at each severity."""

from typing import NamedTuple

from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.noise import Noise
from goodnoise.regularizers import corruptions
from goodnoise.regularizers.corruptions import SEVERITIES

PACKAGED_CORRUPTIONS = tuple(function.__name__ for function in corruptions.CORRUPTIONS)

# The corruptions behind each mean. Glass blur is a local shuffle, much like PatchShuffle's training noise.
MEANS = {
    "mean": PACKAGED_CORRUPTIONS,
    "mean_without_glass_blur": tuple(name for name in PACKAGED_CORRUPTIONS if name != "glass_blur"),
}


class Condition(NamedTuple):
    name: str
    severity: int
    noise: Noise | None


CLEAN = Condition("clean", 0, None)


def corruption_conditions(composer: Composer) -> list[Condition]:
    """The packaged corruptions, and then each of the user's own test noises that has a `severity`."""
    noises = {
        name: Noise.model_validate({"name": name, "_target_": f"{corruptions.__name__}.{name}"})
        for name in PACKAGED_CORRUPTIONS
    }
    conditions = [
        Condition(name, severity, noise.model_copy(update={"severity": severity}))
        for name, noise in noises.items()
        for severity in SEVERITIES
    ]
    for file in sorted(composer.config_dir.glob("test_noise/[!.]*.yaml")) if composer.config_dir else []:
        is_taken = file.stem in (CLEAN.name, *PACKAGED_CORRUPTIONS, *MEANS)
        name = f"own_{file.stem}" if is_taken else file.stem
        for severity in SEVERITIES:
            # Composed for each severity, since the file's other arguments may refer to it.
            experiment, absent = composer.experiment(
                {"test_noise": file.stem, "test_noise.severity": severity}
            )
            assert isinstance(experiment, NetworkExperiment)
            if not absent:
                conditions.append(Condition(name, severity, experiment.test_noise))
    return conditions
