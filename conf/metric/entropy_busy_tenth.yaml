name: entropy
unit: Entropy of the prediction (nats)
function: {_target_: goodnoise.experiments.evaluation.metrics.entropy_busy_tenth}
