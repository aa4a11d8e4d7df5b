name: resonance
_target_: goodnoise.experiments.studies.tabular.schema.ResonanceExperiment
sigma: 0.75
bins: 16
samples: 200000
