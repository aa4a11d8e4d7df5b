unit: Expected calibration error (%)
better: lower
function: {_target_: goodnoise.experiments.evaluation.metrics.ece}
