name: dimension_noise
_target_: goodnoise.experiments.studies.tabular.schema.DimensionNoiseExperiment
m: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20]  # the candidates, or one number
low: 0.0  # P is drawn from U(low, high)
high: 1.0
folds: 3
