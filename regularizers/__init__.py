"""PatchShuffle, and `attach` to put it into any model.

Importing this package loads torch alone. The noises live in `image_noise`, `dimension_noise` and
`rectifying_points`.
"""

from goodnoise.regularizers.base import Regularizer, Task
from goodnoise.regularizers.patchshuffle import PatchShuffle, patch_shuffle
from goodnoise.regularizers.per_image import PerImage
from goodnoise.regularizers.sites import attach

__all__ = ["PatchShuffle", "PerImage", "Regularizer", "Task", "attach", "patch_shuffle"]
