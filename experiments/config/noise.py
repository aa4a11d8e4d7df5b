"""The settings of a noise on the images."""

from typing import Any

from goodnoise.experiments.config.schema import Incidental, Share, Target


class Noise(Target):
    """A function of `image_noise`, applied once to the share `ratio` of a split's images.

    If `fresh`, a training image is instead polluted anew whenever a batch takes it, with probability `ratio`.
    """

    name: Incidental[str]
    ratio: Share = 1
    fresh: bool = False

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "ratio": self.ratio}
