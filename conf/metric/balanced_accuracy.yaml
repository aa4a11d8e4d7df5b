unit: Balanced test accuracy (%)
better: higher
function: {_target_: goodnoise.experiments.evaluation.metrics.balanced_accuracy}
