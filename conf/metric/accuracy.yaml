unit: Test accuracy (%)
better: higher
function: {_target_: goodnoise.experiments.evaluation.metrics.accuracy}
