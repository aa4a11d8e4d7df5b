unit: Test negative log-likelihood (nats)
better: lower
function: {_target_: goodnoise.experiments.evaluation.metrics.nll}
