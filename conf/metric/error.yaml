unit: Test error (%)
better: lower
function: {_target_: goodnoise.experiments.evaluation.metrics.error}
