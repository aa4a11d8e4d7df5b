"""Task entropy, and whether a noise lowers it (Li, https://arxiv.org/abs/2212.09541). All in nats.

The other modules here are that paper's studies.
"""

from goodnoise.experiments.pinoise.estimated import Assessment, assess_noise, mutual_information, task_entropy
from goodnoise.experiments.pinoise.exact import (
    exact_is_pi_noise,
    exact_mutual_information,
    exact_task_entropy,
)

__all__ = [
    "Assessment",
    "assess_noise",
    "exact_is_pi_noise",
    "exact_mutual_information",
    "exact_task_entropy",
    "mutual_information",
    "task_entropy",
]
